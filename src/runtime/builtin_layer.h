#pragma once

#include <memory>

#include "dunnock/layer.h"
#include "model/graph_file.h"
#include "model/model.h"

namespace dunnock {

// Fills in the fields that say where a layer sits in its graph.
void label_layer(Layer& layer, const LayerLine& line);

// The public face of a built-in layer of a Net. It watches `model`, which is null until the weights are loaded.
std::unique_ptr<Layer> view_layer(const LayerLine& line, const std::shared_ptr<const Model>& model, int index);

}  // namespace dunnock
