#pragma once

#include "layer/cpu/kernels/simd_trig.h"

// graph/elementwise.def for vectors.
namespace dunnock::cpu::DUNNOCK_TIER {

template <graph::Op>
Vec compute(Vec x, Vec y, Vec z);
#define DUNNOCK_OP(name, expression)                                                                     \
    template <>                                                                                          \
    DUNNOCK_INLINE Vec compute<graph::Op::name>(Vec x, [[maybe_unused]] Vec y, [[maybe_unused]] Vec z) { \
        return expression;                                                                               \
    }
#include "graph/elementwise.def"
#undef DUNNOCK_OP

}  // namespace dunnock::cpu::DUNNOCK_TIER
