#include <algorithm>

#include "core/error.h"
#include "embed/embed.h"
#include "model/model_files.h"

namespace dunnock::edit {

std::string read_checked_weights(const EditableModel& model, const std::string& path) {
    const bool custom =
        std::any_of(model.layers.begin(), model.layers.end(), [](auto& layer) { return layer.is_custom(); });
    std::string bytes = needs_no_file(model, path) ? "" : tools::read_file(path);
    try {
        refuse_other_files(bytes);
        EditableModel copy = model;
        const auto* memory = reinterpret_cast<const unsigned char*>(bytes.data());
        if (!custom) read_weights(copy, DataReaderFromMemory(memory, bytes.size()));
    } catch (...) {
        rethrow_with(path);
    }
    return bytes;
}

}  // namespace dunnock::edit
