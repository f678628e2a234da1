#pragma once

#include "graph/backend.h"

namespace dunnock::cpu {

// SIMD kernels of the best tier that is allowed. Tensors are float32 at every Precision.
std::unique_ptr<graph::Backend> create_backend();

// Converts the elements of a dense Mat, with the best tier's kernel.
void widen(const Mat& mat, Mat& floats);

}  // namespace dunnock::cpu
