#include "optimize/optimize.h"

#include <fmt/core.h>

#include "cli/flags.h"
#include "model/model_files.h"
#include "model/spelling.h"

namespace dunnock::tools {
namespace {

struct OptimizeSettings {
    ModelPaths model;
    std::string output;
    std::vector<std::string> keep;
    bool fp16 = false, json = false;
};

Json size_of_model(const edit::EditableModel& model) {
    return {{"layers", model.layers.size()}, {"weight_bytes", edit::weight_bytes(model)}};
}

Json list_notes(const std::vector<edit::Note>& notes, const char* key) {
    Json list = Json::array();
    for (const edit::Note& note : notes) list.push_back({{"layer", note.layer}, {key, note.what}});
    return list;
}

void optimize_model(const OptimizeSettings& settings) {
    edit::ModelOutput output(settings.output, {settings.model.param, settings.model.bin});
    edit::EditableModel model = edit::read_model(settings.model);
    const Json before = size_of_model(model);
    const std::vector<edit::Note> rewrites = edit::simplify(model, settings.keep);
    const std::vector<edit::Note> kept = settings.fp16 ? edit::narrow_weights(model) : std::vector<edit::Note>();
    output.commit(model);

    if (settings.json) {
        return print_json({{"param", settings.output},
                           {"bin", output.weights_path()},
                           {"before", before},
                           {"after", size_of_model(model)},
                           {"rewrites", list_notes(rewrites, "rule")},
                           {"left_in_fp32", list_notes(kept, "reason")}});
    }
    std::map<std::string, int> counts;
    for (const edit::Note& note : rewrites) ++counts[note.what];
    for (const auto& [rule, count] : counts) fmt::print("{:>6}  {}\n", count, rule);
    for (const edit::Note& note : kept) fmt::print("{} stays in fp32: {}\n", quote(note.layer), note.what);
    fmt::print("layers: {} -> {}\nweight bytes: {} -> {}\nwrote {} and {}\n", before["layers"].get<std::size_t>(),
               model.layers.size(), before["weight_bytes"].get<std::int64_t>(), edit::weight_bytes(model),
               settings.output, output.weights_path());
    if (!settings.fp16 && edit::weight_bytes(model) > before["weight_bytes"].get<std::int64_t>() * 11 / 10) {
        fmt::print("folded weights are stored in fp32; --fp16 would round them to half the size\n");
    }
}

}  // namespace

void add_optimize(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("optimize", "Fold and remove layers, and store weights in fp16 on request");
    const auto settings = std::make_shared<OptimizeSettings>();
    add_model_flags(command, settings->model);
    command.add_option("-o,--output", settings->output, "The new .param; its .bin goes beside it")
        ->required()
        ->type_name("FILE");
    command.add_flag("--fp16", settings->fp16, "Store the weights in fp16, except arrays that it cannot hold");
    command.add_option("--keep", settings->keep, "An inner blob that you feed or extract; may be repeated")
        ->allow_extra_args(false)
        ->type_name("BLOB");
    add_json_flag(command, settings->json);
    command.footer(
        "Inputs and outputs keep their names and order. Other blobs may vanish unless --keep names them.\n\n"
        "Example:\n  dunnock optimize model.param -o small.param --fp16");
    command.callback([settings] { optimize_model(*settings); });
}

}  // namespace dunnock::tools
