#pragma once

#include <cstdint>

// docs/limits.md states these.
namespace dunnock::limits {

// Of one tensor, batch included. Offsets into a tensor therefore fit an int.
constexpr std::int64_t elements = INT32_MAX;
// Of one axis of a window: kernel, stride, dilation or pad.
constexpr int window = 1 << 20;
constexpr int threads = 256;
// Of a graph file.
constexpr int graph_bytes = 64 << 20;
constexpr int layers = 1 << 20;
constexpr int blobs_per_layer = 1 << 16;

}  // namespace dunnock::limits
