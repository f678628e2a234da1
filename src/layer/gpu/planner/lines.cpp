// The primitives that work along one axis.
#include <cstdlib>

#include "layer/gpu/planner/planner.h"

namespace dunnock::gpu {
namespace {

using graph::ReduceKind;

static_assert(reduce_sum_abs == static_cast<int>(ReduceKind::sum_abs) &&
              reduce_sum_squares == static_cast<int>(ReduceKind::sum_squares) &&
              reduce_product == static_cast<int>(ReduceKind::product) &&
              reduce_max == static_cast<int>(ReduceKind::max) && reduce_min == static_cast<int>(ReduceKind::min) &&
              reduce_max_abs == static_cast<int>(ReduceKind::max_abs));

View with_axis_last(View view, int axis) {
    const graph::Axis line = view[axis];
    view.erase(axis);
    view.insert(view.rank, line);
    return view;
}

// A lane for each quad of a line, until the device is full. Neighbouring threads read neighbouring memory: along a
// line where that is dense, and otherwise across at least eight lines.
Lines teams_for(const Planner& planner, const View& lines) {
    const std::int64_t count = lines.count() / lines.last().extent;
    const int quads = divide_up(lines.last().extent, 4);
    const bool along = std::abs(lines.last().stride) == 1 || count == 1;
    const std::int64_t affordable = std::max<std::int64_t>(divide_up(planner.full_load(), count), along ? 32 : 1);
    const int lanes = power_of_two(std::min<std::int64_t>(quads, affordable), group_threads / (along ? 1 : 8));
    return {lanes, along ? 1 : group_threads / lanes, divider(1), quads, 0, 0, 1};
}

void cover_lines(Launch& launch, const Lines& lines) {
    launch.arguments.lines = lines;
    launch.groups = divide_up(launch.arguments.walk.rows, group_threads / lines.lanes) * lines.parts.value;
}

void add_reduction(Planner& planner, const Node& node, std::span<const Operand> operands, Lines lines, ReduceKind kind,
                   float scale) {
    Launch& launch = planner.add(Kernel::reduce, node);
    planner.walk(launch, operands);
    lines.kind = static_cast<int>(kind);
    lines.second = operands.size() > 2 ? 1 : 0;
    lines.factor = scale;
    cover_lines(launch, lines);
}

Launch& add_plain_lines(Planner& planner, const Node& node, Kernel kernel, int axis) {
    const View input = with_axis_last(node.inputs[0], axis);
    Launch& launch = planner.add(kernel, node);
    planner.walk(launch, std::array<Operand, 2>{{{0, input}, {result_slot, with_axis_last(node.outputs[0], axis)}}});
    cover_lines(launch, teams_for(planner, input));
    return launch;
}

// Sums along the last axis, where the axis before it is dense. A few long lines are cut into parts, which a second
// launch adds. That one cuts nothing, since its input fills the scratch memory.
void add_column_sums(Planner& planner, const Node& node, View input, View result, float scale, bool may_cut = true) {
    constexpr int lane_rows = 8;  // as many as a lane reads at a time
    const graph::Axis line = input.last();
    const std::int64_t quads =
        result.count() / result[result.rank - 2].extent * divide_up(result[result.rank - 2].extent, 4);
    const std::int64_t affordable = divide_up(planner.full_load(), quads);
    const int lanes =
        power_of_two(std::min<std::int64_t>(divide_up(line.extent, lane_rows), affordable), group_threads / 2);
    const int rounds = divide_up(line.extent, lanes * lane_rows);
    const int part_rows = divide_up(
        line.extent,
        rounds <= 4 || !may_cut ? 1 : static_cast<int>(std::clamp<std::int64_t>(affordable / lanes, 1, rounds)));
    const int parts = divide_up(line.extent, part_rows);

    const Region whole = planner.region_of(input);
    input[input.rank - 1] = graph::stepping(parts, std::int64_t{part_rows} * line.stride);
    input = transposed(input);
    const View target = parts == 1 ? transposed(result) : Planner::scratch_view(input, DataType::float32);
    Launch& launch = planner.add(Kernel::sum_columns, node);
    planner.walk(launch, std::array<Operand, 2>{{{0, input}, {result_slot, target}}});
    launch.slots[0] = whole;
    if (line.stride % 4 != 0) launch.arguments.walk.layouts[0].format &= ~wide;
    launch.arguments.sequence.count = line.extent, launch.arguments.sequence.value_step = line.stride;
    launch.arguments.lines = {lanes, group_threads / lanes, divider(parts), part_rows, reduce_sum,
                              0,     parts == 1 ? scale : 1};
    launch.groups = static_cast<int>(divide_up(quads * parts, group_threads / lanes));
    if (parts > 1) add_column_sums(planner, node, transposed(target), result, scale, false);
}

}  // namespace

void add_launches(Planner& planner, const Node& node, const graph::Reduce& reduce) {
    const View input = with_axis_last(node.inputs[0], reduce.axis),
               result = with_axis_last(node.outputs[0], reduce.axis);
    if (reduce.kind == ReduceKind::sum && node.inputs.size() == 1 && input.rank > 1 &&
        input[input.rank - 2].stride == 1 && input[input.rank - 2].extent >= 4)
        return add_column_sums(planner, node, input, result, reduce.scale);
    std::vector<Operand> operands{{0, input}, {result_slot, result}};
    if (node.inputs.size() > 1) operands.push_back({1, with_axis_last(node.inputs[1], reduce.axis)});
    Lines lines = teams_for(planner, input);

    // A few long lines, as in global pooling, are cut into parts, and a second launch combines those.
    const int lane_quads = lines.part_quads / lines.lanes;
    const auto parts = std::min<std::int64_t>(lane_quads / 2, planner.full_load() / (result.count() * lines.lanes));
    if (lane_quads <= 12 || parts < 2) return add_reduction(planner, node, operands, lines, reduce.kind, reduce.scale);
    const int quads = lines.part_quads;
    lines.part_quads = divide_up(quads, static_cast<int>(parts));
    lines.parts = divider(divide_up(quads, lines.part_quads));
    View partial = result;
    partial[partial.rank - 1].extent = lines.parts.value;
    operands[1].view = partial = Planner::scratch_view(partial, DataType::float32);
    add_reduction(planner, node, operands, lines, reduce.kind, 1);
    add_reduction(planner, node, std::array<Operand, 2>{{{0, partial}, {result_slot, result}}},
                  teams_for(planner, partial), graph::second_stage(reduce.kind), reduce.scale);
}

void add_launches(Planner& planner, const Node& node, const graph::Norm& norm) {
    Launch& launch = planner.add(Kernel::norm, node);
    planner.walk_with_chain(launch, node, 0);
    Lines lines = teams_for(planner, node.inputs[0]);
    lines.second = norm.centred ? 1 : 0;
    lines.factor = norm.epsilon;
    cover_lines(launch, lines);
}

void add_launches(Planner& planner, const Node& node, const graph::Softmax& softmax) {
    add_plain_lines(planner, node, Kernel::softmax, softmax.axis);
}

void add_launches(Planner& planner, const Node& node, const graph::Scan& scan) {
    Lines& lines = add_plain_lines(planner, node, Kernel::scan, scan.axis).arguments.lines;
    lines.part_quads = divide_up(lines.part_quads, lines.lanes);
}

}  // namespace dunnock::gpu
