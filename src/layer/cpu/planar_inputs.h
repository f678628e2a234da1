#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Drops the copy that makes a convolution's input channels-last, where reading its planes is quicker.
void keep_inputs_planar(graph::Graph& graph, const Target& target);

// Adds that copy for a convolution that cuts a few planes into large patches. Its product would read them in hops that
// the processor does not foresee, and wait for each cache line.
void interleave_patches(graph::Graph& graph);

}  // namespace dunnock::cpu
