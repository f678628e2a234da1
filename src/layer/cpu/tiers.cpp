#include "layer/cpu/tiers.h"

#include <cstdlib>
#include <mutex>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include "core/error.h"
#include "dunnock/option.h"
#include "layer/cpu/kernels.h"

namespace dunnock::cpu {

// clang-format off
namespace portable { void add_all(Kernels& kernels); }
namespace avx2 { void add_all(Kernels& kernels); }
namespace avx2_vnni { void add_gemm_int8(Kernels& kernels); }
namespace avx512 { void add_all(Kernels& kernels); }
namespace avx512_vnni { void add_gemm_int8(Kernels& kernels); }
namespace avx512_bf16 { void add_gemm_bf16(Kernels& kernels); }
namespace neon_dot { void add_gemm_int8(Kernels& kernels); void add_gemm_fp16(Kernels& kernels); }
namespace neon_i8mm { void add_gemm_int8(Kernels& kernels); }
namespace neon_bf16 { void add_gemm_bf16(Kernels& kernels); }
// clang-format on

namespace {

struct Tier {
    Kernels kernels;
    bool runs_here;
};

#if defined(__aarch64__)
struct ArmFeatures {
    bool fp16 = false, dot = false, i8mm = false, bf16 = false;
};

ArmFeatures arm_features() {
#if defined(__linux__)
    // The bits of asm/hwcap.h, whose older releases lack the last two.
    const unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    return {(first & 1 << 10) != 0, (first & 1 << 20) != 0, (second & 1 << 13) != 0, (second & 1 << 14) != 0};
#elif defined(__APPLE__)
    const auto has = [](const std::string& feature) {
        int value = 0;
        std::size_t size = sizeof value;
        return sysctlbyname(("hw.optional.arm.FEAT_" + feature).c_str(), &value, &size, nullptr, 0) == 0 && value != 0;
    };
    return {has("FP16"), has("DotProd"), has("I8MM"), has("BF16")};
#else
    return {};
#endif
}
#endif

// Each tier starts from the one before and replaces what it does better.
std::vector<Tier> list_tiers() {
    std::vector<Tier> tiers;
    Kernels kernels{};
    const auto add = [&](const char* name, bool runs_here, void (*replace)(Kernels&)) {
        if (runs_here) replace(kernels);
        kernels.name = name;
        tiers.push_back({kernels, runs_here});
    };
#if defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
    add("neon", true, portable::add_all);
#else
    add("portable", true, portable::add_all);
#endif
#if defined(__aarch64__)
    const ArmFeatures has = arm_features();
    const bool has_dot = has.fp16 && has.dot;
    add("neon_dot", has_dot, [](Kernels& table) { neon_dot::add_gemm_int8(table), neon_dot::add_gemm_fp16(table); });
    add("neon_i8mm", has_dot && has.i8mm, neon_i8mm::add_gemm_int8);
    add("neon_bf16", has_dot && has.bf16, neon_bf16::add_gemm_bf16);
#elif defined(__x86_64__)
    // The builtin also checks that the system saves the wide registers, but clang 14's does not know two of the names.
    __builtin_cpu_init();
    unsigned a = 0, b = 0, c = 0, d = 0;
    const bool f16c = __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0;
    const bool avx_vnni = __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a & bit_AVXVNNI) != 0;
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
    const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    add("avx2", has_avx2, avx2::add_all);
    add("avx2_vnni", has_avx2 && avx_vnni, avx2_vnni::add_gemm_int8);
    add("avx512", has_avx512, avx512::add_all);
    add("avx512_vnni", has_avx512 && __builtin_cpu_supports("avx512vnni"), avx512_vnni::add_gemm_int8);
    add("avx512_bf16", has_avx512 && __builtin_cpu_supports("avx512bf16"), avx512_bf16::add_gemm_bf16);
#endif
    return tiers;
}

const std::vector<Tier>& tiers() {
    static const std::vector<Tier> all = list_tiers();
    return all;
}

std::mutex cap_mutex;
std::string cap_by_call;

std::string cap() {
    const std::lock_guard lock(cap_mutex);
    const char* variable = std::getenv("DUNNOCK_CPU_TIER");
    return cap_by_call.empty() && variable != nullptr ? variable : cap_by_call;
}

}  // namespace

std::vector<std::string> available_tiers() {
    std::vector<std::string> names;
    for (const Tier& tier : tiers()) {
        if (tier.runs_here) names.emplace_back(tier.kernels.name);
    }
    return names;
}

void set_tier_cap(std::string_view name) {
    const std::lock_guard lock(cap_mutex);
    cap_by_call = name;
}

const Kernels& best_kernels() {
    const std::string limit = cap();
    const Kernels* best = &tiers().front().kernels;
    for (const Tier& tier : tiers()) {
        if (tier.runs_here) best = &tier.kernels;
        if (limit == tier.kernels.name) return *best;
    }
    if (limit.empty()) return *best;
    std::string names;
    for (const Tier& tier : tiers()) names += format(names.empty() ? "{}" : ", {}", tier.kernels.name);
    fail("DUNNOCK_CPU_TIER is '{}', but must be one of {}", limit, names);
}

}  // namespace dunnock::cpu

const char* dunnock::get_cpu_tier() {
    const char* name = "none";
    guarded([&] { name = cpu::best_kernels().name; });
    return name;
}
