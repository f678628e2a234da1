#include "inspect/run.h"

#include "cli/flags.h"

namespace dunnock::tools {
namespace {

Json run_output_json(const RunOutput& output) {
    Json json{{"name", output.name}, {"shape", shape_json(output.shape)}};
    if (!output.file.empty()) json["file"] = output.file;
    if (const auto& all = output.statistics) json.update({{"min", all->min}, {"max", all->max}, {"mean", all->mean}});
    for (std::size_t sample = 0; sample < output.top.size(); ++sample) {
        for (const auto& [index, score, label] : output.top[sample]) {
            Json& entry = json["top"].emplace_back(Json{{"index", index}, {"score", score}});
            if (!label.empty()) entry["label"] = label;
            if (output.top.size() > 1) entry["sample"] = sample;
        }
    }
    return json;
}

}  // namespace

void add_run(CLI::App& app) {
    struct Arguments : RunRequest {
        bool json = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app.add_subcommand("run", "Run a model on images or arrays");
    add_model_flags(command, arguments->model);
    add_input_flags(command, arguments->inputs)->required();
    command
        .add_option("-o,--output", arguments->outputs, "A .npy, .png or .jpg for the next output, or BLOB=FILE for any")
        ->type_name("FILE")
        ->allow_extra_args(false);
    add_engine_flags(command, arguments->option);
    add_json_flag(command, arguments->json);

    command
        .add_option("--range", arguments->range, "The outputs for black and white (default: undo --mean and --norm)")
        ->type_name("LOW,HIGH")
        ->expected(2)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group("Images");
    CLI::Option* tile = command.add_option("--tile", arguments->tile, "Run in tiles of about this many pixels a side")
                            ->check(CLI::Range(1, 1 << 20).description(""))
                            ->group("Images");
    command.add_option("--overlap", arguments->overlap, "Pixels that a tile sees beyond the part that is kept")
        ->check(CLI::Range(0, 1 << 20).description(""))
        ->capture_default_str()
        ->needs(tile)
        ->group("Images");

    command.add_option("--top", arguments->top, "How many of the best to show (default: 5)")
        ->check(CLI::Range(1, INT32_MAX).description(""))
        ->group("Classes");
    command.add_option("--labels", arguments->labels, "Their names, one a line")->type_name("FILE")->group("Classes");
    command.add_flag("--softmax", arguments->softmax, "Show the scores as probabilities")->group("Classes");

    command.footer(R"(Examples:
  dunnock run resnet18.param cat.jpg --size 224 --mean 124,116,104 --norm 1/58 --labels classes.txt --softmax
  dunnock run upscaler.param photo.jpg --norm 1/255 --tile 256 -o large.png
  dunnock run encoder.param in0=ids.npy in1=mask.npy -o out0=hidden.npy)");
    command.callback([arguments] {
        const std::vector<float>& range = arguments->range;
        if (!range.empty() && (range.size() != 2 || !std::isnormal(range[1] - range[0]))) {
            throw CLI::ValidationError("--range", "expected two different numbers, such as 0,1");
        }
        const std::vector<RunOutput> outputs = run_model(*arguments);
        if (!arguments->json) return print_outputs(outputs);
        Json json{{"outputs", Json::array()}};
        for (const RunOutput& output : outputs) json["outputs"].push_back(run_output_json(output));
        print_json(json);
    });
}

}  // namespace dunnock::tools
