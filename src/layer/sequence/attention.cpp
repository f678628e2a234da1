#include "layer/sequence/attention.h"

#include <cmath>

namespace dunnock {
namespace {

// A mask as [heads or 1, queries or 1, keys or 1].
Shape mask_shape(const Shape& mask, int heads, int queries, int keys) {
    const int planes = mask.c() * mask.d();
    require(planes == 1 || planes == heads, "expected a mask for 1 or {} heads, but found {}", heads, mask);
    return addend_shape(mask, queries, keys, "the mask").inserting(0, planes);
}

void softmax_rows(Mat& matrix, const Option& opt) {
#pragma omp parallel for num_threads(opt.num_threads)
    for (int y = 0; y < matrix.h; ++y) {
        const std::span<float> row(matrix.row(y), matrix.w);
        const float largest = *std::max_element(row.begin(), row.end());
        double sum = 0;
        for (float& value : row) {
            value = std::exp(value - largest);
            sum += value;
        }
        for (float& value : row) value = static_cast<float>(value / sum);
    }
}

}  // namespace

void Attention::check(int heads, int queries, int keys, const Shape& mask) {
    Shape{heads, queries, keys}.count();
    if (!mask.empty()) mask_shape(mask, heads, queries, keys);
}

Mat Attention::forward(const Mat& query, const Mat& key, const Mat& value, const Mat& mask, const Option& opt) const {
    const Grain rows = int8 ? Grain::row : Grain::none, whole = int8 ? Grain::whole : Grain::none;
    const Mat masks = mask.empty() ? mask : wrap(mask_shape(Shape::of(mask), query.c, query.h, key.h), mask.data);
    Mat result = allocate({query.c, query.h, value.w});
    for (int head = 0; head < query.c; ++head) {
        const int group = head / (query.c / key.c);
        Mat scores =
            multiply_transposed(quantize(matrix_at(query, head), rows), quantize(matrix_at(key, group), whole), opt);
        for (float& score : elements(scores)) score *= scale;
        if (!masks.empty()) add_broadcast(scores, matrix_at(masks, head % masks.c));
        softmax_rows(scores, opt);
        const ScaledMat columns = quantize(transposed(matrix_at(value, group)), whole);
        copy_into(multiply_transposed(quantize(scores, rows), columns, opt), matrix_at(result, head));
    }
    return result;
}

Value Attention::lower(Builder& b, const Value& query, const Value& key, const Value& value, const Value& mask) const {
    const Grain rows = int8 ? Grain::row : Grain::none, whole = int8 ? Grain::whole : Grain::none;
    const int heads = query[0], groups = key[0];
    // [H,...] as [G,H/G,...], so that keys and values broadcast over the heads that share them.
    const auto by_group = [&](const Value& x) {
        const int outer = std::min(x[0], groups);
        return b.reshape(x, {outer, x[0] / outer, x[1], x[2]});
    };
    const ScaledValue queries = quantize(b, by_group(query), rows);
    Value scores = b.mul(multiply_transposed(b, queries, quantize(b, by_group(key), whole)), scale);
    if (!mask.empty())
        scores = b.add(scores, by_group(b.reshape(mask, mask_shape(mask.shape(), heads, query[1], key[1]))));
    const ScaledValue weights = quantize(b, b.softmax(scores, 3), rows);
    const Value result = multiply_transposed(b, weights, quantize(b, by_group(value).transpose(), whole));
    return b.reshape(result, {heads, query[1], value[2]});
}

Mat appended(const Mat& past, const Mat& current, int axis) {
    if (past.empty()) return current;
    const Shape shape = Shape::of(current);
    const AxisSplit split = shape.split(axis);
    const std::int64_t old_cells = static_cast<std::int64_t>(past.total()) / split.outer;
    const std::int64_t new_cells = split.length * split.inner;
    Mat result = allocate(shape.with(axis, (old_cells + new_cells) / split.inner));
    float* next = result;
    for (std::int64_t outer = 0; outer < split.outer; ++outer) {
        next = std::copy_n(&past[outer * old_cells], old_cells, next);
        next = std::copy_n(&current[outer * new_cells], new_cells, next);
    }
    return result;
}

Value appended(Builder& b, const Value& past, const Value& current, int axis) {
    if (past.empty()) return current;
    const Shape shape = current.shape();
    const std::int64_t positions = past.shape().count() / (shape.count() / shape[axis]);
    return b.concat(std::array{b.reshape(past, shape.with(axis, positions)), current}, axis);
}

}  // namespace dunnock
