#include "graph/passes/passes.h"

namespace dunnock::graph {

void narrow_storage(Graph& graph, DataType half, const std::function<Narrowing(const Node&, int)>& narrowing) {
    std::vector<Narrowing> verdicts(graph.tensors.size(), Narrowing::allowed);
    for (const Node& node : graph.nodes) {
        const auto note = [&](const View& view, int input) {
            Narrowing& verdict = verdicts[view.tensor];
            if (view.type != DataType::float32 || graph.tensors[view.tensor].home != Home::arena ||
                !node.may_round_to(half))
                verdict = Narrowing::barred;
            if (verdict != Narrowing::barred) verdict = std::max(verdict, narrowing(node, input));
        };
        for (int input = 0; const View& view : node.inputs) note(view, input++);
        for (const View& view : node.outputs) note(view, any_output);
    }
    const auto narrow = [&](View& view) {
        if (verdicts[view.tensor] == Narrowing::wanted) view.type = graph.tensors[view.tensor].type = half;
    };
    for (Node& node : graph.nodes) {
        std::for_each(node.inputs.begin(), node.inputs.end(), narrow);
        std::for_each(node.outputs.begin(), node.outputs.end(), narrow);
    }
}

}  // namespace dunnock::graph
