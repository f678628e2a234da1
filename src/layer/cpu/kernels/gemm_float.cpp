#include "layer/cpu/kernels/gemm.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// float16 weights are widened as they are loaded, which halves their memory and traffic and changes no result.
template <bool Half>
struct FloatFormat {
    using Input = float;
    using Sum = Vec;
    using Weight = Vec;
    static constexpr int step_bytes = panel_width * (Half ? 2 : 4), span = 1, partials = 1;
    static constexpr int spare_registers = lanes == 4 ? 2 : 1;
    static constexpr Stages stages = Stages::floats;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool whole) {
        return whole ? first_sum(g.epilogue, column, Whole{}) : first_sum(g.epilogue, column, Part(g.columns - column));
    }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) {
        return Half ? load_float16(from) : read<Floats>(from);
    }
#if defined(__ARM_NEON)  // which multiplies by a lane, where a broadcast would take a slot from the arithmetic
    DUNNOCK_INLINE static float factor(const float* from) { return *from; }
    DUNNOCK_INLINE static Sum add_product(Sum sum, float factor, Weight weight) {
#if defined(__aarch64__)
        asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum.v) : "w"(weight.v), "w"(factor));
        return sum;
#else
        return vmlaq_n_f32(sum.v, weight.v, factor);
#endif
    }
#else
    DUNNOCK_INLINE static Vec factor(const float* from) { return *from; }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Vec factor, Weight weight) { return sum + factor * weight; }
#endif
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return sum; }
};

// For the last few columns, which would leave a wide vector half empty: it holds 8 columns of two steps instead.
template <bool Half>
struct PairedFormat : FloatFormat<Half> {
    using Plain = FloatFormat<Half>;
    static constexpr int span = 2, partials = 2, spare_registers = 3;

    DUNNOCK_INLINE static Vec start(const Gemm& g, int column, bool /*whole*/) {
        return shuffle<zip_lane<0>>(Plain::start(g, column, false), 0.0F);
    }
    DUNNOCK_INLINE static Vec weight(const std::byte* from, int vector) {
        const Vec even = Plain::weight(from, 0), odd = Plain::weight(from + Plain::step_bytes, 0);
        return vector % 2 == 0 ? shuffle<zip_lane<0>>(even, odd) : shuffle<zip_lane<1>>(even, odd);
    }
    DUNNOCK_INLINE static Vec factor(const float* from) {
        using Pairs = std::uint64_t __attribute__((vector_size(sizeof(Floats))));
        return reinterpret_cast<Floats>(Pairs{} + read<std::uint64_t>(from));
    }
    DUNNOCK_INLINE static Vec result(Vec sum, Vec next) {
        return shuffle<unzip_lane<0>>(sum, next) + shuffle<unzip_lane<1>>(sum, next);
    }
};

template <bool Half>
void gemm_of(const Gemm& g) {
    int end = g.columns;
    if constexpr (lanes == panel_width) {
        const int halves = (g.columns + 7) / 8;
        // Wider products lose too little to a half-empty vector, and one whole vector alone is bound by its loads.
        if (g.dense_steps % 2 == 0 && g.depth >= 8 && g.row_count >= 4 &&
            (halves <= 3 || halves == 7 || halves == 9 || halves == 11)) {
            const int paired = least(halves, 3);
            end = (halves - paired) * 8;
            gemm_strip<PairedFormat<Half>, 3>(g, end, paired);
        }
    }
    gemm<FloatFormat<Half>>(g, 0, end);
}

// Widening in software is bulky, so it gets no taller tiles.
struct OneRowFormat : FloatFormat<true> {
    [[maybe_unused]] static constexpr int spare_registers = registers;
};

// With four lanes, widening takes slots from the arithmetic, so it is done once for all the rows.
void gemm_widened(const Gemm& g) {
    Gemm widened = g;
    widened.weights = g.spare_panel, widened.panel_bytes = 0, widened.next_weights = nullptr;
    for (int column = 0; column < g.columns; column += panel_width) {
        const std::byte* panel = g.weights + column / panel_width * g.panel_bytes;
        for (Index i = 0, count = Index{g.depth} * panel_width; i < count; i += panel_width) {
            DUNNOCK_UNROLL
            for (int lane = 0; lane < panel_width; lane += lanes)
                write(g.spare_panel + 4 * (i + lane), load_float16(panel + 2 * (i + lane)).v);
        }
        gemm<FloatFormat<false>>(widened, column, least(g.columns, column + panel_width));
    }
}

void gemm_float(const Gemm& g) {
    if (g.kind != Weights::float16) return gemm_of<false>(g);
    if constexpr (widens_float16) {
        lanes > 4 || g.row_count < many_rows || g.spare_panel == nullptr ? gemm_of<true>(g) : gemm_widened(g);
    } else {
        g.spare_panel == nullptr ? gemm<OneRowFormat>(g, 0, g.columns) : gemm_widened(g);
    }
}

}  // namespace

void add_gemm(Kernels& kernels) {
    kernels.lanes = lanes;
    kernels.gemm = gemm_float;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
