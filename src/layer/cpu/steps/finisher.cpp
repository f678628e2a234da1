#include "layer/cpu/steps/finisher.h"

#include <cmath>
#include <utility>

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {

using graph::Link;
using graph::Op;

Finisher::Finisher(const Kernels& kernels, const Node& node, int first_operand, bool kernel_takes_links)
    : kernels_(kernels), node_(node), first_operand_(first_operand), rest_(node.chain), rows_{node.outputs[0]} {
    rows_.insert(rows_.end(), node.inputs.begin() + first_operand, node.inputs.end());
    for (View& view : rows_) view[view.rank - 1].extent = 1;
    graph::coalesce(rows_);

    if (const auto* conv = std::get_if<graph::Conv>(&node.primitive)) {
        epilogue_.scale = static_cast<const float*>(conv->scale.data);
        epilogue_.bias = static_cast<const float*>(conv->bias.data);
        epilogue_.out_line_pitch = node.outputs[0][2].stride;
    }
    if (!kernel_takes_links ||
        std::any_of(rest_.begin(), rest_.end(), [](const Link& link) { return link.operand == Link::start; }))
        return;
    const auto next_is = [&](Op op) { return !rest_.empty() && rest_[0].function.op == op; };
    const auto take = [&] { return std::exchange(rest_, rest_.subspan(1))[0]; };

    const auto takes_constant = [&](Op op) { return next_is(op) && rest_[0].operand == Link::constant; };
    Epilogue& e = epilogue_;
    const auto take_residual = [&] {
        if (residual_ > 0 || !next_is(Op::add) || rest_[0].operand <= 0 ||
            !node.inputs[rest_[0].operand].unit_stride(node.outputs[0].rank - 1))
            return false;
        residual_ = take().operand;
        e.residual_line_pitch = node.inputs[residual_][2].stride;
        return true;
    };

    take_residual();
    if (takes_constant(Op::swish) || takes_constant(Op::hard_swish)) {
        const graph::Function gate = take().function;
        e.gate = gate.op == Op::swish ? Gate::swish : Gate::hard_swish;
        e.gate_y = gate.y, e.gate_z = gate.z;
        e.residual_follows_gate = take_residual();
    }
    e.low = -HUGE_VALF, e.high = HUGE_VALF;
    const auto is_by_column = [&](int input) {
        const View& view = node.inputs[input];
        return view.unit_stride(view.rank - 1) &&
               std::all_of(&view[0], &view.last(), [](graph::Axis a) { return a.extent == 1 || a.stride == 0; });
    };
    if (e.gate == Gate::none && next_is(Op::leaky_relu) &&
        (rest_[0].operand == Link::constant || is_by_column(rest_[0].operand))) {
        e.leaks = true;
        slopes_ = rest_[0].operand;
        e.slope = take().function.y;
    }
    if (e.gate == Gate::none && takes_constant(Op::clip)) {
        const graph::Function clip = take().function;
        e.low = clip.y, e.high = clip.z;
        e.has_low = e.low > -HUGE_VALF, e.has_high = e.high < HUGE_VALF;
    }
    e.rounds = node.outputs[0].type == DataType::bfloat16 && rest_.empty();
    if (node.outputs[0].type == DataType::int8 && rest_.size() == 1 && takes_constant(Op::quantize) &&
        rest_[0].function.y > 0) {
        // A positive scale keeps the order, so one clip after it does for both.
        e.quantizes = true, e.has_low = e.has_high = false;
        e.code_scale = take().function.y;
        e.low = std::clamp(e.low * e.code_scale, -127.0F, 127.0F),
        e.high = std::clamp(e.high * e.code_scale, -127.0F, 127.0F);
    }
}

Finisher::Place Finisher::place(const Frame& frame, Index row, Index column, Block<float> temporary) const {
    const auto block_of = [&](const View& view, const View& rows) -> Block<void> {
        const Index stride = view.last().extent == 1 ? 1 : view.last().stride;
        return {frame.at<void>(view, offset_of(rows, rows.rank, row) + column * stride), rows.last().stride, stride};
    };
    Place place{epilogue_, {}, block_of(node_.outputs[0], rows_[0])};
    for (std::size_t input = first_operand_; input < node_.inputs.size(); ++input) {
        const Block<void> block = block_of(node_.inputs[input], rows_[input - first_operand_ + 1]);
        place.operands[input] = {block.data, block.pitch, block.stride};
    }
    Epilogue& e = place.epilogue;
    if (e.scale != nullptr) e.scale += column;
    if (e.bias != nullptr) e.bias += column;
    if (slopes_ > 0) e.slopes = static_cast<const float*>(place.operands[slopes_].data);
    if (residual_ > 0) {
        e.residual = static_cast<const float*>(place.operands[residual_].data);
        e.residual_pitch = place.operands[residual_].pitch;
    }
    e.out = needs_temporary() ? temporary.data : place.out.data;
    e.out_pitch = needs_temporary() ? temporary.pitch : place.out.pitch;
    place.operands[0] = {e.out, e.out_pitch};
    return place;
}

void Finisher::complete(const Place& place, Index rows, Index columns) const {
    if (!done_in_registers())
        run_chain(kernels_, node_, rest_, DataType::float32, place.operands, place.out, rows, columns);
}

}  // namespace dunnock::cpu
