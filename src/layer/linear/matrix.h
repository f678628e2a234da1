#pragma once

#include "layer/operator.h"

// Matrix products, in float and in the dynamic int8 scheme, as plain definitions and as lowerings.
namespace dunnock {

// A blob whose axes above the last two have one element, as [rows, columns].
Shape to_matrix(const Shape& shape, const char* name);
// Requires rows of `width` values, and returns how many there are.
int rows_of_width(const Shape& shape, int width, const char* name);
// How the last two axes of a term that is added to [rows, columns] stretch over it. A vector is a row where it can be.
Shape addend_shape(const Shape& addend, int rows, int columns, const char* name);

// Matrix `index` of the last two axes, sharing the data.
Mat matrix_at(const Mat& stack, std::int64_t index);
// For any type.
Mat transposed(const Mat& matrix);
// Copies the elements to the start of the memory that `target` sees, which has the same type.
void copy_into(const Mat& source, const Mat& target);
// `addend` is [rows or 1, columns or 1].
void add_broadcast(Mat& matrix, const Mat& addend, float factor = 1);
// In double, which is exact for int8 codes.
double dot(const float* a, const float* b, int count);

// Which values share a scale that is measured at run time; with `none` they stay as they are.
enum class Grain { none, row, whole };

// Stands for values * steps, with a step for each row or one for all; without steps, for the values themselves.
struct ScaledMat {
    Mat values, steps;

    float step(int row) const { return steps.empty() ? 1 : steps[steps.w > 1 ? row : 0]; }
};
struct ScaledValue {
    Value values, steps;
};

// The factor that takes the largest magnitude to 127.
float int8_scale(std::span<const float> values);
// The results hold int8 codes as float32. A Value may be a stack of matrices.
ScaledMat quantize(const Mat& matrix, Grain grain);
ScaledValue quantize(Builder& b, const Value& matrices, Grain grain);

// [M,K] by the transpose of [N,K].
Mat multiply_transposed(const ScaledMat& left, const ScaledMat& right, const Option& opt);
Value multiply_transposed(Builder& b, const ScaledValue& left, const ScaledValue& right);

}  // namespace dunnock
