#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

bool sums_shifted_exponentials(const Node& map, const Node& sum) {
    const auto* reduce = std::get_if<Reduce>(&sum.primitive);
    return reduce != nullptr && reduce->kind == ReduceKind::sum && sum.inputs.size() == 1 && map.is<Map>() &&
           map.inputs.size() == 2 && map.chain.size() == 2 && map.chain[0].function.op == Op::sub &&
           map.chain[0].operand == 1 && map.chain[1].function.op == Op::exp && is_float(map.inputs[0]) &&
           is_float(map.inputs[1]);
}

View placed_at(View view, const View& place) {
    view.tensor = place.tensor;
    view.offset = place.offset;
    return view;
}

}  // namespace

void fuse_exponential_sums(Graph& graph) {
    std::vector<int> uses;
    for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
        Node &map = graph.nodes[i - 1], &sum = graph.nodes[i];
        if (!sums_shifted_exponentials(map, sum)) continue;
        if (uses.empty()) {
            uses.resize(graph.tensors.size());
            for (const Node& node : graph.nodes) node.for_each_view([&](const View& view) { ++uses[view.tensor]; });
        }
        const int powers = map.outputs[0].tensor;
        if (graph.tensors[powers].home != Home::arena || uses[powers] != 2) continue;

        // The operands must lie as the sum's own input and output do.
        auto& reduce = std::get<Reduce>(sum.primitive);
        const View x = placed_at(sum.inputs[0], map.inputs[0]), centre = placed_at(sum.outputs[0], map.inputs[1]);
        std::array views{x, centre, sum.inputs[0]};
        views[1][reduce.axis] = {x[reduce.axis].extent, 0};
        coalesce(views);
        if (!(views[0] == map.inputs[0] && views[1] == map.inputs[1] && views[2] == map.outputs[0])) continue;

        reduce.exponentiates = true;
        sum.inputs = {x, centre};
        sum.origins.insert(sum.origins.begin(), map.origins.begin(), map.origins.end());
        map.outputs.clear();
    }
    if (!uses.empty()) std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace dunnock::graph
