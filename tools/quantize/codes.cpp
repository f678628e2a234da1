#include "quantize/codes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace dunnock::tools {
namespace {

constexpr int kLargestBlock = 128;

// Rounds halves away from zero, in a form that vectorises.
int code_of(float value, float lowest, float highest) {
    const float clamped = std::min(std::max(value, lowest), highest);
    return static_cast<int>(clamped + std::copysign(0.49999997F, clamped));
}

// Two's complement has one more code below zero than above. The peak takes it, by a negative scale if need be.
// At 8 bits it gains little, and int8 kernels may not expect it.
float lowest_code(int bits) { return bits == 8 ? -127.0F : -static_cast<float>(1 << (bits - 1)); }

// Writes a block's codes and returns its scale.
float quantize_block(std::span<const float> x, int bits, int* codes) {
    const float peak = peak_of(x), lowest = lowest_code(bits), highest = static_cast<float>((1 << (bits - 1)) - 1);
    if (peak < kNegligible) {
        std::fill_n(codes, x.size(), 0);
        return 1;
    }
    int positive = 0;
#pragma omp simd reduction(| : positive)
    for (std::size_t i = 0; i < x.size(); ++i) positive |= static_cast<int>(x[i] == peak);
    const float unit = (positive != 0 ? 1.0F : -1.0F) / peak;

    // For given codes q, least squares make the scale q.q / x.q, and take (x.q)^2 / q.q off the error.
    float best_trial = 0, best_scale = 0, best_gain = -1;
    for (const float offset : {0.0F, -0.4F, 0.4F, -0.8F, 0.8F}) {
        const float trial = (lowest + offset) * unit;
        float xq = 0, qq = 0;
#pragma omp simd reduction(+ : xq, qq)
        for (std::size_t i = 0; i < x.size(); ++i) {
            const auto q = static_cast<float>(code_of(x[i] * trial, lowest, highest));
            xq += x[i] * q;
            qq += q * q;
        }
        if (const double gain = static_cast<double>(xq * unit) * (xq * unit) / qq; gain > best_gain) {
            best_gain = static_cast<float>(gain);
            best_trial = trial;
            best_scale = qq / xq;
        }
    }
#pragma omp simd
    for (std::size_t i = 0; i < x.size(); ++i) codes[i] = code_of(x[i] * best_trial, lowest, highest);
    return best_scale;
}

void pack(std::span<const int> codes, int bits, std::int8_t* bytes) {
    // Four codes fill whole bytes at every width.
    for (std::size_t first = 0; first < codes.size(); first += 4) {
        const int count = static_cast<int>(std::min<std::size_t>(4, codes.size() - first));
        std::uint32_t word = 0;
        for (int i = 0; i < count; ++i) word |= (codes[first + i] & ((1U << bits) - 1)) << (i * bits);
        for (int bit = 0; bit < count * bits; bit += 8) *bytes++ = static_cast<std::int8_t>(word >> bit);
    }
}

}  // namespace

float peak_of(std::span<const float> values) {
    using Lanes = float __attribute__((vector_size(16)));
    // `faults` stays 0 unless it meets an infinity or a NaN, which a maximum might pass over.
    Lanes most{}, faults{};
    const auto larger = [](Lanes a, Lanes b) { return a > b ? a : b; };
    for (; values.size() >= 8; values = values.subspan(8)) {
        Lanes x, y;
        std::memcpy(&x, values.data(), sizeof x);
        std::memcpy(&y, &values[4], sizeof y);
        most = larger(most, larger(larger(x, -x), larger(y, -y)));
        faults += x * 0 + y * 0;
    }
    float peak = 0;
    for (int lane = 0; lane < 4; ++lane) peak = std::max(peak, most[lane]) + faults[lane];
    for (const float value : values) peak = std::max(peak, std::abs(value)) + value * 0;
    return peak;
}

std::vector<std::int8_t> int8_codes(std::span<const float> values, std::span<const float> scales) {
    std::vector<std::int8_t> codes(values.size());
    const std::size_t run = values.size() / scales.size();
    for (std::size_t index = 0; index < scales.size(); ++index) {
        const float* x = &values[index * run];
        std::int8_t* out = &codes[index * run];
        const float scale = scales[index];
#pragma omp simd
        for (std::size_t i = 0; i < run; ++i) out[i] = static_cast<std::int8_t>(code_of(x[i] * scale, -127, 127));
    }
    return codes;
}

Blocks block_codes(std::span<const float> values, int rows, int bits, int block) {
    const std::size_t width = values.size() / rows, row_bytes = (width * bits + 7) / 8;
    const std::size_t row_blocks = (width + block - 1) / block;
    Blocks result{std::vector<std::int8_t>(rows * row_bytes), std::vector<float>(rows * row_blocks)};
#pragma omp parallel for schedule(dynamic, 16)
    for (int row = 0; row < rows; ++row) {
        std::array<int, kLargestBlock> codes{};
        for (std::size_t first = 0; first < width; first += block) {
            const auto x = values.subspan(row * width + first, std::min<std::size_t>(block, width - first));
            result.scales[row * row_blocks + first / block] = quantize_block(x, bits, codes.data());
            pack({codes.data(), x.size()}, bits, &result.bytes[row * row_bytes + first * bits / 8]);
        }
    }
    return result;
}

}  // namespace dunnock::tools
