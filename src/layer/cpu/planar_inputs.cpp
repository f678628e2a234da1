#include "layer/cpu/planar_inputs.h"

#include "graph/passes/passes.h"
#include "layer/cpu/steps/conv.h"

namespace dunnock::cpu {
namespace {

// The convolution's input where the copy finds it, if that suits it better.
std::optional<View> planes_before(const graph::Graph& graph, const Target& target, const Node& copy, const Node& conv) {
    if (!copy.is<graph::Copy>() || !conv.is<graph::Conv>() || copy.inputs.size() != 1) return std::nullopt;
    const View &from = copy.inputs[0], &to = copy.outputs[0], &in = conv.inputs[0];
    if (to.tensor != in.tensor || from.type != in.type || graph.tensors[in.tensor].home != graph::Home::arena)
        return std::nullopt;
    for (const View* view : {&to, &in}) {
        if (!view->contiguous() || !graph::covers_tensor(graph, *view)) return std::nullopt;
    }
    const std::optional<View> planes = from.reshaped(in);
    return planes && suits_planes(target, conv, *planes) ? planes : std::nullopt;
}

}  // namespace

void keep_inputs_planar(graph::Graph& graph, const Target& target) {
    std::vector<int> readers;
    for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
        Node &copy = graph.nodes[i - 1], &conv = graph.nodes[i];
        const std::optional<View> planes = planes_before(graph, target, copy, conv);
        if (!planes) continue;
        if (readers.empty()) readers = graph::count_readers(graph);
        if (readers[conv.inputs[0].tensor] != 1) continue;
        conv.inputs[0] = *planes;
        copy.outputs.clear();
    }
    if (!readers.empty()) std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace dunnock::cpu
