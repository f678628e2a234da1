#include "layer/cpu/tiers.h"

#include <cstdlib>
#include <mutex>

#if defined(__x86_64__)
#include <cpuid.h>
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
// clang-format on

namespace {

struct Tier {
    Kernels kernels;
    bool runs_here;
};

// Each tier starts from the one before and replaces what it does better.
std::vector<Tier> list_tiers() {
    std::vector<Tier> tiers;
    Kernels kernels{};
    const auto add = [&](const char* name, bool runs_here, void (*replace)(Kernels&)) {
        if (runs_here) replace(kernels);
        kernels.name = name;
        tiers.push_back({kernels, runs_here});
    };
    add("portable", true, portable::add_all);
#if defined(__x86_64__)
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
    std::string names;
    for (const Tier& tier : tiers()) {
        if (tier.runs_here) best = &tier.kernels;
        if (limit == tier.kernels.name) return *best;
        names += format(names.empty() ? "{}" : ", {}", tier.kernels.name);
    }
    require(limit.empty(), "DUNNOCK_CPU_TIER is '{}', but must be one of {}", limit, names);
    return *best;
}

}  // namespace dunnock::cpu

const char* dunnock::get_cpu_tier() {
    const char* name = "none";
    guarded([&] { name = cpu::best_kernels().name; });
    return name;
}
