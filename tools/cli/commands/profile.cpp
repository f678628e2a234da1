#include "inspect/profile.h"

#include "cli/flags.h"
#include "common/console.h"
#include "dunnock/device.h"
#include "timing/step_json.h"

namespace dunnock::tools {
namespace {

Json profile_json(const Profile& profile, const Option& option) {
    Json json{{"backend", name_of(option.backend)},
              {"precision", name_of(option.precision)},
              {"cpu_tier", get_cpu_tier()},
              {"threads", option.num_threads},
              {"loops", profile.loops},
              {"min_ms", profile.timing.min},
              {"median_ms", profile.timing.median},
              {"peak_gmacs", Json::object()},
              {"peak_bandwidth", Json::array()},
              {"steps", Json::array()}};
    for (const auto& [type, rate] : profile.peaks.macs) json["peak_gmacs"][type] = rate / 1e6;
    for (const auto& [size, rate] : profile.peaks.bytes) {
        json["peak_bandwidth"].push_back({{"bytes", size}, {"gb_per_s", rate / 1e6}});
    }
    for (std::size_t i = 0; i < profile.steps.size(); ++i) {
        json["steps"].emplace_back(bench::step_json(profile.steps[i]))["share_of_peak"] = profile.of_peak[i];
    }
    return json;
}

// Chrome's trace events, which Perfetto opens: the steps' medians, end to end.
Json trace_json(const Json& profile) {
    Json events = Json::array();
    std::int64_t start = 0;  // in whole nanoseconds, so that no rounding makes two steps overlap
    for (const Json& step : profile["steps"]) {
        const auto nanoseconds = static_cast<std::int64_t>(step["median_ms"].get<double>() * 1e6);
        const std::string layers = CLI::detail::join(step["layers"].get<std::vector<std::string>>(), " + ");
        events.push_back({{"name", layers.empty() ? step["kernel"] : Json(layers)},
                          {"cat", step["kernel"]},
                          {"ph", "X"},
                          {"ts", static_cast<double>(start) / 1e3},
                          {"dur", static_cast<double>(nanoseconds) / 1e3},
                          {"pid", 1},
                          {"tid", 1},
                          {"args", step}});
        start += nanoseconds + 1;
    }
    return {{"traceEvents", events}};
}

}  // namespace

void add_profile(CLI::App& app) {
    struct Arguments {
        ModelPaths model;
        InputRequest inputs;
        Option option;
        int loops = 0;
        std::optional<std::string> trace;
        bool json = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app.add_subcommand("profile", "Time each step of a run, against this machine's peak");
    add_model_flags(command, arguments->model);
    add_shape_flag(command, arguments->inputs)->excludes(add_input_flags(command, arguments->inputs));
    add_engine_flags(command, arguments->option);
    command.add_option("--loops", arguments->loops, "Timed runs (default: from 3 to 100, by the model's speed)")
        ->check(CLI::Range(1, 1 << 20).description(""));
    command.add_option("--trace", arguments->trace, "Also write a trace for Perfetto")->type_name("FILE.json");
    add_json_flag(command, arguments->json);
    command.footer(
        "Without input files, it feeds seeded values.\n\n"
        "Example:\n  dunnock profile resnet18.param --shape 3,224,224 --trace trace.json");
    command.callback([arguments] {
        Net net;
        net.opt = arguments->option;
        if (net.opt.backend == Backend::automatic) net.opt.backend = best_backend();
        load_net(net, arguments->model);
        std::optional<OutputFile> trace;
        if (arguments->trace) trace.emplace(*arguments->trace, files_read(net, arguments->model, arguments->inputs));
        const Profile profile = take_profile(net, arguments->model,
                                             load_inputs(net, arguments->model, arguments->inputs), arguments->loops);
        if (trace) {
            trace->write(json_text(trace_json(profile_json(profile, net.opt))));
            trace->commit();
        }
        arguments->json ? print_json(profile_json(profile, net.opt)) : print_profile(profile, net.opt);
    });
}

}  // namespace dunnock::tools
