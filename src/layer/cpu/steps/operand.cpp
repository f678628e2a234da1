#include "layer/cpu/steps/operand.h"

#include "layer/cpu/steps/conv.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

// Rounding an input pays only if it then serves enough products, and a lone row waits on memory anyway. An image's own
// few channels are never rounded: that can make a trained model's error several times as large.
bool rounds_operands(const Target& target, const Node& node) {
    const Filter& filter = *std::get<graph::Conv>(node.primitive).filter;
    const FilterShape& shape = filter.shape();
    return target.halves != nullptr && node.may_round_to(target.halves->type) && filter.type() != DataType::int8 &&
           filter.block_bits() == 0 && shape.inputs % target.halves->input_multiple == 0 && shape.inputs >= 8 &&
           shape.group_outputs() > 8 && count_of(node.outputs[0], 4) >= 4;
}

}  // namespace

Operand::Operand(const Target& target, const Node& node) : gemm(target.kernels.gemm) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const Filter& filter = *conv.filter;
    const FilterShape& shape = filter.shape();
    kind = weights_kind(filter);
    depth = filter.block_bits() != 0 ? shape.inputs : filter.steps();
    double step_time = 1;
    if (kind == Weights::int8) {
        name = "conv int8", cell = Stager::Cell::gemm_code, gemm = target.kernels.gemm_int8;
        step_cells = 4, step_time = target.kernels.int8_step_time;
    } else if (rounds_operands(target, node)) {
        const bool fp16 = target.halves->type == DataType::float16;
        name = fp16 ? "conv fp16" : "conv bf16", cell = fp16 ? Stager::Cell::float16 : Stager::Cell::bfloat16;
        kind = Weights::halves, gemm = target.halves->gemm;
        step_cells = 2, depth /= 2;
    } else if (shape.outputs == 1 && filter.block_bits() == 0) {
        one_column = true, gemm = target.kernels.gemm_column, step_time = 4.0 / target.kernels.lanes;
    }
    const double per_pixel = product_vectors(target.kernels, shape) * (depth * step_time / 2 + 2);
    cycles = std::max(static_cast<double>(count_of(node.outputs[0], 4)) * per_pixel,
                      static_cast<double>(filter.bytes()) / 24);
}

const std::byte* Operand::weights(const Target& target, const graph::Conv& conv) const {
    if (one_column) return target.weights.column(conv.filter);
    return kind == Weights::halves ? target.weights.halves(conv.filter, *target.halves) : conv.filter->panel(0);
}

std::optional<WinogradScheme> Operand::better_winograd(const Target& target, const Node& node) const {
    return choose_winograd(target, node, kind == Weights::halves ? target.halves : nullptr, cycles);
}

graph::Narrowing narrowing(const Target& target, const Node& node, int input) {
    using enum graph::Narrowing;
    const auto* conv = std::get_if<graph::Conv>(&node.primitive);
    if (input == graph::any_output)
        return conv != nullptr || node.is<graph::Map>() || node.is<graph::Attention>() ? allowed : barred;
    if (conv == nullptr || input != 0) return barred;
    const Operand operand(target, node);
    return operand.kind == Weights::halves && !operand.better_winograd(target, node) ? wanted : barred;
}

}  // namespace dunnock::cpu
