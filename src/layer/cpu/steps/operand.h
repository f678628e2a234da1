#pragma once

#include "graph/passes/passes.h"
#include "layer/cpu/steps/stager.h"
#include "layer/cpu/steps/winograd_scheme.h"

namespace dunnock::cpu {

// The form in which a convolution's filter meets its input in a direct GEMM.
struct Operand {
    const char* name = "conv";
    Weights kind;
    void (*gemm)(const Gemm&);
    Stager::Cell cell = Stager::Cell::value;
    int step_cells = 1;  // how many inputs a step takes
    bool one_column = false;
    int depth;  // in steps
    double cycles;

    Operand(const Target& target, const Node& node);

    const std::byte* weights(const Target& target, const graph::Conv& conv) const;
    std::optional<WinogradScheme> better_winograd(const Target& target, const Node& node) const;
};

// A tensor is stored as the target's `halves` if all its readers would round it anyway.
graph::Narrowing narrowing(const Target& target, const Node& node, int input);

}  // namespace dunnock::cpu
