#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Finds the pairs of Maps that give x * cos + swapped(x) * sin * (-1, 1), which one kernel does in one pass.
class Rotations {
public:
    explicit Rotations(const graph::Graph& graph) : graph_(graph) {}

    // One step for this node and the next, or null.
    std::unique_ptr<Step> step_at(const Target& target, std::size_t index);

private:
    bool has_one_reader(int tensor);

    const graph::Graph& graph_;
    std::vector<int> readers_;  // by tensor, once they are needed
};

}  // namespace dunnock::cpu
