#pragma once

#include <functional>

#include "layer/operator.h"
#include "model/editable_model.h"

namespace dunnock::edit {

// The engine's layer, with its parameters and no weights. Null for an Input or a custom layer.
std::unique_ptr<Operator> create_operator(const EditableLayer& layer);

using ArraySource = std::function<Mat(Storage storage, std::int64_t count)>;

// Asks `source` for each array that the layer's parameters call for, in the file's order. The engine's own layer does
// the asking, so it also refuses bad parameters and types. A custom layer asks for nothing.
void ask_for_arrays(const EditableLayer& layer, const ArraySource& source);

// "layer 'conv1' of type 'Convolution'"
std::string describe(const EditableLayer& layer);

}  // namespace dunnock::edit
