#pragma once

#include <cstddef>
#include <cstdint>

#include "dunnock/mat.h"
#include "graph/kinds.h"

// The contracts of the SIMD kernels. kernels/ is compiled once for each instruction set, so it must not call an inline
// function that other files share: the linker could hand everyone the widest copy. Hence these plain structs.
// Pitches and strides count elements, except where named as bytes. No kernel touches memory beyond what is described.
namespace dunnock::cpu {

using Index = std::ptrdiff_t;

constexpr int panel_width = 16;

// What a product does to its sums while they are in registers, in this order. Rows are pixels; columns are channels.
struct Epilogue {
    enum class Activation : std::uint8_t { none, clip, leaky };

    const float* scale = nullptr;  // by column, or null
    const float* bias = nullptr;
    const float* residual = nullptr;
    Index residual_pitch = 0;
    Activation activation = Activation::none;
    float low = 0, high = 0;  // the bounds of clip; `low` is the slope of leaky
    bool quantizes = false;   // stores int8 codes of the value times code_scale, else floats
    float code_scale = 1;
    void* out = nullptr;
    Index out_pitch = 0;
};

enum class Weights : std::uint8_t { float32, float16, int8 };

// sum[r][c] = the sum over k of a[rows[r] + steps[k]] * weights[c / 16][k][c % 16]: an implicit GEMM, whose two tables
// of offsets make it any convolution. With int8 weights `a` holds codes plus 128, four bytes a step.
struct Gemm {
    const void* a;
    const int* rows;
    int row_count;
    const int* steps;
    int depth;
    Weights kind;
    const std::byte* weights;
    Index panel_bytes;
    int columns;
    const std::int32_t* start = nullptr;      // int8: by column in whole panels, -128 times the sum of its weights
    const std::byte* next_weights = nullptr;  // to fetch during the last columns, laid out as `weights`
    Epilogue epilogue;
};

// One run of output pixels of a depthwise convolution. Reads left of 0 or from `width` on are zeros.
struct Depthwise {
    struct Row {
        const float* pixels;
        int first_tap;
    };

    const Row* rows;  // the kernel's rows that meet the input
    int row_count;
    Index pitch;
    int width;
    int first;  // the input pixel under the first tap of the first output
    int kernel, stride, dilation;
    int outputs, channels;
    const float* weights;  // [channel / 16][taps][16]
    int taps;
    Epilogue epilogue;
};

// A strided matrix.
template <typename T>
struct Block {
    T* data;
    Index pitch;
    Index stride = 1;
};

// Winograd's F(side, kernel), on tiles of size = side + kernel - 1 inputs.
enum class Winograd : std::uint8_t { side2_kernel3, side4_kernel3, side2_kernel5 };

// One tile. The transformed side is [size * size] vectors of channels, `spacing` floats apart. On the image side only
// rows [top, bottom) and columns [left, right) of the tile exist; `pixels` is the first of those.
struct WinogradTile {
    Winograd form;
    int channels;
    Index spacing;
    int top, bottom, left, right;
    Index row_pitch, pixel_pitch;
};

// Three nested axes of a copy, the last innermost in the target.
struct CopyBox {
    int extent[3];
    Index source[3], target[3];
};

// Lines of `length` elements. One of `step` and `line_step` is usually 1, and either way round is quick.
struct Lines {
    int count, length;
    const float* in;
    Index in_line_step, in_step;
    float* out;
    Index out_line_step, out_step;
};

// One row of pooled pixels, from the input rows that its windows cover.
struct PoolRow {
    graph::PoolKind kind;
    const float* first_row;
    int planes, rows;
    Index plane_pitch, row_pitch, pixel_pitch;
    const graph::PoolSpan* spans;
    int outputs, channels;
    float weight;
    float* out;
    Index out_pitch;
};

// out[p] = the sum over rows r and taps t of row_weights[r] * weights[p][t] * rows[r][sources[p][t] * pixel_pitch].
// When the first output has a single weight of 1, so must the others.
struct Blend {
    const float* const* rows;
    const float* row_weights;
    int row_count;
    const int* sources;
    const float* weights;
    int taps;
    Index pixel_pitch;
    int outputs, channels;
    float* out;
    Index out_pitch;
};

// One instruction set's kernels.
struct Kernels {
    const char* name;
    int lanes;

    void (*gemm)(const Gemm& gemm);
    void (*gemm_int8)(const Gemm& gemm);
    // A panel of block-quantised weights as float32.
    void (*expand_blocks)(const std::byte* codes, const float* scales, int bits, int block, int depth, float* panel);
    void (*depthwise)(const Depthwise& depthwise);

    // From a panel [taps][inputs][16] of float32 or float16, the positions of one row: each [inputs][16], `spacing`
    // apart.
    void (*winograd_weights)(Winograd form, int row, Weights kind, const std::byte* panel, int inputs,
                             float* transformed, Index spacing);
    void (*winograd_input)(const WinogradTile& tile, const float* pixels, float* transformed);
    // The epilogue's pitches are between pixels. Its rows lie `row_pitch` apart in `out`, and `residual_row_pitch`
    // apart.
    void (*winograd_output)(const WinogradTile& tile, const float* transformed, const Epilogue& epilogue,
                            Index residual_row_pitch);

    // out = op(x, y, z). Only y may have a stride, of 0 or 1. `out` may be `x`.
    void (*map)(graph::Op op, Block<const float> x, Block<const float> y, float z, Block<float> out, int rows,
                int columns);
    // Conversions with free strides. Narrowing to an integer type truncates and clamps.
    void (*widen)(DataType type, Block<const void> in, Block<float> out, int rows, int columns);
    void (*narrow)(DataType type, Block<const float> in, Block<void> out, int rows, int columns);
    // Bytes of Q(x * scale) + 128, or of an int8 input + 128. Input with a stride has at most 4 columns and a pitch of
    // 4 in `out`, all of which may be written.
    void (*encode)(DataType type, float scale, Block<const void> in, Block<std::uint8_t> out, int rows, int columns);
    void (*copy)(int element_size, const CopyBox& box, const void* source, void* target);

    // `centre` is by line, or null.
    void (*reduce)(graph::ReduceKind kind, float scale, const Lines& lines, const float* centre, Index centre_step);
    void (*softmax)(const Lines& lines);
    void (*scan)(const Lines& lines);
    void (*normalize)(bool centred, float epsilon, const Lines& lines);  // both steps are 1

    void (*pool)(const PoolRow& row);
    void (*blend)(const Blend& blend);
};

}  // namespace dunnock::cpu
