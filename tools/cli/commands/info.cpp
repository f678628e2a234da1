#include "cli/flags.h"
#include "core/shape.h"
#include "inspect/summary.h"

namespace dunnock::tools {
namespace {

Json named_shapes_json(const std::vector<NamedShape>& blobs) {
    Json json = Json::array();
    for (const auto& [name, shape] : blobs) {
        json.push_back(
            {{"name", name}, {"shape", shape.total() > 0 ? shape_json(shape) : Json()}, {"type", to_text(shape.type)}});
    }
    return json;
}

Json summary_json(const ModelSummary& summary) {
    Json json{{"inputs", named_shapes_json(summary.inputs)},
              {"outputs", named_shapes_json(summary.outputs)},
              {"parameters", summary.total_parameters()},
              {"parameters_by_type", summary.parameters},
              {"weight_bytes", summary.weight_bytes},
              {"macs", summary.macs ? Json(*summary.macs) : Json()},
              {"run_bytes", summary.run_bytes ? Json(*summary.run_bytes) : Json()},
              {"layers", Json::array()}};
    for (const LayerSummary& layer : summary.layers) {
        json["layers"].push_back({{"type", layer.type},
                                  {"name", layer.name},
                                  {"parameters", layer.parameters},
                                  {"outputs", named_shapes_json(layer.outputs)}});
    }
    return json;
}

}  // namespace

void add_info(CLI::App& app) {
    struct Arguments {
        ModelPaths model;
        InputRequest inputs;
        bool layers = false, json = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app.add_subcommand("info", "Show a model's inputs, outputs, parameters, MACs and memory");
    add_model_flags(command, arguments->model);
    add_shape_flag(command, arguments->inputs);
    command.add_flag("--layers", arguments->layers, "Also list every layer");
    add_json_flag(command, arguments->json);
    command.footer("Example:\n  dunnock info resnet18.param --shape 3,224,224");
    command.callback([arguments] {
        const ModelSummary summary = summarize(arguments->model, arguments->inputs);
        arguments->json ? print_json(summary_json(summary)) : print_summary(summary, arguments->layers);
    });
}

}  // namespace dunnock::tools
