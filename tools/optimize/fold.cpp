#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "core/convert.h"
#include "core/shape.h"
#include "layer/pointwise/affine.h"
#include "optimize/rules.h"

namespace dunnock::edit {
namespace {

// x * scale + shift. Each has one value, or one for each position on axis 0.
struct Affine {
    std::vector<float> scale{1}, shift{0};
    int least_rank = 1;  // of an x on which it means that, and keeps the shape

    bool is_uniform() const { return scale.size() == 1 && shift.size() == 1; }
    float scale_at(std::size_t channel) const { return scale[channel % scale.size()]; }
    float shift_at(std::size_t channel) const { return shift[channel % shift.size()]; }
};

std::vector<float> floats_of(const Array& array) {
    const Mat values = converted(array.values);
    return {elements(values).begin(), elements(values).end()};
}

bool all_finite(std::span<const float> values) {
    // A count, unlike a search, vectorises.
    int others = 0;
#pragma omp simd reduction(+ : others)
    for (std::size_t i = 0; i < values.size(); ++i) others += std::abs(values[i]) <= FLT_MAX ? 0 : 1;
    return others == 0;
}

std::optional<Affine> affine_of_operation(int code, std::vector<float> operand, bool operand_first) {
    if (operand_first && code == op_div) return std::nullopt;
    if (operand_first && (code == op_sub || code == op_rsub)) code = code == op_sub ? op_rsub : op_sub;
    for (float& value : operand) value = code == op_sub ? -value : code == op_div ? 1 / value : value;
    switch (code) {
        case op_add:
        case op_sub: return Affine{{1}, operand};
        case op_rsub: return Affine{{-1}, operand};
        case op_mul:
        case op_div: return Affine{operand, {0}};
        default: return std::nullopt;
    }
}

// What the layer does to its input number `input`.
std::optional<Affine> affine_of(const Rewriter& graph, const EditableLayer& layer, int input) {
    const SpelledParams& params = layer.params;
    const auto array = [&](int index) { return floats_of(layer.arrays[index]); };
    if (layer.type == "BatchNorm") {
        Affine affine{array(0), array(3)};
        normalise_batch(affine.scale, array(1), array(2), affine.shift, params.get(1, 0.0F));
        return affine;
    }
    if (layer.type == "Scale") return Affine{array(0), layer.arrays.size() > 1 ? array(1) : std::vector{0.0F}};
    if (layer.type == "Bias") return Affine{{1}, array(0), 3};
    if (layer.type == "Dropout") return Affine{{params.get(0, 1.0F)}, {0}};
    if (is_scalar_op(layer)) return affine_of_operation(params.get(0, 0), {params.get(2, 0.0F)}, false);
    const EditableLayer* constant = is_tensor_op(layer) ? graph.constant(layer.inputs[1 - input]) : nullptr;
    if (constant == nullptr) return std::nullopt;
    const SpelledShape shape = spelled_shape(*constant);
    if (shape.first != constant->arrays[0].values.w) return std::nullopt;
    std::optional<Affine> affine = affine_of_operation(params.get(0, 0), floats_of(constant->arrays[0]), input == 1);
    if (affine) affine->least_rank = shape.rank;
    return affine;
}

// These have their weights first, output by output, then their bias, and an activation in ids 9 and 10.
bool has_filter(const EditableLayer& layer) {
    return (is_convolution(layer) || is_deconvolution(layer) || layer.type == "InnerProduct") && !layer.arrays.empty();
}

int int8_term(const EditableLayer& layer) { return is_deconvolution(layer) ? 0 : layer.params.get(8, 0); }

// Scales `rows`, which has a run of values for each of `bias`, and maps `bias`. Changes neither if a result overflows.
bool apply(const Affine& affine, Mat& rows, Mat& bias) {
    Mat new_bias = allocate({bias.w});
    for (int i = 0; i < bias.w; ++i) new_bias[i] = bias[i] * affine.scale_at(i) + affine.shift_at(i);
    if (!all_finite(elements(new_bias))) return false;
    if (std::any_of(affine.scale.begin(), affine.scale.end(), [](float scale) { return scale != 1; })) {
        const Mat old_rows = converted(rows);
        Mat new_rows = allocate(Shape::of(old_rows));
        const std::size_t length = rows.total() / bias.w;
        for (std::size_t row = 0; row < bias.total(); ++row) {
            const float scale = affine.scale_at(row);
            const float* from = &elements(old_rows)[row * length];
            float* to = &elements(new_rows)[row * length];
#pragma omp simd
            for (std::size_t i = 0; i < length; ++i) to[i] = from[i] * scale;
        }
        if (!all_finite(elements(new_rows))) return false;
        rows = new_rows;
    }
    bias = new_bias;
    return true;
}

bool fold_into(EditableLayer& target, const Affine& affine) {
    const bool takes_it = has_filter(target) && int8_term(target) == 0 && target.params.get(9, 0) == 0;
    if (!takes_it && target.type != "BatchNorm") return false;
    const auto channels = static_cast<std::size_t>(target.params.get(0, 0));
    if (!affine.is_uniform() && std::max(affine.scale.size(), affine.shift.size()) != channels) return false;
    if (target.type == "BatchNorm") return apply(affine, target.arrays[0].values, target.arrays[3].values);

    const bool had_bias = target.arrays.size() > 1;
    Mat bias = had_bias ? target.arrays[1].values : mat_of(std::vector<float>(channels));
    if (!apply(affine, target.arrays[0].values, bias)) return false;
    target.arrays.resize(2);
    target.arrays[1] = {Storage::raw, bias};
    if (!had_bias) target.params.set(target.type == "InnerProduct" ? 1 : 5, 1);
    return true;
}

struct FusedActivation {
    int type;
    std::vector<float> values;
};

std::optional<FusedActivation> activation_of(const EditableLayer& layer) {
    const SpelledParams& params = layer.params;
    if (layer.type == "ReLU") {
        const float slope = params.get(0, 0.0F);
        return slope == 0 ? FusedActivation{1, {}} : FusedActivation{2, {slope}};
    }
    if (layer.type == "Clip") return FusedActivation{3, {params.get(0, -FLT_MAX), params.get(1, FLT_MAX)}};
    if (layer.type == "Sigmoid") return FusedActivation{4, {}};
    if (layer.type == "Mish") return FusedActivation{5, {}};
    if (layer.type == "HardSwish") return FusedActivation{6, {params.get(0, 0.2F), params.get(1, 0.5F)}};
    return std::nullopt;
}

}  // namespace

bool fold_affine(Rewriter& graph, EditableLayer& layer) {
    for (int input = 0; input < std::ssize(layer.inputs); ++input) {
        const int blob = layer.inputs[input];
        EditableLayer* target = graph.absorber(layer, blob);
        if (target == nullptr) continue;
        const std::optional<Affine> affine = affine_of(graph, layer, input);
        if (!affine || graph.facts(blob).least_rank < affine->least_rank) continue;
        // Given a matrix, an InnerProduct has its outputs on axis 1. Weights for axis 0 then fit only if it is square,
        // so the declared rank is proof enough.
        if (target->type == "InnerProduct" && !affine->is_uniform() && !graph.declared_facts(blob).has_rank(1))
            continue;
        if (!fold_into(*target, *affine)) continue;
        if (layer.inputs.size() == 2) graph.drop_constant(layer, 1 - input);
        Rewriter::inherit_mask(*target, layer);
        graph.absorb(layer, blob);
        return true;
    }
    return false;
}

bool fuse_activation(Rewriter& graph, EditableLayer& layer) {
    const std::optional<FusedActivation> activation = activation_of(layer);
    EditableLayer* target = activation ? graph.absorber(layer, layer.inputs[0]) : nullptr;
    // Above 100 the output is int8, on which an activation sees the codes.
    if (target == nullptr || !has_filter(*target) || int8_term(*target) > 100 || target->params.get(9, 0) != 0) {
        return false;
    }
    target->params.set(9, activation->type);
    target->params.set(10, activation->values);
    Rewriter::inherit_mask(*target, layer);
    graph.absorb(layer, layer.inputs[0]);
    return true;
}

}  // namespace dunnock::edit
