#pragma once

#include <string>
#include <vector>

#include "dunnock/net.h"
#include "model/graph_file.h"

// The shapes of a model's inputs, as Mats without data.
namespace dunnock::bench {

// For each input, the sizes on its Input layer, or else its shape hint, or else a Mat of rank 0.
std::vector<Mat> declared_shapes(const Net& net, const GraphFile& graph);

}  // namespace dunnock::bench
