#include "layer/cpu/steps/winograd_scheme.h"

#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/walk.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

bool applies(const Target& target, const Node& node, const graph::Conv& conv) {
    const auto& [deep, high, wide] = conv.windows;
    const FilterShape& shape = conv.filter->shape();
    const int kernel = wide.kernel;
    const auto fits = [&](const graph::Window& w) {
        return w.kernel == kernel && w.stride == 1 && w.dilation == 1 && w.outputs > 1;
    };
    const bool flat = deep.kernel == 1 && deep.stride == 1 && deep.pad == 0 && deep.outputs == node.inputs[0][1].extent;
    const bool has_form =
        conv.filter->type() == DataType::int8 ? kernel == 3 && shape.inputs % 4 == 0 : kernel == 3 || kernel == 5;
    return target.winograd && (node.featmask & graph::no_winograd) == 0 && has_form && fits(high) && fits(wide) &&
           flat && conv.pad_value == 0 && node.inputs[0].unit_stride(4);
}

WinogradScheme scheme_of(const Target& target, const Node& node, int side, const HalfProducts* halves) {
    const Kernels& kernels = target.kernels;
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const FilterShape& shape = conv.filter->shape();
    const View& out = node.outputs[0];
    const bool int8 = conv.filter->type() == DataType::int8;
    const WinogradForms& forms = int8 ? kernels.winograd_int8 : kernels.winograd;

    WinogradScheme s;
    s.kernel = conv.windows[2].kernel, s.side = side, s.size = side + s.kernel - 1;
    s.form = s.kernel == 5 ? forms.side2_kernel5 : side == 4 ? forms.side4_kernel3 : forms.side2_kernel3;
    s.tiles = count_of(out, 2) * divide_up(out[2].extent, side) * divide_up(out[3].extent, side);
    s.gemm = kernels.gemm;
    if (int8) s.name = "winograd int8", s.gemm = kernels.gemm_int16, s.input_bytes = 2;
    if (halves != nullptr) {
        s.name = "winograd bf16", s.gemm = halves->gemm, s.input_bytes = 2;
        s.halves = halves, s.form.input = halves->winograd_input;
    }
    s.depth = shape.inputs * s.input_bytes / 4;
    s.weight_bytes = Index{s.size} * s.size * s.depth * conv.filter->panels() * panel_width * 4;
    s.keeps_weights =
        s.weight_bytes < 30000 * s.tiles || s.tiles > (target.has_few_weights && !int8 ? 8 : 64) || halves != nullptr;
    s.in_registers = !s.keeps_weights && !int8 && side == 4 && kernels.winograd_few != nullptr && s.tiles <= 8;

    const auto depth = static_cast<double>(s.depth);
    const double in_vectors = divide_up(shape.inputs * shape.groups, kernels.lanes);
    const double out_vectors = static_cast<double>(shape.groups) * divide_up(shape.group_outputs(), kernels.lanes);
    const double products =
        s.input_bytes == 4 ? product_vectors(kernels, shape) : out_vectors * (int8 ? kernels.int16_step_time : 1);
    const double per_tile = products * depth / 2 + out_vectors * 2 + (in_vectors + out_vectors) * (int8 ? 4.5 : 3);
    const double per_weight = s.keeps_weights ? 1.5 : s.in_registers ? 1 : int8 ? 6 : 3;
    s.cycles = s.size * s.size *
               (static_cast<double>(s.tiles) * per_tile + out_vectors * depth * per_weight + 100.0 * shape.groups);
    return s;
}

}  // namespace

std::optional<WinogradScheme> choose_winograd(const Target& target, const Node& node, const HalfProducts* halves,
                                              double direct_cycles) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    if (!applies(target, node, conv)) return std::nullopt;
    const auto holds_sums = [&](std::int64_t limit) {
        return conv.filter->type() != DataType::int8 ||
               std::int64_t{conv.filter->shape().row_length()} * 128 * 128 < limit ||
               target.weights.largest_sum(conv.filter) < limit;
    };
    std::optional<WinogradScheme> best;
    const auto consider = [&](int side, const HalfProducts* products) {
        const WinogradScheme scheme = scheme_of(target, node, side, products);
        if (scheme.cycles < (best ? best->cycles : direct_cycles) && holds_sums(side == 4 ? 1 << 25 : 1 << 29))
            best = scheme;
    };
    if (conv.windows[2].kernel == 3) {
        consider(4, nullptr);
        if (halves != nullptr && halves->winograd_input != nullptr) consider(2, halves);
    }
    consider(2, nullptr);
    return best;
}

}  // namespace dunnock::cpu
