#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "dunnock/cpu.h"
#include "dunnock/processor.h"
#include "platform.h"

namespace ncnn {

using dunnock::get_big_cpu_count;
using dunnock::get_cpu_count;
using dunnock::get_cpu_powersave;
using dunnock::get_little_cpu_count;
using dunnock::get_physical_big_cpu_count;
using dunnock::get_physical_cpu_count;
using dunnock::get_physical_little_cpu_count;

class CpuSet : public dunnock::CpuSet {};

inline int set_cpu_powersave(int powersave) { return dunnock::set_cpu_powersave(powersave); }
inline int set_cpu_thread_affinity(const CpuSet& cores) { return dunnock::set_cpu_thread_affinity(cores); }
inline const CpuSet& get_cpu_thread_affinity_mask(int powersave) {
    using dunnock::get_cpu_thread_affinity_mask;
    static const CpuSet masks[] = {
        {get_cpu_thread_affinity_mask(0)}, {get_cpu_thread_affinity_mask(1)}, {get_cpu_thread_affinity_mask(2)}};
    return masks[powersave == 1 || powersave == 2 ? powersave : 0];
}

// Apps size their tiles by the first, so it is a common size where the system does not say.
inline int get_cpu_level2_cache_size() {
    static const int bytes = dunnock::get_cpu_cache_size(2);
    return bytes > 0 ? bytes : 256 << 10;
}
inline int get_cpu_level3_cache_size() {
    static const int bytes = dunnock::get_cpu_cache_size(3);
    return bytes;
}

// clang-format off
#define DUNNOCK_CPU_FEATURES(X) \
    X(x86_avx) X(x86_fma) X(x86_xop) X(x86_f16c) X(x86_avx2) X(x86_avx_vnni) X(x86_avx_vnni_int8) \
    X(x86_avx_vnni_int16) X(x86_avx_ne_convert) X(x86_avx512) X(x86_avx512_vnni) X(x86_avx512_bf16) \
    X(x86_avx512_fp16) X(arm_edsp) X(arm_neon) X(arm_vfpv4) X(arm_asimdhp) X(arm_cpuid) X(arm_asimddp) \
    X(arm_asimdfhm) X(arm_bf16) X(arm_i8mm) X(arm_sve) X(arm_sve2) X(arm_svebf16) X(arm_svei8mm) X(arm_svef32mm) \
    X(loongarch_lsx) X(loongarch_lasx) X(mips_msa) X(loongson_mmi) X(riscv_v) X(riscv_zfh) X(riscv_zvfh) \
    X(riscv_xtheadvector)
// clang-format on
#define DUNNOCK_CPU_SUPPORT(feature)                                 \
    inline int cpu_support_##feature() {                             \
        static const bool present = dunnock::cpu_supports(#feature); \
        return present ? 1 : 0;                                      \
    }
DUNNOCK_CPU_FEATURES(DUNNOCK_CPU_SUPPORT)
#undef DUNNOCK_CPU_SUPPORT
#undef DUNNOCK_CPU_FEATURES
inline int cpu_riscv_vlenb() { return 0; }

// 0 unless the system lets a 64-bit program read the core's identity.
inline int is_current_thread_running_on_a53_a55() {
    uint64_t identity = 0;
#if defined(__aarch64__) && defined(__linux__)
    if (cpu_support_arm_cpuid() != 0) __asm__ volatile("mrs %0, midr_el1" : "=r"(identity));
#endif
    const uint64_t maker_and_part = identity & 0xff00fff0;
    return maker_and_part == 0x4100d030 || maker_and_part == 0x4100d050 ? 1 : 0;
}

// For the app's own loops. The engine's threads follow Option::num_threads.
#ifdef _OPENMP
inline int get_omp_num_threads() { return omp_get_num_threads(); }
inline void set_omp_num_threads(int count) { omp_set_num_threads(count); }
inline int get_omp_dynamic() { return omp_get_dynamic(); }
inline void set_omp_dynamic(int dynamic) { omp_set_dynamic(dynamic); }
inline int get_omp_thread_num() { return omp_get_thread_num(); }
#else
static inline int get_omp_num_threads() { return 1; }
static inline void set_omp_num_threads(int /*count*/) {}
static inline int get_omp_dynamic() { return 0; }
static inline void set_omp_dynamic(int /*dynamic*/) {}
static inline int get_omp_thread_num() { return 0; }
#endif
inline int get_kmp_blocktime() { return 0; }
inline void set_kmp_blocktime(int /*milliseconds*/) {}

// Of the calling thread, on x86. Bit 0 reads denormals as zero, and bit 1 writes them as zero.
#ifdef __SSE2__
namespace dunnock_detail {
constexpr unsigned denormals_are_zero = 0x0040, flush_to_zero = 0x8000;
}
inline int get_flush_denormals() {
    const unsigned control = _mm_getcsr();
    return ((control & dunnock_detail::denormals_are_zero) != 0 ? 1 : 0) |
           ((control & dunnock_detail::flush_to_zero) != 0 ? 2 : 0);
}
inline int set_flush_denormals(int mode) {
    using dunnock_detail::denormals_are_zero, dunnock_detail::flush_to_zero;
    if (mode < 0 || mode > 3) return -1;
    const unsigned wanted = ((mode & 1) != 0 ? denormals_are_zero : 0) | ((mode & 2) != 0 ? flush_to_zero : 0);
    _mm_setcsr((_mm_getcsr() & ~(denormals_are_zero | flush_to_zero)) | wanted);
    return 0;
}
#else
inline int get_flush_denormals() { return 0; }
inline int set_flush_denormals(int mode) { return mode < 0 || mode > 3 ? -1 : 0; }
#endif

}  // namespace ncnn
