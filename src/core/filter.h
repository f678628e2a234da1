#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/memory.h"
#include "core/shape.h"

namespace dunnock {

struct FilterShape {
    int outputs = 0;  // in all groups
    int inputs = 0;   // of one group
    int taps = 1;     // the kernel's volume
    int groups = 1;

    int group_outputs() const { return outputs / groups; }
    int row_length() const { return inputs * taps; }
    bool depthwise() const { return groups > 1 && inputs == 1 && outputs == groups; }
};

// The weights of a convolution or a matrix product, [outputs][inputs][taps], held once, in the type that the file
// stored and in an order that SIMD kernels stream as it is. Layers make them while loading; then they never change.
//
// A group's outputs are cut into panels of 16, the last padded with zeros. A panel is [step][16] cells:
//   float32, float16: one value a cell, with step = tap * inputs + input;
//   int8: four inputs in a 32-bit cell, each tap's inputs padded with zeros to a multiple of 4;
//   blocks: each 32-bit cell is the next word of its row's bit stream, with the scales apart as [panel][block][16].
// A depthwise filter is laid out as a single group, always with float32 cells.
class Filter {
public:
    static constexpr int panel_width = 16;

    // `type` is float32, float16 or int8. Every panel must then be given by `set_panel`.
    Filter(const FilterShape& shape, DataType type);
    // From all the rows of a Mat of one of those types.
    static std::shared_ptr<const Filter> of(const FilterShape& shape, const Mat& rows);
    // From rows of `bits`-wide codes, each starting on a byte, and [outputs][blocks] scales that divide.
    static std::shared_ptr<const Filter> of_blocks(const FilterShape& shape, int bits, int block, const Mat& codes,
                                                   const Mat& scales);

    // Panels take the outputs in order. `rows` holds this many whole rows of the filter's type, at any alignment.
    int rows_in_panel(int panel) const;
    void set_panel(int panel, const void* rows);

    // One output's [inputs][taps] values. Those of an int8 filter are the unscaled integers.
    void read_row(int output, std::span<float> values) const;
    // Q(weight * scales[output]), for int8 layers whose weights were stored as floats.
    std::shared_ptr<const Filter> quantized(std::span<const float> scales) const;

    const FilterShape& shape() const { return shape_; }
    DataType type() const { return type_; }   // float32 for blocks, which stand for real values
    int block_bits() const { return bits_; }  // 0 unless made of blocks
    int block_length() const { return block_; }

    int panels() const { return panels_; }
    int group_panels() const { return shape_.depthwise() ? panels_ : panels_ / shape_.groups; }
    int steps() const { return steps_; }
    std::size_t panel_bytes() const { return panel_bytes_; }
    std::size_t bytes() const { return panel_bytes_ * panels_; }
    const std::byte* panel(int index) const { return cells_.get() + panel_bytes_ * index; }
    // The factors that multiply a panel's codes, [block][16].
    const float* block_scales(int panel) const;

private:
    Filter(const FilterShape& shape, DataType type, int bits, int block);

    FilterShape shape_;
    DataType type_;
    int bits_, block_;
    int panels_, steps_;
    std::size_t panel_bytes_;
    Bytes cells_;
    Mat block_scales_;
};

using FilterPtr = std::shared_ptr<const Filter>;

}  // namespace dunnock
