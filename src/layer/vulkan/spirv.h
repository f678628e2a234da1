#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace dunnock::vulkan {

using Spirv = std::span<const std::uint32_t>;

// Empty if this build lacks it. CMakeLists.txt writes this function.
Spirv find_shader(std::string_view name);

// The word at which each scalar of the uniform block lies, in the order of their declarations. A uniform block pads
// its structures and arrays, which C++ does not.
std::vector<std::uint32_t> uniform_layout(Spirv code);

// A copy in which binding n has become bindings[n].
std::vector<std::uint32_t> with_bindings(Spirv code, std::span<const std::uint8_t> bindings);

}  // namespace dunnock::vulkan
