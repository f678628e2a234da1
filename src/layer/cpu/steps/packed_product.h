#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// A product of two tensors. Some columns of the second are packed into panels, which then serve as a GEMM's weights.
// It works in a block of scratch that a share keeps for it.
class PackedProduct {
public:
    // The first operand's rows, which come up to `most` at a time.
    struct Rows {
        Index most, pitch, stride;
    };

    // `matrices` is [...,K,N].
    PackedProduct(const Target& target, const Node& node, Rows rows, const View& matrices, Index most_columns);

    std::size_t scratch_bytes() const { return scratch_bytes_; }
    bool rounds() const { return halves_ != nullptr; }

    // Once in each run, before the others.
    void start(std::byte* scratch) const;
    // The lanes beyond the last column keep stale numbers, whose sums a GEMM does not store.
    void pack(const Frame& frame, Index matrix, Range columns, std::byte* scratch) const;
    // By the first `depth` rows and `columns` columns of what was packed.
    void multiply(const float* a, Index rows, Index depth, Index columns, const Epilogue& epilogue,
                  std::byte* scratch) const;

private:
    Index rounded_pitch() const { return round_up<Index>(depth_, 2 * panel_width); }

    const Kernels& kernels_;
    const View& matrices_;
    Rows rows_;
    Index depth_;
    const HalfProducts* halves_;
    Index panel_bytes_;
    std::size_t rows_at_, panels_at_, unrounded_at_, rounded_at_, scratch_bytes_ = 0;
};

}  // namespace dunnock::cpu
