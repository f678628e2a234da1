#include <fmt/core.h>

#include "cli/flags.h"
#include "common/console.h"
#include "engine_flags.h"
#include "inspect/comparison.h"

namespace dunnock::tools {
namespace {

struct CompareArguments {
    ModelPaths model;
    InputRequest inputs;
    Option option;
    std::string base_model;
    std::optional<Backend> base_backend;
    Precision base_precision = Precision::fp32;
    std::optional<double> tolerance;
    bool all = false, json = false;
};

Json difference_json(const BlobDifference* difference) {
    if (difference == nullptr) return nullptr;
    return {{"blob", difference->blob},
            {"layer", difference->layer},
            {"type", difference->type},
            {"shape", shape_json(difference->shape)},
            {"base_shape", shape_json(difference->base_shape)},
            {"error", difference->error},
            {"max_difference", difference->max_difference},
            {"non_finite", difference->non_finite},
            {"base_non_finite", difference->base_non_finite}};
}

Json comparison_json(const Comparison& comparison) {
    Json json{{"matches", comparison.matches()},
              {"tolerance", comparison.tolerance},
              {"first_divergent", difference_json(comparison.first_divergent())},
              {"first_non_finite", difference_json(comparison.first_non_finite())},
              {"outputs", Json::array()},
              {"blobs", Json::array()}};
    for (const BlobDifference& row : comparison.outputs) json["outputs"].push_back(difference_json(&row));
    for (const BlobDifference& row : comparison.blobs) json["blobs"].push_back(difference_json(&row));
    return json;
}

void run_compare(const CompareArguments& arguments) {
    Net net, base;
    net.opt = base.opt = arguments.option;
    const bool one_model = arguments.base_model.empty();
    const bool alike = one_model && net.opt.backend == Backend::cpu && net.opt.precision == arguments.base_precision;
    base.opt.backend = arguments.base_backend.value_or(alike ? Backend::reference : Backend::cpu);
    base.opt.precision = arguments.base_precision;
    const ModelPaths base_paths = one_model ? arguments.model : find_model(arguments.base_model);
    load_net(net, arguments.model);
    load_net(base, base_paths);

    const double usual = std::max(usual_tolerance(net, arguments.model), usual_tolerance(base, base_paths));
    const Comparison comparison = compare_nets(net, base, load_inputs(net, arguments.model, arguments.inputs),
                                               arguments.tolerance.value_or(usual));
    if (arguments.json) {
        print_json(comparison_json(comparison));
    } else {
        fmt::print("{} on {} in {}, against {} on {} in {}\n\n", arguments.model.param, name_of(net.opt.backend),
                   name_of(net.opt.precision), one_model ? "itself" : base_paths.param, name_of(base.opt.backend),
                   name_of(base.opt.precision));
        print_comparison(comparison, arguments.all);
    }
    if (!comparison.matches()) throw Exit{exit_differs};
}

}  // namespace

void add_compare(CLI::App& app) {
    const auto arguments = std::make_shared<CompareArguments>();
    CLI::App& command = *app.add_subcommand("compare", "Find where two back ends, precisions or models first differ");
    add_model_flags(command, arguments->model);
    add_shape_flag(command, arguments->inputs)->excludes(add_input_flags(command, arguments->inputs));
    add_engine_flags(command, arguments->option);
    const char* group = "The base that it is compared with";
    command.add_option("--base", arguments->base_model, "Another .param (default: the same)")
        ->type_name("FILE")
        ->group(group);
    bench::add_choice(command, "--base-backend", arguments->base_backend, bench::backends,
                      "Default: cpu, or reference if nothing else would differ")
        ->group(group);
    bench::add_choice(command, "--base-precision", arguments->base_precision, bench::precisions, "Default: fp32")
        ->group(group);
    command
        .add_option("--tolerance", arguments->tolerance,
                    "Of a blob's largest magnitude (default: 0.001 in fp32, 0.03 in fp16, 0.1 in bf16 or int8)")
        ->check(CLI::Range(0.0, 1e9).description(""));
    command.add_flag("--all", arguments->all, "List every blob");
    add_json_flag(command, arguments->json);
    command.footer(
        R"(Without input files, it feeds seeded values. The exit status is 3 if a blob diverges or is not finite.

Examples:
  dunnock compare model.param --shape 3,224,224 --backend vulkan --precision fp16
  dunnock compare int8.param cat.jpg --size 224 --base float.param)");
    command.callback([arguments] { run_compare(*arguments); });
}

}  // namespace dunnock::tools
