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
    static constexpr bool quantizes = false;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool whole) {
        return whole ? first_sum(g.epilogue, column, Whole{}) : first_sum(g.epilogue, column, Part(g.columns - column));
    }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) {
        return Half ? load_float16(from) : read<Floats>(from);
    }
    DUNNOCK_INLINE static Vec factor(const float* from) { return *from; }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Vec factor, Weight weight) { return sum + factor * weight; }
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
        if (g.paired_steps && g.depth >= 8 && g.row_count >= 4 &&
            (halves <= 3 || halves == 7 || halves == 9 || halves == 11)) {
            const int paired = least(halves, 3);
            end = (halves - paired) * 8;
            gemm_strip<PairedFormat<Half>, 3>(g, end, paired);
        }
    }
    gemm<FloatFormat<Half>>(g, end);
}

void gemm_float(const Gemm& g) { g.kind == Weights::float16 ? gemm_of<true>(g) : gemm_of<false>(g); }

}  // namespace

void add_gemm(Kernels& kernels) {
    kernels.lanes = lanes;
    kernels.gemm = gemm_float;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
