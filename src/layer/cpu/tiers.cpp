#include "layer/cpu/tiers.h"

#include <cstdlib>
#include <mutex>

#include "core/error.h"
#include "dunnock/cpu.h"
#include "dunnock/processor.h"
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
    const bool has_dot = cpu_supports("arm_asimdhp") && cpu_supports("arm_asimddp");
    add("neon_dot", has_dot, [](Kernels& table) { neon_dot::add_gemm_int8(table), neon_dot::add_gemm_fp16(table); });
    add("neon_i8mm", has_dot && cpu_supports("arm_i8mm"), neon_i8mm::add_gemm_int8);
    add("neon_bf16", has_dot && cpu_supports("arm_bf16"), neon_bf16::add_gemm_bf16);
#elif defined(__x86_64__)
    const bool has_avx2 = cpu_supports("x86_avx2") && cpu_supports("x86_fma") && cpu_supports("x86_f16c");
    const bool has_avx512 = has_avx2 && cpu_supports("x86_avx512");
    add("avx2", has_avx2, avx2::add_all);
    add("avx2_vnni", has_avx2 && cpu_supports("x86_avx_vnni"), avx2_vnni::add_gemm_int8);
    add("avx512", has_avx512, avx512::add_all);
    add("avx512_vnni", has_avx512 && cpu_supports("x86_avx512_vnni"), avx512_vnni::add_gemm_int8);
    add("avx512_bf16", has_avx512 && cpu_supports("x86_avx512_bf16"), avx512_bf16::add_gemm_bf16);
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
