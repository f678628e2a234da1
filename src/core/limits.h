#pragma once

#include <cstdint>

// docs/limits.md states these.
namespace dunnock::limits {

// Of one tensor, batch included. Offsets into a tensor therefore fit an int.
constexpr std::int64_t elements = INT32_MAX;
// Of one axis of a window: kernel, stride, dilation or pad.
constexpr int window = 1 << 20;
constexpr int threads = 256;
// Of the layers whose work or tables grow with a single parameter.
constexpr int resized_extent = 1 << 26;  // Interp: one side of the result
constexpr int fft_size = 4096;           // spectrograms: the transform is a matrix of this size squared
constexpr int lrn_size = 255;
constexpr int roi_samples = 64;  // ROIAlign: along one side of a bin
// Of a graph file.
constexpr int graph_bytes = 64 << 20;
constexpr int layers = 1 << 20;
constexpr int blobs_per_layer = 1 << 16;

}  // namespace dunnock::limits
