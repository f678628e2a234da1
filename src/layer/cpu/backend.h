#pragma once

#include "graph/backend.h"

namespace dunnock::cpu {

// SIMD kernels of the best tier that is allowed. Tensors are float32 at every Precision.
std::unique_ptr<graph::Backend> create_backend();

}  // namespace dunnock::cpu
