#include "layer/cpu/planar_inputs.h"

#include <utility>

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

// A padded or quantised input is copied anyway, and a few outputs would not repay the copy.
bool reads_planar_patches(const Node& node) {
    const auto* conv = std::get_if<graph::Conv>(&node.primitive);
    if (conv == nullptr) return false;
    const View& in = node.inputs[0];
    const auto tiles = [&](int axis) {
        const graph::Window& window = conv->windows[axis];
        return window.kernel >= window.stride && !window.reads_outside(in[axis + 1].extent);
    };
    return conv->windows[2].stride >= 8 && !in.unit_stride(4) && tiles(0) && tiles(1) && tiles(2) &&
           conv->filter->shape().group_outputs() >= 64 && conv->filter->type() != DataType::int8;
}

}  // namespace

void interleave_patches(graph::Graph& graph) {
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(), reads_planar_patches)) return;
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (reads_planar_patches(node)) {
            View pixels = node.inputs[0];
            pixels.tensor = static_cast<int>(graph.tensors.size()), pixels.offset = 0;
            int count = 1;
            for (int axis = pixels.rank - 1; axis >= 0; --axis)
                pixels[axis].stride = std::exchange(count, count * pixels[axis].extent);
            graph.tensors.push_back({graph::Home::arena, pixels.type, count});

            Node& copy = graph.nodes.emplace_back(graph::Copy{});
            copy.inputs = {node.inputs[0]}, copy.outputs = {pixels}, copy.origins = node.origins;
            node.inputs[0] = pixels;
        }
        graph.nodes.push_back(std::move(node));
    }
    graph::simplify_axes(graph);
}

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
