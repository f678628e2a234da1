#include "report.h"

#include <fmt/format.h>

#include "timing/step_json.h"
#include "timing/step_table.h"

namespace dunnock::bench {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Result& result) {
    if (!result.error.empty()) return {{"name", result.name}, {"error", result.error}};
    const Timing& timing = result.timing;
    Json json{{"name", result.name},
              {"min_ms", timing.min},
              {"max_ms", timing.max},
              {"avg_ms", timing.average},
              {"median_ms", timing.median}};
    for (const StepProfile& step : result.steps) json["steps"].push_back(step_json(step));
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
    if (!result.steps.empty()) print_steps(stderr, result.steps);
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
