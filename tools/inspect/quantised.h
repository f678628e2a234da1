#pragma once

#include <map>
#include <string>

#include "common/files.h"

namespace dunnock::tools {

// The names of a loaded graph's quantised layers, each with whether its arithmetic is int8 too.
std::map<std::string, bool> quantised_layers(const Net& net, const ModelPaths& paths);

}  // namespace dunnock::tools
