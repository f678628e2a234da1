#include "core/convert.h"

#include <bit>
#include <cmath>

#include "core/growing.h"

namespace dunnock {
namespace {

template <typename Integer>
Integer saturated(float value, double lowest, double highest) {
    return std::isnan(value) ? Integer{0} : static_cast<Integer>(std::clamp<double>(value, lowest, highest));
}

// Without branches, so that it vectorises.
inline float widened_half(std::uint16_t bits) {
    const std::int32_t magnitude = bits & 0x7fff;
    const std::int32_t is_special = (0x7bff - magnitude) >> 31;
    const auto normal = std::bit_cast<float>((magnitude << 13) + (112 << 23) + (is_special & (112 << 23)));
    // This is the smaller of the two exactly when the number is subnormal.
    const float subnormal = normal + normal - 0x1p-14F;
    return std::bit_cast<float>((bits & 0x8000) << 16 |
                                std::bit_cast<std::int32_t>(subnormal < normal ? subnormal : normal));
}

// Likewise.
inline std::uint16_t narrowed_half(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const std::int32_t magnitude = bits & INT32_MAX;
    const std::int32_t rounded = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const std::int32_t normal = (rounded < 0x7c00 ? rounded : 0x7c00) | (magnitude > 0x7f800000 ? 0x200 : 0);
    // The last place of one half is a subnormal's step, so the sum does the rounding.
    const std::int32_t subnormal = std::bit_cast<std::int32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126 << 23);
    const std::int32_t is_subnormal = (magnitude - (113 << 23)) >> 31;
    return (bits >> 16 & 0x8000) | (subnormal & is_subnormal) | (normal & ~is_subnormal);
}

}  // namespace

float from_float16(std::uint16_t bits) { return widened_half(bits); }

std::uint16_t to_float16(float value) { return narrowed_half(value); }

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16); }

std::uint16_t to_bfloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value)) return (bits >> 16) | 0x40;
    return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

float round_away(float value) { return std::trunc(value + std::copysign(0.49999997F, value)); }

std::int8_t to_int8(float value) { return saturated<std::int8_t>(round_away(value), -127, 127); }

float load_element(const void* data, DataType type, std::ptrdiff_t index) {
    switch (type) {
        case DataType::float32: return static_cast<const float*>(data)[index];
        case DataType::int32: return static_cast<float>(static_cast<const std::int32_t*>(data)[index]);
        case DataType::float16: return from_float16(static_cast<const std::uint16_t*>(data)[index]);
        case DataType::bfloat16: return from_bfloat16(static_cast<const std::uint16_t*>(data)[index]);
        case DataType::int8: return static_cast<const std::int8_t*>(data)[index];
    }
    return 0;
}

void store_element(void* data, DataType type, std::ptrdiff_t index, float value) {
    switch (type) {
        case DataType::float32: static_cast<float*>(data)[index] = value; break;
        case DataType::int32:
            static_cast<std::int32_t*>(data)[index] = saturated<std::int32_t>(value, INT32_MIN, INT32_MAX);
            break;
        case DataType::float16: static_cast<std::uint16_t*>(data)[index] = to_float16(value); break;
        case DataType::bfloat16: static_cast<std::uint16_t*>(data)[index] = to_bfloat16(value); break;
        case DataType::int8: static_cast<std::int8_t*>(data)[index] = saturated<std::int8_t>(value, -128, 127); break;
    }
}

Mat converted(const Mat& mat, DataType type) {
    if (mat.type == type || mat.empty()) return mat;
    if (has_gaps(mat)) return converted(without_gaps(mat), type);
    Mat result = allocate(Shape::of(mat).as(type));
    const auto count = static_cast<std::ptrdiff_t>(mat.total() * mat.n);
    float* floats = result;
    const auto widen = [&](const auto* cells, auto value_of) {
#pragma omp simd
        for (std::ptrdiff_t i = 0; i < count; ++i) floats[i] = value_of(cells[i]);
    };
    // Extraction widens whole outputs and the tools narrow whole models, so those cases have loops that vectorise.
    if (type == DataType::float32 && mat.type == DataType::int8) {
        widen(static_cast<const std::int8_t*>(mat.data), [](std::int8_t code) { return static_cast<float>(code); });
    } else if (type == DataType::float32 && mat.type == DataType::float16) {
        widen(static_cast<const std::uint16_t*>(mat.data), [](std::uint16_t bits) { return widened_half(bits); });
    } else if (type == DataType::float32 && mat.type == DataType::bfloat16) {
        widen(static_cast<const std::uint16_t*>(mat.data), [](std::uint16_t bits) { return from_bfloat16(bits); });
    } else if (type == DataType::float16 && mat.type == DataType::float32) {
        const float* values = mat;
        auto* halves = static_cast<std::uint16_t*>(result.data);
#pragma omp simd
        for (std::ptrdiff_t i = 0; i < count; ++i) halves[i] = narrowed_half(values[i]);
    } else {
        for (std::ptrdiff_t i = 0; i < count; ++i)
            store_element(result.data, type, i, load_element(mat.data, mat.type, i));
    }
    return result;
}

}  // namespace dunnock
