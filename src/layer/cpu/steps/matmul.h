#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Copies some columns of one matrix of a [...,K,N] view into panels [K][16], as a GEMM takes its weights.
// The lanes beyond the last column keep stale numbers, whose sums a GEMM does not store.
void pack_panels(const Kernels& kernels, const Frame& frame, const View& matrices, Index matrix, Range columns,
                 float* packed);

}  // namespace dunnock::cpu
