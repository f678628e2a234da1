#pragma once

#include "layer/cuda/kernels/attention.cuh"
#include "layer/cuda/kernels/gemm.cuh"

namespace dunnock::cuda {

#define DUNNOCK_KERNEL(name, function, every_op, shared) \
    KERNEL(kernel_##name, group_threads, 1) {            \
        allow_later_launches();                          \
        Thread<1, every_op>(parameters).function();      \
    }
#include "layer/gpu/kernels/kernels.def"
#undef DUNNOCK_KERNEL

#define DUNNOCK_GEMM(index)                                                                      \
    KERNEL(kernel_gemm_##index, tile_shapes[index].threads(), tile_shapes[index].least_blocks) { \
        allow_later_launches();                                                                  \
        run_gemm<index>(parameters);                                                             \
    }
DUNNOCK_GEMM(0)
DUNNOCK_GEMM(1)
DUNNOCK_GEMM(2)
DUNNOCK_GEMM(3)
DUNNOCK_GEMM(4)
DUNNOCK_GEMM(5)
#if DUNNOCK_HAS_WARPGROUPS
DUNNOCK_GEMM(6)
DUNNOCK_GEMM(7)
DUNNOCK_GEMM(8)
#endif
#undef DUNNOCK_GEMM

KERNEL(kernel_matrix_attention, group_threads, 1) {
    allow_later_launches();
    MatrixAttention(parameters).run();
}

}  // namespace dunnock::cuda
