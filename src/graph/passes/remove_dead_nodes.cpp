#include "graph/passes/passes.h"

namespace dunnock::graph {

void remove_dead_nodes(Graph& graph) {
    std::vector<char> needed(graph.tensors.size());
    for (const int tensor : graph.outputs) needed[tensor] = 1;
    for (const View& view : graph.grown) needed[view.tensor] = 1;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        const auto is_needed = [&](const View& view) { return needed[view.tensor] != 0; };
        if (std::any_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
            for (const View& view : node->inputs) needed[view.tensor] = 1;
        } else {
            node->outputs.clear();
        }
    }
    std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace dunnock::graph
