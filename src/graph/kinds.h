#pragma once

#include <cstdint>

// The plain enums and structs of the primitives, apart so that kernel sources can include them and nothing else.
namespace dunnock::graph {

enum class Op : std::uint8_t {
#define DUNNOCK_OP(name, expression) name,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
};

enum class ReduceKind { sum, sum_abs, sum_squares, product, max, min, max_abs };

enum class PoolKind { max, mean };

// The inputs that one output covers along one axis; possibly none.
struct PoolSpan {
    int begin, end;
    float weight;  // a mean is the sum times the weight of each axis
};

}  // namespace dunnock::graph
