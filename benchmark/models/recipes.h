#pragma once

#include <vector>

#include "model/graph_file.h"
#include "models/values.h"

namespace dunnock::bench {

// The root mean squares of a layer's first input and of the output that it is meant to give.
struct Levels {
    float input = 1, output = 1;
};

// Whether the layer's weights, or its normalising, bring any input to a level of 1 before its fused activation.
bool restores_level(const LayerLine& layer);

// The values for a layer's arrays, in file order. Arrays past the end of the list are near 1, and the layer may leave
// items at the end unread.
std::vector<Values> recipe_for(const LayerLine& layer, Levels levels);

// By blob, the values of those that Input and MemoryData layers give. A constant's values suit the layer that uses it.
std::vector<Values> source_values(const GraphFile& graph);

}  // namespace dunnock::bench
