#include "fuzz.h"

void dunnock::fuzz::try_input(std::string_view input) {
    Net net;
    const Status status = net.load_param_mem(input.data(), input.size());
    insist((status == 0) == status.message().empty(), "a failure has no message");
    if (status == 0 && !net.blobs().empty()) load_weights_and_run(net, {}, input.size());
}
