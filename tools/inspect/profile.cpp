#include "inspect/profile.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/console.h"
#include "inspect/quantised.h"
#include "timing/step_table.h"

namespace dunnock::tools {

Profile take_profile(const Net& net, const ModelPaths& paths, const std::vector<Feed>& inputs, int loops) {
    const bench::Workload workload(net, inputs);
    if (!workload.warm_up()) warn("the model gives NaN or infinity, which may skew its time");
    if (loops == 0) loops = static_cast<int>(std::clamp(250 / workload.time(1).median, 3.0, 100.0));
    Progress progress("profiling", 2 * std::int64_t{loops});
    const auto advance = [&] { progress.advance(); };
    Profile profile{loops, workload.time(loops, advance), workload.profile(loops, advance), {}, Peaks(net.opt)};
    std::map<std::string, bool> is_int8 = quantised_layers(net, paths);
    for (const StepProfile& step : profile.steps) {
        const bool int8 = std::ranges::any_of(step.layers, [&](const std::string& name) { return is_int8[name]; });
        profile.of_peak.push_back(profile.peaks.share(step, int8));
    }
    return profile;
}

void print_profile(const Profile& profile, const Option& option) {
    bench::print_steps(stdout, profile.steps, profile.of_peak);
    for (const auto& [type, rate] : profile.peaks.macs) fmt::print("peak    {:.0f} GMAC/s in {}\n", rate / 1e6, type);
    for (const auto& [size, rate] : profile.peaks.bytes) {
        fmt::print("peak    {:.0f} GB/s over {} KiB\n", rate / 1e6, size >> 10);
    }
    fmt::print("median  {:.3f} ms over {} runs on {} in {}, with {} threads\n", profile.timing.median, profile.loops,
               name_of(option.backend), name_of(option.precision), option.num_threads);
}

}  // namespace dunnock::tools
