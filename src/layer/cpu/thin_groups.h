#pragma once

#include "graph/graph.h"

namespace dunnock::cpu {

class WeightCache;

// A convolution whose groups have only a few channels would leave the GEMM's vectors nearly empty. This makes it a copy
// that gives each output its own inputs, along the depth, and a depthwise convolution through that depth.
void spread_thin_groups(graph::Graph& graph, WeightCache& weights);

}  // namespace dunnock::cpu
