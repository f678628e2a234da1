#pragma once

#include "layer/cpu/kernels/simd_math.h"

namespace dunnock::cpu::DUNNOCK_TIER {

// What a column's sums start from. Without a scale that is the bias, which then costs nothing.
template <typename Lanes>
DUNNOCK_INLINE Vec first_sum(const Epilogue& e, Index column, Lanes part) {
    return e.bias != nullptr && e.scale == nullptr ? load(e.bias + column, part) : 0.0F;
}

// Finishes and stores a tile of sums that began as `first_sum`. Its corner is at (line, row, column).
// Its first `rows` rows exist, and `last` is the part of each row's last vector that
// does. Each stage is decided once for the tile, so the sums stay in registers.
template <bool MayQuantize, int Rows, int Vectors, typename Lanes>
DUNNOCK_INLINE void finish(Vec (&sums)[Rows][Vectors], const Epilogue& e, Index line, Index row, Index column,
                           Lanes last, int rows = Rows) {
    const auto load_vector = [&](const float* from, int v) DUNNOCK_INLINE_LAMBDA {
        return v + 1 < Vectors ? load(from + v * lanes) : load(from + v * lanes, last);
    };
    const auto for_each_sum = [&](auto visit) DUNNOCK_INLINE_LAMBDA {
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) sums[r][v] = visit(sums[r][v], v);
        }
    };
    // Of the rows that exist, each with its memory.
    const auto for_each_in_memory = [&](auto* first, Index pitch, auto visit) DUNNOCK_INLINE_LAMBDA {
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            if (r >= rows) break;
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) visit(sums[r][v], first + r * pitch, v);
        }
    };

    if (e.scale != nullptr) {
        Vec scale[Vectors], bias[Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            scale[v] = load_vector(e.scale + column, v);
            bias[v] = e.bias != nullptr ? load_vector(e.bias + column, v) : 0.0F;
        }
        for_each_sum([&](Vec sum, int v) DUNNOCK_INLINE_LAMBDA { return sum * scale[v] + bias[v]; });
    }
    if (e.residual != nullptr) {
        for_each_in_memory(e.residual + line * e.residual_line_pitch + row * e.residual_pitch + column,
                           e.residual_pitch, [&](Vec& sum, const float* residual, int v) DUNNOCK_INLINE_LAMBDA {
                               sum = sum + load_vector(residual, v);
                           });
    }
    if (e.leaks) {
        Vec slope[Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) slope[v] = e.slopes != nullptr ? load_vector(e.slopes + column, v) : e.slope;
        for_each_sum([&](Vec sum, int v) DUNNOCK_INLINE_LAMBDA { return select(sum < 0.0F, sum * slope[v], sum); });
    }
    const Index first = line * e.out_line_pitch + row * e.out_pitch + column;
    if (MayQuantize && e.quantizes) {
        const Vec scale = e.code_scale, low = e.low, high = e.high;
        return for_each_in_memory(static_cast<std::int8_t*>(e.out) + first, e.out_pitch,
                                  [&](Vec sum, std::int8_t* out, int v) DUNNOCK_INLINE_LAMBDA {
                                      const Ints codes = codes_of(sum * scale, low, high);
                                      store_codes(out + v * lanes, codes, Part(v + 1 < Vectors ? lanes : last.count));
                                  });
    }
    if (e.has_low) {
        const Vec low = e.low;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return max(sum, low); });
    }
    if (e.has_high) {
        const Vec high = e.high;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return min(sum, high); });
    }
    for_each_in_memory(static_cast<float*>(e.out) + first, e.out_pitch,
                       [&](Vec sum, float* out, int v) DUNNOCK_INLINE_LAMBDA {
                           v + 1 < Vectors ? store(out + v * lanes, sum) : store(out + v * lanes, sum, last);
                       });
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
