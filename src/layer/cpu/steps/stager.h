#pragma once

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {

// Presents the input under a box of a convolution's output pixels so that every tap is a plain offset.
// Where it must, it copies that input to scratch, adding the padding and quantising on the way.
class Stager {
public:
    enum class Cell {
        value,  // float32
        float16,
        bfloat16,
        code,      // an int8 code as a float32
        gemm_code  // as Kernels::encode makes it
    };

    // The input of one box. Pixel y * width() + x starts at `cells` plus (y - top, x - left) times the output steps.
    struct Box {
        const void* cells;
        Index top, left;
    };

    // A box has at least `least_pixels` if that fits a cache, and more when that saves copying. With `reads_borders`
    // the kernel supplies zero padding itself, so the input is not copied for that alone.
    Stager(const Kernels& kernels, const Node& node, Cell cell, Index least_pixels, bool reads_borders = false);

    // Visits the pixels in boxes.
    template <typename Visit>
    void for_each_box(Range pixels, Visit visit) const {
        for_each_piece(pixels, spans_rows_ ? Index{width()} * windows_[1].outputs : width(), box_pixels_, visit);
    }
    Box stage(const Frame& frame, Range pixels, std::byte* scratch) const;

    bool copies() const { return copies_; }
    Index cell_bytes() const { return cell_ == Cell::gemm_code ? kernels_.code_bytes : halves() != nullptr ? 2 : 4; }
    std::size_t scratch_bytes() const { return scratch_bytes_; }
    int width() const { return windows_[2].outputs; }
    int height() const { return windows_[1].outputs; }
    // In cells. Axes are depth, height and width.
    Index tap_step(int axis) const { return axes_[axis].tap_step * axes_[axis].pitch; }
    Index output_step(int axis) const { return axes_[axis].output_step * axes_[axis].pitch; }
    Index channel_step() const { return channel_step_; }
    Index row_cells() const { return axes_[1].pitch; }

private:
    // One axis of the copy is `blocks` runs of `length` inputs `step` apart: either the whole span under the box or,
    // when the window is sparse, one run for each tap.
    struct Axis {
        Index blocks = 1, length = 1, step = 1;
        Index output_step = 0, tap_step = 0;
        Index pitch = 0;
    };

    const HalfProducts* halves() const {
        return cell_ == Cell::float16 ? &kernels_.float16 : cell_ == Cell::bfloat16 ? &kernels_.bfloat16 : nullptr;
    }
    double lay_out(Index box_pixels);
    void copy_run(const std::byte* row, Index first, Index count, std::byte* target, int channels) const;
    void fetch_row(const std::byte* row, Index y, Index below) const;
    void fill(std::byte* target, Index pixels) const;

    const Kernels& kernels_;
    const graph::Conv& conv_;
    View input_;
    std::array<graph::Window, 3> windows_;
    Cell cell_;
    bool copies_ = false, planar_ = false, spans_rows_ = true;
    std::array<Axis, 3> axes_;
    Index channel_step_ = 1, box_pixels_ = 1;
    std::size_t scratch_bytes_ = 0;
};

}  // namespace dunnock::cpu
