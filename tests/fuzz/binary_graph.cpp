#include "fuzz.h"

void dunnock::fuzz::try_input(std::string_view input) {
    Net net;
    if (net.load_param_bin_mem(input.data(), input.size()) != 0 || net.blobs().empty()) return;
    load_weights_and_run(net, {}, input.size());
}
