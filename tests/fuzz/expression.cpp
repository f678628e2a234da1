#include <memory>

#include "fuzz.h"

void dunnock::fuzz::try_input(std::string_view input) {
    const std::unique_ptr<Layer> reshape(create_layer("Reshape"));
    ParamDict params;
    params.set(6, std::string(input));
    if (reshape->load_param(params) != 0) return;
    const std::vector<Mat> in{Mat(4, 6, 10), Mat(2, 3, 5, 1), Mat(1)};
    std::vector<Mat> out(1);
    Option opt;
    opt.num_threads = 1;
    if (reshape->forward(in, out, opt) != 0) return;
    insist(out[0].total() == in[0].total(), "a Reshape changed the number of elements");
}
