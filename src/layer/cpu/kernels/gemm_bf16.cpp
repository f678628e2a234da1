#include "layer/cpu/kernels/gemm.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// Each lane gains the products of two bfloat16 inputs and its two weights, summed in float32.
struct Bfloat16Format {
    using Input = std::uint16_t;
    using Sum = Vec;
    using Weight = Words;
    static constexpr int step_bytes = panel_width * 4, span = 1, partials = 1, spare_registers = 1;
    static constexpr bool quantizes = false;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool /*whole*/) {
        return first_sum(g.epilogue, column, Part(g.columns - column));
    }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    DUNNOCK_INLINE static Words factor(const Input* from) { return Words{} + read<std::uint32_t>(from); }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
        return _mm512_dpbf16_ps(sum.v, reinterpret_cast<__m512bh>(factor), reinterpret_cast<__m512bh>(weight));
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return sum; }
};

DUNNOCK_INLINE __m512i rounded(Vec low, Vec high) {
    return reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high.v, low.v));
}

void encode(Block<const float> in, Block<std::uint16_t> out, int rows, int columns) {
    for (Index row = 0; row < rows; ++row) {
        const float* from = in.data + row * in.pitch;
        std::uint16_t* to = out.data + row * out.pitch;
        Index i = 0;
        for (; i + 2 * lanes <= columns; i += 2 * lanes) write(to + i, rounded(load(from + i), load(from + i + lanes)));
        if (i == columns) continue;
        const Part low(columns - i), high(columns - i - lanes);
        _mm512_mask_storeu_epi16(to + i, low.mask | std::uint32_t{high.mask} << lanes,
                                 rounded(load(from + i, low), load(from + i + low.count, high)));
    }
}

void pair_weights(Weights kind, const std::byte* cells, Index steps, std::byte* pairs) {
    const auto step = [&](Index i) {
        return kind == Weights::float16 ? load_float16(cells + i * lanes * 2) : read<Floats>(cells + i * lanes * 4);
    };
    for (Index i = 0; i < steps; i += 2) {
        const Vec even = step(i), odd = step(i + 1);
        write(pairs + i * lanes * 2, rounded(shuffle<zip_lane<0>>(even, odd), shuffle<zip_lane<1>>(even, odd)));
    }
}

}  // namespace

void add_gemm_bf16(Kernels& kernels) {
    kernels.gemm_bf16 = [](const Gemm& g) { gemm<Bfloat16Format>(g, g.columns); };
    kernels.encode_bf16 = encode;
    kernels.pair_weights = pair_weights;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
