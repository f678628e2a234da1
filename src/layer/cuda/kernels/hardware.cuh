#pragma once

// Everything that the kernels ask of the hardware, one instruction to a function. tests/cuda/emulator/hardware.h
// defines the same names for the host, so keep logic out of this file: no test without a GPU reaches it.

#define FN __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("unroll 1")
#define KERNEL(name, threads, least_blocks)                                                              \
    extern "C" __global__ void __launch_bounds__(threads, DUNNOCK_ARCHITECTURE >= 80 ? least_blocks : 1) \
        name(const __grid_constant__ Parameters parameters)

#ifdef __CUDA_ARCH__
#define DUNNOCK_ARCHITECTURE (__CUDA_ARCH__ / 10)
#else
#define DUNNOCK_ARCHITECTURE 0
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define DUNNOCK_HAS_WARPGROUPS 1
#else
#define DUNNOCK_HAS_WARPGROUPS 0
#endif

#include "layer/cuda/kernels/vectors.cuh"

namespace dunnock::cuda {

FN constexpr int architecture() { return DUNNOCK_ARCHITECTURE; }
FN int group() { return static_cast<int>(blockIdx.x); }
FN int thread() {
    const auto index = static_cast<int>(threadIdx.x);
    __builtin_assume(index >= 0 && index < 256);  // which makes a shift of each division
    return index;
}
// By way of a shuffle, from which the compiler learns that it is the same in every lane.
FN int warp() { return __shfl_sync(~0U, thread() / 32, 0); }
FN void barrier() { __syncthreads(); }
FN float shuffle_xor(float x, int mask) { return __shfl_xor_sync(~0U, x, mask); }

template <typename T>
FN T* shared_memory() {
    extern __shared__ __align__(1024) char memory[];
    return reinterpret_cast<T*>(memory);
}

// The next kernel may start once every group of this one has called this.
FN void allow_later_launches() {
#if DUNNOCK_ARCHITECTURE >= 90
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// So a thread calls this before it touches the working buffer. It waits only for the launches just before, which is
// enough because none of them ends before it has waited in turn.
FN void wait_for_earlier_launches() {
#if DUNNOCK_ARCHITECTURE >= 90
    // The loop never repeats. Without it ptxas moves the wait ahead of the arithmetic that is meant to overlap it.
    asm volatile("{ .reg .pred p; again: griddepcontrol.wait; setp.gt.u32 p, %0, 1; @p bra again; }" ::"r"(gridDim.z)
                 : "memory");
#endif
}

FN int worked_out(int value) {
    asm volatile("" : "+r"(value));
    return value;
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

// Into the second-level cache.
FN void prefetch(Address address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

FN void fence() { __threadfence(); }
// Gives the old count. After `last` it starts again from 0.
FN uint count_up(Address base, int index, uint last) { return atomicInc(element<uint>(base, index), last); }

// Copies to shared memory, from sm_80 on.

FN uint shared_address(const void* pointer) { return static_cast<uint>(__cvta_generic_to_shared(pointer)); }

// The first `bytes` of `size`, followed by zeros. Only whole chunks can pass the first-level cache by.
template <int size>
FN void copy_async(void* target, Address source, int bytes) {
#if DUNNOCK_ARCHITECTURE >= 80
#define DUNNOCK_COPY(level)                                                                                         \
    asm volatile("cp.async." level ".shared.global [%0], [%1], %3, %2;" ::"r"(shared_address(target)), "l"(source), \
                 "r"(bytes), "n"(size)                                                                              \
                 : "memory")
    if constexpr (size == 16) DUNNOCK_COPY("cg");
    if constexpr (size != 16) DUNNOCK_COPY("ca");
#undef DUNNOCK_COPY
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

// Clusters, from sm_90 on.

// For every thread of the cluster. Unless `ordered`, it says nothing of their writes.
template <bool ordered>
FN void cluster_barrier() {
#if DUNNOCK_ARCHITECTURE >= 90
    if (ordered) asm volatile("barrier.cluster.arrive.release;" ::: "memory");
    if (!ordered) asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

// From the same place in the shared memory of the cluster's group `rank`.
FN uvec4 load_from_cluster(const uvec4* place, int rank) {
    uvec4 words(0U);
#if DUNNOCK_ARCHITECTURE >= 90
    uint address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(place)), "r"(rank));
    asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
#endif
    return words;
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

// Tensor cores for a warpgroup of four warps, which read shared memory themselves. Only sm_90a has them.

#if DUNNOCK_HAS_WARPGROUPS
#define DUNNOCK_WARPGROUP(...) asm volatile(__VA_ARGS__)
#else
#define DUNNOCK_WARPGROUP(...)
#endif

// Before the barrier, for what this thread has copied.
FN void show_copies_to_warpgroups() { DUNNOCK_WARPGROUP("fence.proxy.async.shared::cta;" ::: "memory"); }
FN void begin_warpgroup_products() { DUNNOCK_WARPGROUP("wgmma.fence.sync.aligned;" ::: "memory"); }
FN void commit_warpgroup_products() { DUNNOCK_WARPGROUP("wgmma.commit_group.sync.aligned;" ::: "memory"); }
FN void wait_for_warpgroup_products() { DUNNOCK_WARPGROUP("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

#define DUNNOCK_4(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define DUNNOCK_32(i)                                                                                       \
    DUNNOCK_4(i), DUNNOCK_4(i + 1), DUNNOCK_4(i + 2), DUNNOCK_4(i + 3), DUNNOCK_4(i + 4), DUNNOCK_4(i + 5), \
        DUNNOCK_4(i + 6), DUNNOCK_4(i + 7)
#define DUNNOCK_FIRST_32                                                                                             \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, " \
    "%24, %25, %26, %27, %28, %29, %30, %31"
#define DUNNOCK_NEXT_32                                                                                              \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, " \
    "%54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define DUNNOCK_WGMMA(types)                                                                         \
    if constexpr (columns == 64) {                                                                   \
        DUNNOCK_WARPGROUP("wgmma.mma_async.sync.aligned.m64n64k16.f32." types " {" DUNNOCK_FIRST_32  \
                          "}, %32, %33, 1, 1, 1, 0, 0;"                                              \
                          : DUNNOCK_32(0)                                                            \
                          : "l"(a), "l"(b));                                                         \
    } else {                                                                                         \
        DUNNOCK_WARPGROUP("wgmma.mma_async.sync.aligned.m64n128k16.f32." types " {" DUNNOCK_FIRST_32 \
                          ", " DUNNOCK_NEXT_32 "}, %64, %65, 1, 1, 1, 0, 0;"                         \
                          : DUNNOCK_32(0), DUNNOCK_32(8)                                             \
                          : "l"(a), "l"(b));                                                         \
    }

// Adds 64 rows times 64 or 128 rows, over two chunks, from two descriptors. Each warp's sums lie as those of mma do.
template <int type, int columns>
FN void wgmma_64xNx16(vec4* c, Address a, Address b) {
    if constexpr (type == gpu::type_float16) {
        DUNNOCK_WGMMA("f16.f16")
    } else {
        DUNNOCK_WGMMA("bf16.bf16")
    }
}

// Keeps the compiler from reading sums before the wait for them.
FN void settle(vec4& sums) {
    vec4* c = &sums;
    asm volatile("" : DUNNOCK_4(0));
}

}  // namespace dunnock::cuda
