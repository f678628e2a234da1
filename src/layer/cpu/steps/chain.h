#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// A matrix of elements for each input of a node.
using Operands = std::array<Block<const void>, Node::max_inputs>;

// Applies links of a node's chain to operand 0, which has type `start_type` and may be `out`. It goes a link at a time
// over pieces that stay in the first-level cache.
void run_chain(const Kernels& kernels, const Node& node, std::span<const graph::Link> links, DataType start_type,
               const Operands& operands, Block<void> out, Index rows, Index columns);

// About what the links cost for each vector.
double chain_cycles(std::span<const graph::Link> links);

}  // namespace dunnock::cpu
