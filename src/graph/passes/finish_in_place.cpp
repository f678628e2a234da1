#include "graph/passes/passes.h"

namespace dunnock::graph {

void finish_in_place(Graph& graph) {
    const auto is_last_map = [&](const Node& node) {
        return node.is<Map>() && graph.tensors[node.outputs[0].tensor].home == Home::output &&
               covers_tensor(graph, node.outputs[0]);
    };
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_last_map)) return;

    const std::vector<int> readers = count_readers(graph);
    std::vector<int> new_home(readers.size(), -1);
    for (Node& node : graph.nodes) {
        if (!is_last_map(node)) continue;
        const View& out = node.outputs[0];
        for (View& view : node.inputs) {
            const Tensor &from = graph.tensors[view.tensor], &to = graph.tensors[out.tensor];
            View moved = view;
            moved.tensor = out.tensor;
            if (from.home != Home::arena || readers[view.tensor] != 1 || from.bytes() != to.bytes() || !(moved == out))
                continue;
            new_home[view.tensor] = out.tensor;
            view = moved;
            break;
        }
    }
    for (Node& node : graph.nodes) {
        for (View& view : node.outputs) view.tensor = new_home[view.tensor] >= 0 ? new_home[view.tensor] : view.tensor;
    }
}

}  // namespace dunnock::graph
