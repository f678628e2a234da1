#include "layer/cpu/kernels/simd.h"

namespace dunnock::cpu::DUNNOCK_TIER {

void add_all(Kernels& kernels) {
    add_gemm(kernels);
    add_gemm_int8(kernels);
    add_gemm_column(kernels);
    add_gemv(kernels);
    add_blocks(kernels);
    add_depthwise(kernels);
    add_planar_conv(kernels);
    add_winograd(kernels);
    add_winograd_int8(kernels);
    add_map(kernels);
    add_copy(kernels);
    add_lines(kernels);
    add_sample(kernels);
    add_image(kernels);
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
