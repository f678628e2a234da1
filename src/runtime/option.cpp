#include "dunnock/option.h"

#include <omp.h>

#include <algorithm>
#include <array>

#include "core/limits.h"

namespace dunnock {

const char* name_of(Backend backend) {
    constexpr std::array names{"auto", "reference", "cpu", "vulkan", "cuda"};
    return static_cast<std::size_t>(backend) < names.size() ? names[static_cast<std::size_t>(backend)] : "unknown";
}

const char* name_of(Precision precision) {
    constexpr std::array names{"fp32", "fp16", "bf16"};
    return static_cast<std::size_t>(precision) < names.size() ? names[static_cast<std::size_t>(precision)] : "unknown";
}

int get_cpu_count() {
    static const int count = std::clamp(omp_get_num_procs(), 1, limits::threads);
    return count;
}

}  // namespace dunnock
