#pragma once

// Everything that the kernels ask of the hardware, one instruction to a function. tests/cuda/emulator/hardware.h
// defines the same names for the host, so keep logic out of this file: no test without a GPU reaches it.

#define FN __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define KEEP_LOOP _Pragma("unroll 1")
#define KERNEL(name, threads, least_blocks)                                                              \
    extern "C" __global__ void __launch_bounds__(threads, DUNNOCK_ARCHITECTURE >= 80 ? least_blocks : 1) \
        name(const __grid_constant__ Parameters parameters)

#ifdef __CUDA_ARCH__
#define DUNNOCK_ARCHITECTURE (__CUDA_ARCH__ / 10)
#else
#define DUNNOCK_ARCHITECTURE 0
#endif

#include "layer/cuda/kernels/vectors.cuh"

namespace dunnock::cuda {

FN constexpr int architecture() { return DUNNOCK_ARCHITECTURE; }
FN int group() { return static_cast<int>(blockIdx.x); }
FN int thread() { return static_cast<int>(threadIdx.x); }
FN void barrier() { __syncthreads(); }
FN float shuffle_xor(float x, int mask) { return __shfl_xor_sync(~0U, x, mask); }

template <typename T>
FN T* shared_memory() {
    extern __shared__ __align__(128) char memory[];
    return reinterpret_cast<T*>(memory);
}

// A kernel may start while the one before it runs. It calls this before it touches the working buffer, and the next
// may then start in turn.
FN void wait_for_earlier_launches() {
#if DUNNOCK_ARCHITECTURE >= 90
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

FN uint multiply_high(uint a, uint b) { return __umulhi(a, b); }
FN uint floatBitsToUint(float x) { return __float_as_uint(x); }
FN float uintBitsToFloat(uint bits) { return __uint_as_float(bits); }

FN float from_half(uint bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(static_cast<unsigned short>(bits)));
    return x;
}

FN uint to_half(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

// Global memory.

// nvcc 13.0 never finishes if this uses __cvta_global_to_generic.
template <typename T>
FN T* element(Address base, int index) {
    T* pointer = reinterpret_cast<T*>(base) + index;
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// Past the first-level cache, for what another group has written in this launch.
FN uvec4 load_fresh(Address base, int index) {
    const uint4 words = __ldcg(element<uint4>(base, index));
    return {words.x, words.y, words.z, words.w};
}

FN void fence() { __threadfence(); }
// Gives the old count. After `last` it starts again from 0.
FN uint count_up(Address base, int index, uint last) { return atomicInc(element<uint>(base, index), last); }

// Copies to shared memory, from sm_80 on.

FN uint shared_address(const void* pointer) { return static_cast<uint>(__cvta_generic_to_shared(pointer)); }

// The first `bytes` of a chunk, followed by zeros.
FN void copy_async(uvec4* target, Address base, int chunk, int bytes) {
#if DUNNOCK_ARCHITECTURE >= 80
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)),
                 "l"(base + 16LL * chunk), "r"(bytes)
                 : "memory");
#endif
}

FN void commit_copies() {
#if DUNNOCK_ARCHITECTURE >= 80
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Until no more than the latest `pending` of this thread's commits are in flight.
template <int pending>
FN void wait_for_copies() {
#if DUNNOCK_ARCHITECTURE >= 80
    asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

// Tensor cores. Every lane of a warp must take part.

// Four 8 x 8 matrices of 16-bit elements. Lane i points to row i % 8 of matrix i / 8.
FN uvec4 load_matrices(const uvec4* row) {
    uvec4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
    return m;
}

FN uvec4 load_matrices_transposed(const uvec4* row) {
    uvec4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
    return m;
}

FN void mma_16x8x8_f16(vec4& c, uint a0, uint a1, uint b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a0), "r"(a1), "r"(b));
}

FN void mma_8x8x16_s8(int& c0, int& c1, uint a, uint b) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(c0), "+r"(c1)
                 : "r"(a), "r"(b));
}

#if DUNNOCK_ARCHITECTURE >= 80
#define DUNNOCK_MMA(kind, sum)                                                                               \
    asm volatile("mma.sync.aligned." kind " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                                                \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#else
#define DUNNOCK_MMA(kind, sum)
#endif
FN void mma_16x8x16_f16(vec4& c, uvec4 a, uint b0, uint b1) { DUNNOCK_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f"); }
FN void mma_16x8x16_bf16(vec4& c, uvec4 a, uint b0, uint b1) {
    DUNNOCK_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
}
FN void mma_16x8x32_s8(ivec4& c, uvec4 a, uint b0, uint b1) { DUNNOCK_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r"); }
#undef DUNNOCK_MMA

}  // namespace dunnock::cuda
