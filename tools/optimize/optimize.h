#pragma once

#include <string>
#include <vector>

#include "model/editable_model.h"

namespace dunnock::edit {

// What was done, or not done, to a layer.
struct Note {
    std::string what, layer;
};

// Folds and removes layers until no rule applies. Inputs, outputs and the blobs named in `keep` keep their names and
// values.
std::vector<Note> simplify(EditableModel& model, const std::vector<std::string>& keep);

// Stores tagged float32 arrays as float16. The notes say why some were left as they are.
std::vector<Note> narrow_weights(EditableModel& model);

}  // namespace dunnock::edit
