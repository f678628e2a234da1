#pragma once

#include <optional>
#include <span>

#include "graph/kinds.h"

namespace dunnock::graph {

// An element-wise function with its constants.
struct Function {
    Op op;
    float y = 0, z = 0;

    float operator()(float x) const;
    // Replaces each value with its image.
    void apply(std::span<float> values) const;
};

float evaluate(Op op, float x, float y);

// The op that gives the same result with its two operands swapped, if there is one.
std::optional<Op> swapped(Op op);

const char* name_of(Op op);

}  // namespace dunnock::graph
