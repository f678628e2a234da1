#pragma once

#include "layer/cpu/kernels/simd_math.h"

namespace dunnock::cpu::DUNNOCK_TIER {

// Finishes and stores a tile of sums whose corner is at (row, column). Its first `rows` rows exist, and `last` is the
// part of each row's last vector that does. Each stage is decided once for the tile, so the sums stay in registers.
template <int Rows, int Vectors, bool MayQuantize>
DUNNOCK_INLINE void finish(Vec (&sums)[Rows][Vectors], const Epilogue& e, Index row, Index column, Part last,
                           int rows = Rows) {
    const auto load_vector = [&](const float* from, int v) __attribute__((always_inline)) {
        return v + 1 < Vectors ? load(from + v * lanes) : load(from + v * lanes, last);
    };
    const auto for_each_sum = [&](auto visit) __attribute__((always_inline)) {
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) visit(sums[r][v], r, v);
        }
    };
#define DUNNOCK_FOR_EACH_SUM(body) \
    for_each_sum([&](Vec & sum, [[maybe_unused]] Index r, [[maybe_unused]] int v) __attribute__((always_inline)) body)

    DUNNOCK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
        const Vec scale = e.scale != nullptr ? load_vector(e.scale + column, v) : 1.0F;
        const Vec bias = e.bias != nullptr ? load_vector(e.bias + column, v) : 0.0F;
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) sums[r][v] = sums[r][v] * scale + bias;
    }
    if (e.residual != nullptr) {
        const Index pitch = e.residual_pitch;
        const float* residual = e.residual + row * pitch + column;
        DUNNOCK_FOR_EACH_SUM({
            if (r < rows) sum = sum + load_vector(residual + r * pitch, v);
        });
    }
    if (e.activation == Epilogue::Activation::clip) {
        const Vec low = e.low, high = e.high;
        DUNNOCK_FOR_EACH_SUM({ sum = min(max(sum, low), high); });
    } else if (e.activation == Epilogue::Activation::leaky) {
        const Vec slope = e.low;
        DUNNOCK_FOR_EACH_SUM({ sum = select(sum < 0.0F, sum * slope, sum); });
    }
    const Index pitch = e.out_pitch;
    if (MayQuantize && e.quantizes) {
        std::int8_t* out = static_cast<std::int8_t*>(e.out) + row * pitch + column;
        const Vec scale = e.code_scale;
        DUNNOCK_FOR_EACH_SUM({
            if (r < rows)
                store_codes(out + r * pitch + v * lanes, codes_of(sum * scale), v + 1 < Vectors ? Part(lanes) : last);
        });
        return;
    }
    float* out = static_cast<float*>(e.out) + row * pitch + column;
    DUNNOCK_FOR_EACH_SUM({
        if (r >= rows) return;
        v + 1 < Vectors ? store(out + r * pitch + v * lanes, sum) : store(out + r * pitch + v * lanes, sum, last);
    });
#undef DUNNOCK_FOR_EACH_SUM
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
