#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Drops the copy that makes a convolution's input channels-last, where reading its planes is quicker.
void keep_inputs_planar(graph::Graph& graph, const Target& target);

}  // namespace dunnock::cpu
