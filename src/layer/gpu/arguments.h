#pragma once

namespace dunnock::gpu {

using uint = unsigned;

#include "layer/gpu/kernels/arguments.inc"

}  // namespace dunnock::gpu
