#include "dunnock/option.h"

#include <array>

namespace dunnock {

const char* name_of(Backend backend) {
    constexpr std::array names{"auto", "reference", "cpu", "vulkan", "cuda"};
    return static_cast<std::size_t>(backend) < names.size() ? names[static_cast<std::size_t>(backend)] : "unknown";
}

const char* name_of(Precision precision) {
    constexpr std::array names{"fp32", "fp16", "bf16"};
    return static_cast<std::size_t>(precision) < names.size() ? names[static_cast<std::size_t>(precision)] : "unknown";
}

}  // namespace dunnock
