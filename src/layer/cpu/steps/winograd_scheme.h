#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// One way to run a convolution by Winograd, and about what it costs.
struct WinogradScheme {
    const char* name = "winograd";
    WinogradForm form{};
    int kernel = 3, side = 2, size = 4;
    Index tiles = 0;

    void (*gemm)(const Gemm&) = nullptr;
    const HalfProducts* halves = nullptr;  // when they round the transformed operands
    Index input_bytes = 4;                 // of a transformed input
    Index depth = 0;                       // in steps

    Index weight_bytes = 0;
    // Transformed weights are eight times the size of float16 or int8 ones. Large ones that serve few tiles are quicker
    // to make again on each run than to fetch from memory.
    bool keeps_weights = true;
    bool in_registers = false;  // where those are made, when the tiles are very few
    double cycles = 0;
};

// The quickest, if any applies and beats `direct_cycles`. With `halves` it may round its operands for those.
std::optional<WinogradScheme> choose_winograd(const Target& target, const Node& node, const HalfProducts* halves,
                                              double direct_cycles);

}  // namespace dunnock::cpu
