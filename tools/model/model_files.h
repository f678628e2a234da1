#pragma once

#include "common/files.h"
#include "model/editable_model.h"

// Models as the command reads and writes them.
namespace dunnock::edit {

// Whether there is no file at `weights_path`, and no built-in layer has weights.
bool needs_no_file(const EditableModel& model, const std::string& weights_path);

// A model that has no weights needs no .bin.
EditableModel read_model(const tools::ModelPaths& paths);

// A .param and the .bin beside it, which appear whole or not at all. Make it before the long work.
class ModelOutput {
public:
    // `path` must end in .param, and neither file may be one of `inputs`.
    ModelOutput(const std::string& path, const std::vector<std::string>& inputs);

    const std::string& weights_path() const { return weights_.path(); }
    void commit(const EditableModel& model);

private:
    tools::OutputFile graph_, weights_;
};

}  // namespace dunnock::edit
