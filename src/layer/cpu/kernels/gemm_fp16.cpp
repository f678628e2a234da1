#include "layer/cpu/kernels/arm_tiles.h"
#include "layer/cpu/kernels/halves.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// clang's "x" constraint takes only whole vectors. The other lanes are left undefined.
DUNNOCK_INLINE auto as_operand(float pair) {
#ifdef __clang__
    return __builtin_shufflevector(vdupq_n_f32(pair), vdupq_n_f32(pair), 0, -1, -1, -1);
#else
    return pair;
#endif
}

// Armv8.2 multiplies float16 at twice float32's rate, but only into float16 sums. So those are kept short, and are
// added up in float32.
struct Float16Tile {
    using Input = std::uint16_t;
    static constexpr int rows = 8, steps_in_a_sum = 32;
    static constexpr Stages stages = Stages::floats;

    static const std::byte* weights(const Gemm& /*g*/, const std::byte* panel) { return panel; }

    DUNNOCK_INLINE static void multiply(const Gemm& g, const Input* const (&a)[rows], const std::byte* w,
                                        const Vec (&first)[panel_vectors], Vec (&totals)[rows][panel_vectors]) {
        DUNNOCK_UNROLL
        for (int i = 0; i < rows * panel_vectors; ++i)
            totals[i / panel_vectors][i % panel_vectors] = first[i % panel_vectors];
        for (const int *step = g.steps, *end = step + g.depth; step != end;) {
            asm volatile(""
                         :
                         : "r"(totals)
                         : "memory");  // the totals wait in memory, and leave the registers to the sums
            float16x8_t sums[rows][2] = {};
            const int* stop = step + least<Index>(steps_in_a_sum, end - step);
            do {
                const Index offset = *step;
                float16x8_t weight[4];
                DUNNOCK_UNROLL
                for (float16x8_t& each : weight) each = read<float16x8_t>(w), w += sizeof each;
                DUNNOCK_UNROLL
                for (int r = 0; r < rows; ++r) {
                    const auto pair = as_operand(read<float>(a[r] + offset));
                    DUNNOCK_UNROLL
                    for (int v = 0; v < 4; ++v) {
                        if (v < 2) asm("fmla %0.8h, %1.8h, %2.h[0]" : "+w"(sums[r][v % 2]) : "w"(weight[v]), "x"(pair));
                        if (v >= 2)
                            asm("fmla %0.8h, %1.8h, %2.h[1]" : "+w"(sums[r][v % 2]) : "w"(weight[v]), "x"(pair));
                    }
                }
            } while (++step != stop);
            DUNNOCK_UNROLL
            for (int i = 0; i < rows * 2; ++i) {
                Vec* total = &totals[i / 2][i % 2 * 2];
                total[0] = total[0] + vcvt_f32_f16(vget_low_f16(sums[i / 2][i % 2]));
                total[1] = total[1] + vcvt_high_f32_f16(sums[i / 2][i % 2]);
            }
        }
    }
};

DUNNOCK_INLINE Words rounded(Vec low, Vec high) {
    return vreinterpretq_u32_f16(vcvt_high_f16_f32(vcvt_f16_f32(low.v), high.v));
}

void narrow_weights(Weights /*kind*/, const std::byte* cells, Index steps, std::byte* halves) {
    for (Index i = 0; i < steps * panel_width; i += 2 * lanes)
        write(halves + 2 * i, rounded(read<Floats>(cells + 4 * i), read<Floats>(cells + 4 * (i + lanes))));
}

}  // namespace

void add_gemm_fp16(Kernels& kernels) {
    kernels.float16 = {DataType::float16, 2, gemm_by_panels<Float16Tile>, encode_halves<rounded>, narrow_weights};
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
