#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "dunnock/dunnock.h"

namespace dunnock::fuzz {

// Each target defines this.
void try_input(std::string_view input);

// For what must hold whatever the input.
inline void insist(bool condition, const char* what, const std::string& detail = {}) {
    if (condition) return;
    std::fprintf(stderr, "%s %s\n", what, detail.c_str());
    std::abort();
}

// Gives a model whatever weights it asks for, up to a small budget, and then, if it is small, compares the back ends
// on it. `inputs` are for the first of the model's inputs; the others get a small image.
void load_weights_and_run(Net& net, std::vector<Mat> inputs, unsigned seed);

// Modest values of the Mat's type.
void fill_plausibly(Mat& mat, unsigned seed);

}  // namespace dunnock::fuzz
