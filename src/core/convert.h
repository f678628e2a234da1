#pragma once

#include <cstddef>
#include <cstdint>

#include "dunnock/mat.h"

// Conversions between element types. The narrowing ones round to nearest, ties to even.
namespace dunnock {

float from_float16(std::uint16_t bits);
std::uint16_t to_float16(float value);
float from_bfloat16(std::uint16_t bits);
std::uint16_t to_bfloat16(float value);
// As std::round, which in MinGW takes the float just below one half up to 1.
float round_away(float value);
// The format's Q: rounds halves away from zero and clamps to -127..127. NaN gives 0.
std::int8_t to_int8(float value);

float load_element(const void* data, DataType type, std::ptrdiff_t index);
// Integer types receive the value truncated and clamped to their range.
void store_element(void* data, DataType type, std::ptrdiff_t index, float value);

// The values of `mat` as `type`; `mat` itself when it has that type.
Mat converted(const Mat& mat, DataType type = DataType::float32);

}  // namespace dunnock
