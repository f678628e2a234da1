#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

// Returns the new number of axis `keep`.
int simplify(std::span<View> inputs, View& output, const View& guide, int keep = -1) {
    const auto order = guide.memory_order();
    if (keep >= 0) keep = static_cast<int>(std::find(order.begin(), order.end(), keep) - order.begin());
    SmallVector<View, Node::max_inputs + 1> views;
    for (const View& input : inputs) views.push_back(input.permuted(order));
    views.push_back(output.permuted(order));
    keep = coalesce(views, keep);
    std::copy_n(views.begin(), inputs.size(), inputs.begin());
    output = views[inputs.size()];
    return keep;
}

}  // namespace

void simplify_axes(Graph& graph) {
    for (Node& node : graph.nodes) {
        View& output = node.outputs[0];
        if (node.is<Map>()) {
            simplify(node.inputs, output, output);
        } else if (node.is<Copy>()) {
            for (std::size_t i = 0; i < node.inputs.size(); ++i) {
                simplify({&node.inputs[i], 1}, node.outputs[i], node.outputs[i]);
            }
        } else if (auto* reduce = std::get_if<Reduce>(&node.primitive)) {
            reduce->axis = simplify(node.inputs, output, node.inputs[0], reduce->axis);
        } else if (auto* softmax = std::get_if<Softmax>(&node.primitive)) {
            softmax->axis = simplify(node.inputs, output, output, softmax->axis);
        } else if (auto* scan = std::get_if<Scan>(&node.primitive)) {
            scan->axis = simplify(node.inputs, output, output, scan->axis);
        }
    }
}

}  // namespace dunnock::graph
