#pragma once

#include "layer/cpu/steps/chain.h"

namespace dunnock::cpu {

// The same epilogue from a later row on.
inline Epilogue from_row(Epilogue epilogue, Index row) {
    const Index element_bytes = epilogue.quantizes ? 1 : epilogue.rounds ? 2 : 4;
    epilogue.out = static_cast<std::byte*>(epilogue.out) + row * epilogue.out_pitch * element_bytes;
    if (epilogue.residual != nullptr) epilogue.residual += row * epilogue.residual_pitch;
    return epilogue;
}

// Takes a product's sums through its node's chain to the output, seen as rows by columns (the last axis).
// The links that the kernel's Epilogue can do are done in registers; the rest follow while the block is in cache.
class Finisher {
public:
    // A block's place. The kernel writes through `epilogue`; then `complete` does the rest.
    struct Place {
        Epilogue epilogue;
        Operands operands;
        Block<void> out;
    };

    // `first_operand` is the node's first input that belongs to its chain.
    Finisher(const Kernels& kernels, const Node& node, int first_operand, bool kernel_takes_links = true);

    // Rows are evenly spaced, in the output and in each operand, within every run of this many.
    Index period() const { return rows_[0].last().extent; }
    // Whether the kernel needs a temporary block of floats to write to.
    bool needs_temporary() const {
        return node_.outputs[0].type != DataType::float32 && !epilogue_.quantizes && !epilogue_.rounds;
    }
    bool done_in_registers() const { return rest_.empty() && !needs_temporary(); }

    double cycles_per_vector() const { return 1 + chain_cycles(rest_); }

    Place place(const Frame& frame, Index row, Index column, Block<float> temporary = {}) const;
    void complete(const Place& place, Index rows, Index columns) const;

private:
    const Kernels& kernels_;
    const Node& node_;
    int first_operand_;
    int residual_ = 0, slopes_ = 0;  // inputs that the Epilogue reads, if positive
    Epilogue epilogue_;
    std::span<const graph::Link> rest_;
    graph::Views rows_;  // of the output, then of each operand
};

}  // namespace dunnock::cpu
