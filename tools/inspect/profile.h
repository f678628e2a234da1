#pragma once

#include "common/inputs.h"
#include "inspect/peaks.h"

namespace dunnock::tools {

struct Profile {
    int loops;
    bench::Timing timing;  // of whole runs, with no profile being taken
    std::vector<StepProfile> steps;
    std::vector<double> of_peak;  // for each step
    Peaks peaks;
};

// With `loops` 0, as many as take about a quarter of a second, from 3 to 100.
Profile take_profile(const Net& net, const ModelPaths& paths, const std::vector<Feed>& inputs, int loops);
void print_profile(const Profile& profile, const Option& option);

}  // namespace dunnock::tools
