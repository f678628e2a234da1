#include "layer/cpu/kernels/arm_tiles.h"

namespace dunnock::cpu::neon_dot {
void gemm_int8(const Gemm& g);
}

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

struct Int8Matrices {
    using Input = std::int8_t;
    using Sum = Ints;
    static constexpr Stages stages = Stages::codes;

    DUNNOCK_INLINE static Sum add_matrix_product(Sum sums, Words rows, Words columns) {
        asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(rows), "w"(columns));
        return sums;
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Vec /*first*/) { return to_floats(sum); }
};

}  // namespace

void add_gemm_int8(Kernels& kernels) {
    kernels.gemm_int8 = [](const Gemm& g) {
        g.dense_steps % 2 == 0 && g.spare_panel != nullptr ? gemm_by_panels<MatrixTile<Int8Matrices>>(g)
                                                           : neon_dot::gemm_int8(g);
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
