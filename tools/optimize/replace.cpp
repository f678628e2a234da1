#include <array>
#include <cmath>

#include "core/convert.h"
#include "core/shape.h"
#include "optimize/rules.h"

namespace dunnock::edit {
namespace {

// Gives the layer another type and none of its old parameters, but for those that mean the same on every layer.
void retype(EditableLayer& layer, const char* type) {
    layer.type = type;
    for (int id = 0; id < shape_hints_id; ++id) layer.params.erase(id);
}

// The array's only value, if it has one that a parameter can hold. The bits of an int look like a denormal or a NaN.
std::optional<float> scalar_of(const Array& array) {
    if (array.values.total() != 1) return std::nullopt;
    const float value = load_element(array.values.data, array.values.type, 0);
    return value == 0 || std::isnormal(value) ? std::optional(value) : std::nullopt;
}

// For a plain mean that drops its axes, a bit for each of those; otherwise 0.
unsigned mean_axes(const EditableLayer& layer, int rank) {
    const SpelledParams& params = layer.params;
    if (layer.type != "Reduction" || params.get(0, 0) != 3 || params.get(1, 1) != 0 || params.get(2, 1.0F) != 1 ||
        params.get(4, 0) != 0) {
        return 0;
    }
    unsigned axes = 0;
    for (const int axis : params.values().ints(3)) {
        if (axis < -rank || axis >= rank) return 0;
        axes |= 1U << (axis < 0 ? axis + rank : axis);
    }
    return axes;
}

}  // namespace

bool inline_scalar(Rewriter& graph, EditableLayer& layer) {
    // The code that gives the same result with the operands swapped.
    static constexpr std::array swapped{0, 7, 2, 8, 4, 5, 9, 1, 3, 6, 11, 10, 13, 12, 14, 16, 15, 18, 17};
    if (!is_tensor_op(layer)) return false;
    for (const int input : {1, 0}) {
        const EditableLayer* constant = graph.constant(layer.inputs[input]);
        const std::optional<float> value = constant != nullptr ? scalar_of(constant->arrays[0]) : std::nullopt;
        // The result has the higher of the two ranks.
        if (!value || graph.facts(layer.inputs[input]).most_rank > graph.facts(layer.inputs[1 - input]).least_rank) {
            continue;
        }
        if (input == 0) layer.params.set(0, swapped.at(layer.params.get(0, 0)));
        layer.params.set(1, 1);
        layer.params.set(2, *value);
        graph.drop_constant(layer, input);
        return true;
    }
    return false;
}

bool fuse_weighted_sum(Rewriter& graph, EditableLayer& layer) {
    // Eltwise does not broadcast.
    if (!is_tensor_op(layer) || layer.params.get(0, 0) != op_add ||
        graph.facts(layer.inputs[0]) != graph.facts(layer.inputs[1])) {
        return false;
    }
    std::array weights{1.0F, 1.0F};
    bool found = false;
    for (const int input : {0, 1}) {
        EditableLayer* product = graph.private_source(layer.inputs[input]);
        if (product == nullptr || !is_scalar_op(*product) || product->params.get(0, 0) != op_mul) continue;
        weights[input] = product->params.get(2, 0.0F);
        Rewriter::inherit_mask(layer, *product);
        graph.bypass(*product);
        found = true;
    }
    if (!found) return false;
    retype(layer, "Eltwise");
    layer.params.set(0, 1);
    layer.params.set(1, weights);
    return true;
}

bool replace_spatial_mean(Rewriter& graph, EditableLayer& layer) {
    if (layer.type != "Reduction") return false;
    constexpr unsigned rows = 1U << 1, columns = 1U << 2;
    if (!graph.facts(layer.inputs[0]).has_rank(3) || mean_axes(layer, 3) != (rows | columns)) {
        // The same mean, an axis at a time.
        EditableLayer* first = graph.private_source(layer.inputs[0]);
        const unsigned axes = first != nullptr ? mean_axes(*first, 3) : 0;
        if ((axes != rows && axes != columns) || !graph.facts(first->inputs[0]).has_rank(3) ||
            mean_axes(layer, 2) != rows) {
            return false;
        }
        Rewriter::inherit_mask(layer, *first);
        graph.bypass(*first);
    }
    retype(layer, "Pooling");
    layer.params.set(0, 1);
    layer.params.set(4, 1);
    return true;
}

bool replace_shared_slope(Rewriter& /*graph*/, EditableLayer& layer) {
    const std::optional<float> slope = layer.type == "PReLU" ? scalar_of(layer.arrays[0]) : std::nullopt;
    if (!slope) return false;
    retype(layer, "ReLU");
    layer.params.set(0, *slope);
    layer.arrays.clear();
    return true;
}

bool replace_vector_convolution(Rewriter& graph, EditableLayer& layer) {
    if (layer.type != "Convolution" || layer.arrays.empty() || !graph.facts(layer.outputs[0]).has_rank(1)) return false;
    const SpelledParams old = layer.params;
    // ncnn gives these no one meaning on a vector.
    for (const int id : {4, 14, 15, 16, 8}) {
        if (old.get(id, 0) != 0) return false;
    }
    retype(layer, "InnerProduct");
    layer.params.set(0, old.get(0, 0));
    layer.params.set(1, old.get(5, 0));
    layer.params.set(2, old.get(6, 0));
    if (old.has(9)) layer.params.set(9, old.get(9, 0));
    layer.params.set(10, old.values().floats(10));
    return true;
}

}  // namespace dunnock::edit
