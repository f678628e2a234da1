#pragma once

#include "layer/cpu/kernels/simd.h"

namespace dunnock::cpu::DUNNOCK_TIER {

// HalfProducts::encode. `Round` packs two vectors of floats into one of 16-bit values.
template <Words (*Round)(Vec, Vec)>
void encode_halves(Block<const float> in, Block<std::uint16_t> out, int rows, int columns) {
    for (Index row = 0; row < rows; ++row) {
        const float* from = in.data + row * in.pitch;
        std::uint16_t* to = out.data + row * out.pitch;
        Index i = 0;
        for (; i + 2 * lanes <= columns; i += 2 * lanes) write(to + i, Round(load(from + i), load(from + i + lanes)));
        if (i == columns) continue;
        const Part low(columns - i), high(columns - i - lanes);
        const Words rest = Round(load(from + i, low), load(from + i + low.count, high));
#if defined(__AVX512F__)
        _mm512_mask_storeu_epi16(to + i, low.mask | std::uint32_t{high.mask} << lanes, reinterpret_cast<__m512i>(rest));
#else
        std::memcpy(to + i, &rest, (columns - i) * sizeof(*to));
#endif
    }
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
