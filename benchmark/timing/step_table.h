#pragma once

#include <cstdio>
#include <vector>

#include "dunnock/extractor.h"

namespace dunnock::bench {

// A row for each step, then one for each kernel. `of_peak` is empty, or has a fraction for each step.
void print_steps(std::FILE* file, const std::vector<StepProfile>& steps, const std::vector<double>& of_peak = {});

}  // namespace dunnock::bench
