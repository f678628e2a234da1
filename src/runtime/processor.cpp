#include "dunnock/processor.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string_view>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#undef __cpuid  // a function in Microsoft's headers
#endif
#if defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#endif

namespace dunnock {
namespace {

#if defined(__APPLE__)
// 0 when there is no such entry. A narrower number fills the low bytes.
std::uint64_t system_number(const char* name) {
    std::uint64_t value = 0;
    std::size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}
#endif

#if defined(__x86_64__) || defined(__i386__)

struct Extension {
    enum Register { eax, ebx, ecx, edx };
    static constexpr unsigned ymm = 0x06, zmm = 0xe6;  // the registers that the system must save, as bits of XCR0

    std::string_view name;
    unsigned leaf, subleaf;
    Register word;
    unsigned bits, state;

    bool present() const {
        constexpr unsigned osxsave = 1U << 27;
        if ((cpuid(1, 0)[ecx] & osxsave) == 0) return false;
        unsigned saved = 0, high = 0;
        asm volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
        return (saved & state) == state && (cpuid(leaf, subleaf)[word] & bits) == bits;
    }

    static std::array<unsigned, 4> cpuid(unsigned leaf, unsigned subleaf) {
        std::array<unsigned, 4> words{};
        __get_cpuid_count(leaf, subleaf, &words[eax], &words[ebx], &words[ecx], &words[edx]);
        return words;
    }
};

constexpr Extension extensions[] = {
    {"x86_avx", 1, 0, Extension::ecx, 1U << 28, Extension::ymm},
    {"x86_fma", 1, 0, Extension::ecx, 1U << 12, Extension::ymm},
    {"x86_f16c", 1, 0, Extension::ecx, 1U << 29, Extension::ymm},
    {"x86_xop", 0x80000001, 0, Extension::ecx, 1U << 11, Extension::ymm},
    {"x86_avx2", 7, 0, Extension::ebx, 1U << 5, Extension::ymm},
    {"x86_avx_vnni", 7, 1, Extension::eax, 1U << 4, Extension::ymm},
    {"x86_avx_vnni_int8", 7, 1, Extension::edx, 1U << 4, Extension::ymm},
    {"x86_avx_vnni_int16", 7, 1, Extension::edx, 1U << 10, Extension::ymm},
    {"x86_avx_ne_convert", 7, 1, Extension::edx, 1U << 5, Extension::ymm},
    {"x86_avx512", 7, 0, Extension::ebx, 0xd0030000, Extension::zmm},  // F, DQ, CD, BW and VL
    {"x86_avx512_vnni", 7, 0, Extension::ecx, 1U << 11, Extension::zmm},
    {"x86_avx512_bf16", 7, 1, Extension::eax, 1U << 5, Extension::zmm},
    {"x86_avx512_fp16", 7, 0, Extension::edx, 1U << 23, Extension::zmm},
};

#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))

struct Extension {
    std::string_view name;
    unsigned long word;
    int bit;

    bool present() const { return (getauxval(word) >> bit & 1) != 0; }
};

// The kernel's bits, by number, since older C libraries lack the newer names.
constexpr Extension extensions[] = {
#if defined(__aarch64__)
    {"arm_edsp", AT_HWCAP, 1},     {"arm_neon", AT_HWCAP, 1},       {"arm_vfpv4", AT_HWCAP, 1},  // all part of ASIMD
    {"arm_asimdhp", AT_HWCAP, 10}, {"arm_cpuid", AT_HWCAP, 11},     {"arm_asimddp", AT_HWCAP, 20},
    {"arm_sve", AT_HWCAP, 22},     {"arm_asimdfhm", AT_HWCAP, 23},  {"arm_sve2", AT_HWCAP2, 1},
    {"arm_svei8mm", AT_HWCAP2, 9}, {"arm_svef32mm", AT_HWCAP2, 10}, {"arm_svebf16", AT_HWCAP2, 12},
    {"arm_i8mm", AT_HWCAP2, 13},   {"arm_bf16", AT_HWCAP2, 14},
#else
    {"arm_edsp", AT_HWCAP, 7},
    {"arm_neon", AT_HWCAP, 12},
    {"arm_vfpv4", AT_HWCAP, 16},
#endif
};

#else

struct Extension {
    std::string_view name;
    const char* entry = nullptr;  // of Apple's sysctl; null for what every such processor has

    bool present() const {
#if defined(__APPLE__)
        return entry == nullptr || system_number(entry) != 0;
#elif defined(__aarch64__)
        return entry == nullptr;
#else
        return false;
#endif
    }
};

constexpr Extension extensions[] = {
    {"arm_edsp"},
    {"arm_neon"},
    {"arm_vfpv4"},
    {"arm_asimdhp", "hw.optional.arm.FEAT_FP16"},
    {"arm_asimddp", "hw.optional.arm.FEAT_DotProd"},
    {"arm_asimdfhm", "hw.optional.arm.FEAT_FHM"},
    {"arm_bf16", "hw.optional.arm.FEAT_BF16"},
    {"arm_i8mm", "hw.optional.arm.FEAT_I8MM"},
};

#endif

#if defined(__linux__)
// 0 when there is no such file.
unsigned cache_attribute(int index, const char* name) {
    std::array<char, 64> path{};
    std::snprintf(path.data(), path.size(), "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    unsigned value = 0;
    if (std::FILE* file = std::fopen(path.data(), "re")) {
        if (std::fscanf(file, "%u", &value) != 1) value = 0;
        std::fclose(file);
    }
    return value;
}
#endif

std::uint64_t cache_bytes([[maybe_unused]] int level) {
#if defined(__linux__)
    for (int index = 0; const unsigned found = cache_attribute(index, "level"); ++index) {
        if (static_cast<int>(found) == level) return std::uint64_t{cache_attribute(index, "size")} << 10;
    }
#elif defined(__APPLE__)
    return system_number(level == 2 ? "hw.l2cachesize" : "hw.l3cachesize");
#elif defined(_WIN32)
    std::array<SYSTEM_LOGICAL_PROCESSOR_INFORMATION, 512> parts{};  // it lists one group: 64 processors at most
    DWORD bytes = sizeof parts;
    if (GetLogicalProcessorInformation(parts.data(), &bytes) == FALSE) return 0;
    for (const auto& part : parts) {
        if (part.Relationship == RelationCache && part.Cache.Level == level) return part.Cache.Size;
    }
#endif
    return 0;
}

}  // namespace

bool cpu_supports(const char* feature) {
    const auto matches = [&](const Extension& extension) { return extension.name == feature && extension.present(); };
    return feature != nullptr && std::any_of(std::begin(extensions), std::end(extensions), matches);
}

int get_cpu_cache_size(int level) {
    return level == 2 || level == 3 ? static_cast<int>(std::min<std::uint64_t>(cache_bytes(level), INT_MAX)) : 0;
}

}  // namespace dunnock
