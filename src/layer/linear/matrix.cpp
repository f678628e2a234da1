#include "layer/linear/matrix.h"

#include <cmath>
#include <cstring>

#include "core/convert.h"

namespace dunnock {
namespace {

// Keeps the scale of all-zero values finite. Their codes are zero under any finite scale.
constexpr float smallest_peak = 1e-30F;

template <typename Cell>
void transpose_cells(const Mat& matrix, Mat& result) {
    for (int y = 0; y < matrix.h; ++y) {
        for (int x = 0; x < matrix.w; ++x) result.row<Cell>(x)[y] = matrix.row<Cell>(y)[x];
    }
}

}  // namespace

Shape to_matrix(const Shape& shape, const char* name) {
    require(shape.c() == 1 && shape.d() == 1, "expected {} to be a matrix, but found {}", name, shape);
    return {shape.h(), shape.w()};
}

int rows_of_width(const Shape& shape, int width, const char* name) {
    require(shape.w() == width, "expected {} to have rows of {} values, but {} has rows of {}", name, width, shape,
            shape.w());
    return to_matrix(shape, name)[0];
}

Shape addend_shape(const Shape& addend, int rows, int columns, const char* name) {
    if (addend.rank() == 1 && addend.w() == rows && rows != columns) return {rows, 1};
    require((addend.h() == 1 || addend.h() == rows) && (addend.w() == 1 || addend.w() == columns),
            "expected {} to broadcast to [{},{}], but found {}", name, rows, columns, addend);
    return {addend.h(), addend.w()};
}

Mat matrix_at(const Mat& stack, std::int64_t index) {
    const Shape shape = Shape::of(stack);
    const auto cells = static_cast<int>(Shape{shape.h(), shape.w()}.count());
    return stack.range(static_cast<int>(index * cells), cells).reshape(shape.w(), shape.h());
}

Mat transposed(const Mat& matrix) {
    Mat result = allocate(Shape{matrix.w, matrix.h}.as(matrix.type));
    switch (matrix.elemsize) {
        case 1: transpose_cells<std::int8_t>(matrix, result); break;
        case 2: transpose_cells<std::uint16_t>(matrix, result); break;
        default: transpose_cells<float>(matrix, result);
    }
    return result;
}

void copy_into(const Mat& source, const Mat& target) {
    std::memcpy(target.data, source.data, source.total() * source.elemsize);
}

void add_broadcast(Mat& matrix, const Mat& addend, float factor) {
    for (int y = 0; y < matrix.h; ++y) {
        const float* terms = addend.row(addend.h > 1 ? y : 0);
        for (int x = 0; x < matrix.w; ++x) matrix.row(y)[x] += factor * terms[addend.w > 1 ? x : 0];
    }
}

double dot(const float* a, const float* b, int count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
    return sum;
}

float int8_scale(std::span<const float> values) {
    float peak = smallest_peak;
    for (const float value : values) peak = std::max(peak, std::abs(value));
    return 127 / peak;
}

ScaledMat quantize(const Mat& matrix, Grain grain) {
    if (grain == Grain::none) return {matrix, {}};
    const int parts = grain == Grain::row ? matrix.h : 1;
    const std::size_t length = matrix.total() / parts;
    ScaledMat result{allocate(Shape::of(matrix)), allocate({parts})};
    for (int part = 0; part < parts; ++part) {
        const std::span<const float> values = elements(matrix).subspan(part * length, length);
        const float scale = int8_scale(values);
        for (std::size_t i = 0; i < length; ++i) result.values[part * length + i] = to_int8(values[i] * scale);
        result.steps[part] = 1 / scale;
    }
    return result;
}

ScaledValue quantize(Builder& b, const Value& matrices, Grain grain) {
    if (grain == Grain::none) return {matrices, {}};
    const graph::AxisSet axes = (grain == Grain::row ? 0b10U : 0b11U) << (matrices.rank() - 2);
    const Value peak = b.map(b.reduce(matrices, graph::ReduceKind::max_abs, axes), {Op::max, smallest_peak});
    const Value scale = b.map(peak, {Op::rdiv, 127});
    return {b.map(Op::quantize, matrices, scale), b.map(scale, {Op::rdiv, 1})};
}

Mat multiply_transposed(const ScaledMat& left, const ScaledMat& right, const Option& opt) {
    const int rows = left.values.h, columns = right.values.h;
    Mat product = allocate({rows, columns});
#pragma omp parallel for collapse(2) num_threads(opt.num_threads)
    for (int m = 0; m < rows; ++m) {
        for (int n = 0; n < columns; ++n) {
            const auto sum = static_cast<float>(dot(left.values.row(m), right.values.row(n), left.values.w));
            product.row(m)[n] = sum * right.step(n) * left.step(m);
        }
    }
    return product;
}

Value multiply_transposed(Builder& b, const ScaledValue& left, const ScaledValue& right) {
    Value product = b.matmul(left.values, right.values.transpose());
    if (!right.steps.empty()) product = b.mul(product, right.steps.transpose());
    return left.steps.empty() ? product : b.mul(product, left.steps);
}

}  // namespace dunnock
