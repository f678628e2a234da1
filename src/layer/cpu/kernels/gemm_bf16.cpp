#include "layer/cpu/kernels/gemm.h"
#include "layer/cpu/kernels/halves.h"
#include "layer/cpu/kernels/winograd.h"
#if defined(__aarch64__)
#include "layer/cpu/kernels/arm_tiles.h"
#endif

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

#if defined(__aarch64__)
struct Bfloat16Matrices {
    using Input = std::uint16_t;
    using Sum = Floats;
    static constexpr Stages stages = Stages::floats;

    DUNNOCK_INLINE static Sum add_matrix_product(Sum sums, Words rows, Words columns) {
        asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(rows), "w"(columns));
        return sums;
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Vec first) { return first + sum; }
};

constexpr int input_multiple = 4;
void gemm_bf16(const Gemm& g) { gemm_by_panels<MatrixTile<Bfloat16Matrices>>(g); }

DUNNOCK_INLINE Words rounded(Vec low, Vec high) {
    Words both;
    asm("bfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s" : "=&w"(both) : "w"(low.v), "w"(high.v));
    return both;
}
#else
// Each lane gains the products of two bfloat16 inputs and its two weights, summed in float32.
struct Bfloat16Format {
    using Input = std::uint16_t;
    using Sum = Vec;
    using Weight = Words;
    static constexpr int step_bytes = panel_width * 4, span = 1, partials = 1, spare_registers = 1;
    static constexpr Stages stages = Stages::floats;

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

constexpr int input_multiple = 2;
void gemm_bf16(const Gemm& g) { gemm<Bfloat16Format>(g, 0, g.columns); }

DUNNOCK_INLINE Words rounded(Vec low, Vec high) { return reinterpret_cast<Words>(_mm512_cvtne2ps_pbh(high.v, low.v)); }

void winograd_input(const WinogradTile& tile, const void* pixels, void* cells) {
    input_tile<4, true>(
        tile, static_cast<const float*>(pixels), static_cast<std::uint16_t*>(cells),
        [](const float* from, Part part) DUNNOCK_INLINE_LAMBDA { return load(from, part); },
        [](std::uint16_t* to, Vec x) DUNNOCK_INLINE_LAMBDA { store_bfloat16(to, x, Whole{}); });
}
#endif

void pair_weights(Weights kind, const std::byte* cells, Index steps, std::byte* pairs) {
    const auto vector_at = [&](Index i) {
        return kind == Weights::float16 ? load_float16(cells + i * 2) : read<Floats>(cells + i * 4);
    };
    for (Index i = 0; i < steps * panel_width; i += 2 * panel_width) {
        for (Index lane = 0; lane < panel_width; lane += lanes, pairs += sizeof(Words)) {
            const Vec even = vector_at(i + lane), odd = vector_at(i + panel_width + lane);
            write(pairs, rounded(shuffle<zip_lane<0>>(even, odd), shuffle<zip_lane<1>>(even, odd)));
        }
    }
}

}  // namespace

void add_gemm_bf16(Kernels& kernels) {
    kernels.bfloat16 = {DataType::bfloat16, input_multiple, gemm_bf16, encode_halves<rounded>, pair_weights};
#if !defined(__aarch64__)
    kernels.bfloat16.winograd_input = winograd_input;
    kernels.bfloat16.is_stored = true;
#endif
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
