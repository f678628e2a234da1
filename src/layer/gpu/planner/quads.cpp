// The primitives whose kernels take a thread for each four columns of the result.
#include <bit>

#include "layer/gpu/adapt.h"
#include "layer/gpu/planner/planner.h"

namespace dunnock::gpu {
namespace {

static_assert(pool_max == static_cast<int>(graph::PoolKind::max) && sizeof(graph::PoolSpan) == 12);
static_assert(sample_linear == static_cast<int>(graph::SampleKind::linear) &&
              sample_cubic == static_cast<int>(graph::SampleKind::cubic));
static_assert(border_zeros == static_cast<int>(graph::SampleBorder::zeros) &&
              border_clamp == static_cast<int>(graph::SampleBorder::clamp) &&
              border_reflect_at_centres == static_cast<int>(graph::SampleBorder::reflect_at_centres));

Launch& add_image_launch(Planner& planner, const Node& node, Kernel kernel) {
    Launch& launch = planner.add(kernel, node);
    planner.walk_with_chain(launch, node, 1);
    planner.bind_image(launch, node.inputs[0], node.outputs[0]);
    Planner::cover_quads(launch);
    return launch;
}

}  // namespace

void add_launches(Planner& planner, const Node& node, const graph::Map& /*map*/) {
    Launch& launch = planner.add(has_rare_op(node) ? Kernel::map_any : Kernel::map, node);
    planner.walk_with_chain(launch, node, 0);
    Planner::cover_quads(launch);
}

void add_launches(Planner& planner, const Node& node, const graph::Copy& /*copy*/) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        View source = node.inputs[i], result = node.outputs[i];
        if (size_of(source.type) == size_of(result.type)) source.type = result.type;
        // A channel shuffle ends in a short axis, which would leave most of each quad idle.
        if (result.rank > 1 && result.last().extent < std::min(4, result[result.rank - 2].extent))
            source = transposed(source), result = transposed(result);
        Launch& launch = planner.add(Kernel::copy, node);
        planner.walk(launch, std::array<Operand, 2>{{{result_slot, result}, {0, source}}});
        Planner::cover_quads(launch);
    }
}

void add_launches(Planner& planner, const Node& node, const graph::Gather& /*gather*/) {
    View table = node.inputs[0], indices = node.inputs[1];
    const graph::Axis rows = table[1];
    table[1] = {indices[1].extent, 0};
    indices.insert(2, {});
    Launch& launch = planner.add(Kernel::gather, node);
    planner.walk(launch, std::array<Operand, 3>{{{result_slot, node.outputs[0]}, {0, table}, {1, indices}}});
    launch.arguments.walk.layouts[0].format = format_of(node.inputs[0]);
    launch.arguments.image.axes[2].inputs = rows.extent;
    launch.arguments.image.axes[2].step = rows.stride;
    Planner::cover_quads(launch);
}

void add_launches(Planner& planner, const Node& node, const graph::Pool& pool) {
    Launch& launch = add_image_launch(planner, node, Kernel::pool);
    launch.arguments.image.kind = static_cast<int>(pool.kind);
    if (planner.suits_short_threads(launch, 9)) launch.kernel = Kernel::pool_small;
    for (int axis = 0; axis < 3; ++axis) {
        launch.arguments.image.axes[axis].table =
            planner.table(launch, pool.spans[axis].data(), 3 * pool.spans[axis].size());
    }
}

void add_launches(Planner& planner, const Node& node, const graph::Resize& resize) {
    Launch& launch = add_image_launch(planner, node, Kernel::resize);
    for (int axis = 1; const graph::ResizeAxis* taps : {&resize.rows, &resize.columns}) {
        std::vector<int> words;
        for (std::size_t i = 0; i < taps->sources.size(); ++i)
            words.insert(words.end(), {taps->sources[i], std::bit_cast<int>(taps->taps == 1 ? 1 : taps->weights[i])});
        ImageAxis& target = launch.arguments.image.axes[axis++];
        target.taps = divider(taps->taps);
        target.table = planner.table(launch, words.data(), words.size());
    }
}

void add_launches(Planner& planner, const Node& node, const graph::Sample& sample) {
    Arguments& arguments = add_image_launch(planner, node, Kernel::grid_sample).arguments;
    arguments.image.kind = static_cast<int>(sample.kind);
    arguments.image.border = static_cast<int>(sample.border);
    arguments.image.origin = sample.origin, arguments.image.shift = sample.shift;
    std::copy(sample.spans.begin(), sample.spans.end(), arguments.image.spans);
    arguments.lines.second = node.inputs[1].last().extent;
    const int taps = sample.kind == graph::SampleKind::nearest ? 1 : sample.kind == graph::SampleKind::linear ? 2 : 4;
    for (int axis = 3 - arguments.lines.second; axis < 3; ++axis) arguments.image.axes[axis].taps = divider(taps);
}

}  // namespace dunnock::gpu
