#include "layer/cpu/kernels/gemm.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// float16 weights are widened as they are loaded, which halves their memory and traffic and changes no result.
template <bool Half>
struct FloatFormat {
    using Input = float;
    using Sum = Vec;
    using Weight = Vec;
    static constexpr int step_bytes = panel_width * (Half ? 2 : 4);
    static constexpr int registers_per_weight = 1, spare_registers = lanes == 4 ? 2 : 1;
    static constexpr bool quantizes = false;

    DUNNOCK_INLINE static Sum start(const Gemm& /*gemm*/, int /*column*/) { return 0.0F; }
    DUNNOCK_INLINE static Weight weight(const std::byte* from) {
        return Half ? load_float16(from) : read<Floats>(from);
    }
    DUNNOCK_INLINE static Vec factor(const float* from) { return *from; }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Vec factor, Weight weight) { return sum + factor * weight; }
    DUNNOCK_INLINE static Vec to_float(Sum sum) { return sum; }
};

void gemm_float(const Gemm& g) {
    g.kind == Weights::float16 ? gemm<FloatFormat<true>>(g) : gemm<FloatFormat<false>>(g);
}

void expand_blocks(const std::byte* codes, const float* scales, int bits, int block, int depth, float* panel) {
    for (int lane = 0; lane < panel_width; lane += lanes) {
        for (Index k = 0; k < depth; ++k) {
            const std::byte* word = codes + (k * bits / 32 * panel_width + lane) * 4;
            const int shift = static_cast<int>(k * bits % 32);
            Words stream = read<Words>(word) >> shift;
            if (shift + bits > 32) stream |= read<Words>(word + panel_width * sizeof(float)) << (32 - shift);
            const Ints code = reinterpret_cast<Ints>(stream << (32 - bits)) >> (32 - bits);
            const Index scale = k >> __builtin_ctz(block);
            store(panel + k * panel_width + lane, to_floats(code) * load(scales + scale * panel_width + lane));
        }
    }
}

}  // namespace

void add_gemm(Kernels& kernels) {
    kernels.lanes = lanes;
    kernels.gemm = gemm_float;
    kernels.expand_blocks = expand_blocks;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
