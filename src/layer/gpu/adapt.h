#pragma once

#include "layer/gpu/schedule.h"

namespace dunnock::gpu {

// Rewrites an optimised graph, and plans its arena again. Afterwards any arena tensor may be stored in 16 bits, and
// a Copy or a Gather converts where its two sides differ.
void adapt(graph::Graph& graph, Precision precision, const Traits& traits);

// What a node's products take their operands as.
DataType product_type(const graph::Node& node, Precision precision, const Traits& traits);

// Whether a view is of this type, with its last axis in aligned pieces of so many bytes.
bool lies_in_pieces(const graph::View& view, DataType type, int bytes = chunk_bytes);
// Product::direct for a Conv or a MatMul.
int direct_bytes(const graph::Node& node, DataType type, const Traits& traits);
// Whether a Conv is left to Kernel::gemv.
bool suits_gemv(const graph::Node& node);

// The last two axes swapped.
graph::View transposed(graph::View view);

// What kernels call an op, and whether a chain needs Kernel::map_any.
int code_of(graph::Op op);
bool has_rare_op(const graph::Node& node);

}  // namespace dunnock::gpu
