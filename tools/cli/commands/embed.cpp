#include "embed/embed.h"

#include <fmt/core.h>

#include <filesystem>

#include "cli/flags.h"
#include "common/console.h"

namespace dunnock::tools {
namespace {

struct EmbedSettings {
    ModelPaths model;
    std::string output;
    bool json = false;
};

// What the three files' paths start with.
std::filesystem::path embedded_stem(const EmbedSettings& settings) {
    const std::filesystem::path model = std::filesystem::path(settings.model.param).replace_extension();
    const std::filesystem::path output = settings.output;
    if (output.empty()) return model;
    return !output.has_filename() || is_directory(output) ? output / model.filename() : output;
}

void embed_model(const EmbedSettings& settings) {
    const std::filesystem::path stem = embedded_stem(settings);
    const std::string prefix = edit::identifier_prefix(stem.filename().string());
    const std::vector<std::string> inputs{settings.model.param, settings.model.bin};
    OutputFile graph(stem.string() + ".param.bin", inputs), ids(stem.string() + ".id.h", inputs),
        memory(stem.string() + ".mem.h", inputs);

    const edit::EditableModel model = edit::read_graph(settings.model.param);
    const std::string binary = edit::binary_graph(model);
    const std::string weights = edit::read_checked_weights(model, settings.model.bin);
    graph.write(binary);
    ids.write(edit::id_header(model, prefix));
    edit::write_memory_header(binary, weights, prefix, memory);
    for (OutputFile* file : {&memory, &ids, &graph}) file->commit();

    if (settings.json) {
        return print_json({{"binary_graph", graph.path()},
                           {"id_header", ids.path()},
                           {"memory_header", memory.path()},
                           {"prefix", prefix},
                           {"graph_bytes", binary.size()},
                           {"weight_bytes", weights.size()}});
    }
    fmt::print("wrote {}\nwrote {}: {}_param_id\nwrote {}: {}_param_bin ({} bytes), {}_bin ({} bytes)\n", graph.path(),
               ids.path(), prefix, memory.path(), prefix, binary.size(), prefix, weights.size());
}

}  // namespace

void add_embed(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("embed", "Write a model as a binary graph and as headers for C and C++");
    const auto settings = std::make_shared<EmbedSettings>();
    add_model_flags(command, settings->model);
    command
        .add_option("-o,--output", settings->output,
                    "A folder, or the path that the files' names start with (default: beside the model)")
        ->type_name("PATH");
    add_json_flag(command, settings->json);
    command.footer(
        "Example, which writes src/face.param.bin, src/face.id.h and src/face.mem.h:\n"
        "  dunnock embed model.param -o src/face");
    command.callback([settings] { embed_model(*settings); });
}

}  // namespace dunnock::tools
