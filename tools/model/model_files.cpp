#include "model/model_files.h"

#include <filesystem>
#include <ostream>

#include "common/console.h"
#include "model/layer_arrays.h"
#include "model/spelling.h"

namespace dunnock::edit {
namespace {

class FileBuffer final : public std::streambuf {
public:
    FileBuffer(tools::OutputFile& file, std::int64_t size) : file_(file), progress_("write", size) {}

private:
    std::streamsize xsputn(const char* bytes, std::streamsize count) override {
        file_.write(bytes, count);
        progress_.advance(count);
        return count;
    }

    tools::OutputFile& file_;
    tools::Progress progress_;
};

const std::string& checked_graph_path(const std::string& path) {
    if (tools::has_extension(path, ".param")) return path;
    throw tools::UsageError(format("the output {} must end in .param; its .bin goes beside it", quote(path)));
}

}  // namespace

bool needs_no_file(const EditableModel& model, const std::string& weights_path) {
    std::error_code ignored;
    if (std::filesystem::exists(weights_path, ignored)) return false;
    try {
        for (const EditableLayer& layer : model.layers) {
            ask_for_arrays(layer, [](Storage /*storage*/, std::int64_t /*count*/) -> Mat { fail("it has weights"); });
        }
        return true;
    } catch (const Error&) {
        return false;
    }
}

EditableModel read_model(const tools::ModelPaths& paths) {
    EditableModel model = read_graph(paths.param);
    if (!needs_no_file(model, paths.bin)) read_weights(model, paths.bin);
    return model;
}

ModelOutput::ModelOutput(const std::string& path, const std::vector<std::string>& inputs)
    : graph_(checked_graph_path(path), inputs), weights_(tools::find_model(path).bin, inputs) {}

void ModelOutput::commit(const EditableModel& model) {
    FileBuffer buffer(weights_, weight_bytes(model));
    std::ostream out(&buffer);
    out.exceptions(std::ios::badbit);  // passes on the file's own error
    write_weights(model, out);
    graph_.write(graph_text(model));
    weights_.commit();
    graph_.commit();
}

}  // namespace dunnock::edit
