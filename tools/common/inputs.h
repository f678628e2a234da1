#pragma once

#include <vector>

#include "common/files.h"

namespace dunnock::tools {

// For each input of a loaded graph, the shape that the graph gives it, without data. Its rank is 0 if there is none.
std::vector<Mat> declared_shapes(const Net& net, const ModelPaths& paths);

}  // namespace dunnock::tools
