#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Joins runs of steps into single ones that go down the image together, a band of rows at a time. The tensors between
// them shrink to sliding windows in each thread's scratch, so they leave neither the cache nor the core. A thread
// computes again the rows that it shares with its neighbour, which a cost model weighs against that saving.
// The tensors that became windows are marked in `tensors`.
void join_into_bands(const Target& target, std::span<graph::Tensor> tensors, Steps& steps);

}  // namespace dunnock::cpu
