#include "layer/cpu/thin_groups.h"

#include <utility>

#include "core/limits.h"
#include "graph/passes/passes.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

using graph::Node;
using graph::View;

bool has_thin_groups(const Node& node) {
    const auto* conv = std::get_if<graph::Conv>(&node.primitive);
    if (conv == nullptr) return false;
    const FilterShape& shape = conv->filter->shape();
    const graph::Window& deep = conv->windows[0];
    const View& in = node.inputs[0];
    // The depthwise kernel's int8 sums are exact for a thousand taps.
    return shape.groups >= 8 && !shape.depthwise() && std::int64_t{shape.inputs} * shape.group_outputs() <= 4 &&
           shape.row_length() <= 1000 && in[1].extent == 1 && deep.kernel == 1 && !deep.reads_outside(1) &&
           deep.pad == 0 && in.count() * shape.group_outputs() <= limits::elements;
}

}  // namespace

void spread_thin_groups(graph::Graph& graph, WeightCache& weights) {
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(), has_thin_groups)) return;
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (has_thin_groups(node)) {
            auto& conv = std::get<graph::Conv>(node.primitive);
            const FilterShape shape = conv.filter->shape();
            View source = node.inputs[0], spread = source;
            const int channel = source[4].stride, width = source[3].extent, height = source[2].extent;
            const int pixel = shape.inputs * shape.outputs;
            source[1] = {shape.inputs, channel}, source[4] = {shape.groups, channel * shape.inputs};
            source.insert(5, {shape.group_outputs(), 0});

            spread.tensor = static_cast<int>(graph.tensors.size()), spread.offset = 0;
            spread[0].stride = height * width * pixel, spread[2].stride = width * pixel, spread[3].stride = pixel;
            spread[1] = {shape.inputs, shape.outputs}, spread[4] = {shape.outputs, 1};
            graph.tensors.push_back({graph::Home::arena, spread.type, static_cast<int>(spread.count())});

            Node& copy = graph.nodes.emplace_back(graph::Copy{});
            copy.inputs = {source}, copy.outputs = {spread.reshaped(source).value()}, copy.origins = node.origins;
            node.inputs[0] = spread;
            conv.windows[0] = {.kernel = shape.inputs};
            conv.filter = weights.depthwise(conv.filter);
        }
        graph.nodes.push_back(std::move(node));
    }
    graph::simplify_axes(graph);
}

}  // namespace dunnock::cpu
