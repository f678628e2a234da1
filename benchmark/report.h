#pragma once

#include <string>
#include <vector>

#include "settings.h"
#include "timing/workload.h"

namespace dunnock::bench {

struct Result {
    std::string name;
    std::string error;  // empty unless the model failed
    Timing timing;
    std::vector<StepProfile> steps;  // with --profile
};

// Text goes to stderr, in benchncnn's format; JSON goes to stdout.
void print_header(const Settings& settings);
void print_result(const Result& result);
void print_json(const Settings& settings, const std::vector<Result>& results);

}  // namespace dunnock::bench
