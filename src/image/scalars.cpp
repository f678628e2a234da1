#include <algorithm>
#include <bit>
#include <cmath>

#include "core/convert.h"
#include "dunnock/image.h"

namespace dunnock {

unsigned short float32_to_float16(float value) { return to_float16(value); }

float float16_to_float32(unsigned short value) { return from_float16(value); }

unsigned short float32_to_bfloat16(float value) { return std::bit_cast<std::uint32_t>(value) >> 16; }

float bfloat16_to_float32(unsigned short value) { return from_bfloat16(value); }

// e4m3 has no infinity, and one NaN of each sign. Otherwise it is the top of a float16 that is 256 times smaller.
unsigned char float16_to_float8(unsigned short value) {
    const int sign = value >> 8 & 0x80;
    const float magnitude = std::abs(from_float16(value));
    if (std::isnan(magnitude)) return sign | 0x7f;
    if (magnitude < 0x1p-6F) return sign | static_cast<int>(std::nearbyint(magnitude * 0x1p9F));
    const int bits = (value & 0x7fff) - (8 << 10);
    return sign | std::min((bits + 0x3f + (bits >> 7 & 1)) >> 7, 0x7e);
}

unsigned short float8_to_float16(unsigned char value) {
    const int sign = (value & 0x80) << 8, magnitude = value & 0x7f;
    return sign | (magnitude == 0x7f ? 0x7e00 : to_float16(from_float16(magnitude << 7) * 256));
}

unsigned char float16_to_bfloat8(unsigned short value) { return value >> 8; }

unsigned short bfloat8_to_float16(unsigned char value) { return value << 8; }

}  // namespace dunnock
