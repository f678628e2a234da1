#pragma once

#include <cstdint>

// docs/limits.md states these.
namespace dunnock::limits {

// Of one tensor, batch included. Offsets into a tensor therefore fit an int.
constexpr std::int64_t elements = INT32_MAX;
// Of one axis of a window: kernel, stride, dilation or pad.
constexpr int window = 1 << 20;
constexpr int threads = 256;

}  // namespace dunnock::limits
