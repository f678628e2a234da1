#include "report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace dunnock::bench {
namespace {

using Json = nlohmann::ordered_json;

// The work of one step or of several.
struct Total {
    std::string kernel;
    int steps = 0;
    double milliseconds = 0, macs = 0, bytes = 0;

    Total& add(const StepProfile& step) {
        ++steps;
        milliseconds += step.milliseconds;
        macs += static_cast<double>(step.macs);
        bytes += static_cast<double>(step.bytes);
        return *this;
    }
    double billions_a_second(double amount) const { return milliseconds > 0 ? amount / milliseconds / 1e6 : 0; }
};

// Slowest first.
std::vector<Total> totals_by_kernel(const std::vector<StepProfile>& steps) {
    std::map<std::string, Total> by_name;
    for (const StepProfile& step : steps) by_name.try_emplace(step.kernel, Total{step.kernel}).first->second.add(step);
    std::vector<Total> totals;
    totals.reserve(by_name.size());
    for (const auto& [name, total] : by_name) totals.push_back(total);
    std::sort(totals.begin(), totals.end(),
              [](const Total& a, const Total& b) { return a.milliseconds > b.milliseconds; });
    return totals;
}

void print_profile(const std::vector<StepProfile>& steps) {
    Total all{"total"};
    std::size_t kernel_width = 6, shape_width = 5;
    for (const StepProfile& step : steps) {
        all.add(step);
        kernel_width = std::max(kernel_width, step.kernel.size());
        shape_width = std::max(shape_width, step.shape.size());
    }
    const auto heading = [&](const char* first) {
        return fmt::format("\n{:>5}  {:<{}} {:>10} {:>6} {:>7} {:>6}", first, "kernel", kernel_width, "us", "share",
                           "GMAC/s", "GB/s");
    };
    const auto row = [&](int first, const Total& total) {
        return fmt::format("{:>5}  {:<{}} {:>10.1f} {:>5.1f}% {:>7.1f} {:>6.1f}", first, total.kernel, kernel_width,
                           1000 * total.milliseconds,
                           all.milliseconds > 0 ? 100 * total.milliseconds / all.milliseconds : 0,
                           total.billions_a_second(total.macs), total.billions_a_second(total.bytes));
    };

    fmt::print(stderr, "{}  {:<{}}  layers\n", heading("step"), "shape", shape_width);
    for (int index = 0; const StepProfile& step : steps) {
        fmt::print(stderr, "{}  {:<{}}  {}\n", row(index++, Total{step.kernel}.add(step)), step.shape, shape_width,
                   fmt::join(step.layers, " + "));
    }
    fmt::print(stderr, "{}\n", heading("steps"));
    for (const Total& total : totals_by_kernel(steps)) fmt::print(stderr, "{}\n", row(total.steps, total));
    fmt::print(stderr, "{}\n\n", row(all.steps, all));
}

Json json_of(const Result& result) {
    if (!result.error.empty()) return {{"name", result.name}, {"error", result.error}};
    const Timing& timing = result.timing;
    Json json{{"name", result.name},
              {"min_ms", timing.min},
              {"max_ms", timing.max},
              {"avg_ms", timing.average},
              {"median_ms", timing.median}};
    for (const StepProfile& step : result.steps) {
        json["steps"].push_back({{"kernel", step.kernel},
                                 {"layers", step.layers},
                                 {"shape", step.shape},
                                 {"macs", step.macs},
                                 {"bytes", step.bytes},
                                 {"median_ms", step.milliseconds}});
    }
    return json;
}

}  // namespace

void print_header(const Settings& settings) {
    const Option& option = settings.option;
    const bool gpu = option.backend == Backend::vulkan || option.backend == Backend::cuda;
    fmt::print(stderr, "loop_count = {}\nnum_threads = {}\npowersave = {}\ngpu_device = {}\ncooling_down = {:d}\n",
               settings.loops, option.num_threads, get_cpu_powersave(), gpu ? option.device_index : -1,
               settings.cooling_down);
}

void print_result(const Result& result) {
    if (!result.error.empty()) return fmt::print(stderr, "{:>20}  failed: {}\n", result.name, result.error);
    fmt::print(stderr, "{:>20}  min = {:7.2f}  max = {:7.2f}  avg = {:7.2f}\n", result.name, result.timing.min,
               result.timing.max, result.timing.average);
    if (!result.steps.empty()) print_profile(result.steps);
}

void print_json(const Settings& settings, const std::vector<Result>& results) {
    Json json{{"backend", name_of(settings.option.backend)},
              {"precision", name_of(settings.option.precision)},
              {"cpu_tier", get_cpu_tier()},
              {"threads", settings.option.num_threads},
              {"loops", settings.loops},
              {"batch", settings.batch},
              {"models", Json::array()}};
    for (const Result& result : results) json["models"].push_back(json_of(result));
    // Names in a .param may hold any bytes.
    fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace dunnock::bench
