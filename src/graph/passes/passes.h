#pragma once

#include <functional>

#include "graph/graph.h"

// Each pass takes time linear in the size of the graph.
namespace dunnock::graph {

// Drops the nodes that no output depends on.
void remove_dead_nodes(Graph& graph);

// Appends each Map to the chain of the node that feeds it alone, and folds leading constants into a Conv's scale and
// bias.
void fuse_chains(Graph& graph);

// Has a producer write straight into the place that its result would be copied to. Concats become views, and copies of
// copies merge. After this a tensor may have several writers.
void elide_copies(Graph& graph);

// Sorts and joins the axes of the primitives whose rank is free, so that the last axis is the innermost in memory.
void simplify_axes(Graph& graph);

// Makes an Attention of each MatMul, Softmax and MatMul that is one, with at least `fewest` queries that are no wider
// than `widest`. It is for a back end to call, and the arena must then be planned again.
void fuse_attention(Graph& graph, int widest, int fewest = 1);

// Makes one Reduce of exp(x - centre) and the sum that follows it, as in a log-sum-exp. It is for a back end to call.
void fuse_exponential_sums(Graph& graph);

// Has a Map that gives an output write over an operand that nothing else reads, which then needs no room in the arena.
// It is for a back end whose Map reads each element before it writes there.
void finish_in_place(Graph& graph);

// Stores a tensor as `half` if some node wants that and none bars it. A back end says which by narrowing(node, input).
enum class Narrowing : std::uint8_t { allowed, wanted, barred };
constexpr int any_output = -1;
void narrow_storage(Graph& graph, DataType half, const std::function<Narrowing(const Node&, int)>& narrowing);

// Gives each arena tensor its offset; tensors that are never alive together share memory.
void plan_arena(Graph& graph);
// The same for a back end that runs each group of nodes as one. Returns the arena's size. It may be about `spare`
// bytes larger, so that tensors take the very place of one of their own size.
std::size_t plan_arena(std::span<const std::span<const Node>> groups, std::span<Tensor> tensors, std::size_t spare);

// What every back end gets. Each plans the arena itself, after passes of its own.
inline void optimize(Graph& graph) {
    remove_dead_nodes(graph);
    fuse_chains(graph);
    elide_copies(graph);
    simplify_axes(graph);
}

// How many of the nodes' inputs are views of each tensor.
inline std::vector<int> count_readers(const Graph& graph) {
    std::vector<int> readers(graph.tensors.size());
    for (const Node& node : graph.nodes) {
        for (const View& view : node.inputs) ++readers[view.tensor];
    }
    return readers;
}

// Whether the view visits each element of its tensor once, in some order of its axes.
inline bool covers_tensor(const Graph& graph, const View& view) {
    return view.count() == graph.tensors[view.tensor].count && view.permuted(view.memory_order()).contiguous();
}

}  // namespace dunnock::graph
