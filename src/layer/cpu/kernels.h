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
constexpr int many_rows = 12;  // which repay laying a panel out anew

enum class Gate : std::uint8_t { none, swish, hard_swish };

// What a product does to its sums while they are in registers, in this order. Columns are channels, rows are pixels,
// and lines are rows of the image, where a kernel does several.
struct Epilogue {
    const float* scale = nullptr;  // by column, or null
    const float* bias = nullptr;
    const float* residual = nullptr;
    Index residual_pitch = 0, residual_line_pitch = 0;
    Gate gate = Gate::none;  // which rules out a leak and a clip
    bool residual_follows_gate = false;
    float gate_y = 0, gate_z = 0;
    const float* slopes = nullptr;  // of the leak, by column, in place of `slope`
    bool leaks = false;
    bool quantizes = false;  // stores int8 codes of the value times code_scale, which `low` and `high` then bound
    bool rounds = false;     // stores bfloat16, where that `is_stored`
    bool has_low = false, has_high = false;
    float slope = 0, code_scale = 1, low = 0, high = 0;
    void* out = nullptr;
    Index out_pitch = 0, out_line_pitch = 0;
};

enum class Weights : std::uint8_t { float32, float16, int8, halves };

// sum[r][c] = the sum over k of a[rows[r] + steps[k]] * weights[c / 16][k][c % 16]: an implicit GEMM, whose two tables
// of offsets make it any convolution. With int8 weights `a` holds what Kernels::encode makes, and a step is four
// of those. With `halves` it holds the type of the HalfProducts, and a step is two.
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
    const std::int32_t* start = nullptr;      // by column in whole panels, -code_offset times the sum of its weights
    const std::byte* next_weights = nullptr;  // to fetch during the last columns, laid out as `weights`
    int dense_steps = 1;  // the steps come in runs of this many, each following the one before it in memory
    std::byte* spare_panel = nullptr;  // 64 bytes a step, for the tiers that lay each panel out anew
    Epilogue epilogue;
};

// Neighbouring panels of block-quantised weights, as a Filter holds them. For `gemv_blocks` they may also be of
// float16 or float32: then `bits` is 16 or 32, there are no scales, and the block is the whole depth.
struct BlockPanels {
    const std::byte* codes;
    Index panel_bytes;
    const float* scales;
    int bits, block, depth, columns;
};

// The same run of pixels in one or two output lines of a depthwise convolution.
// Reads left of 0 or from `width` on are zeros.
struct Depthwise {
    static constexpr int most_lines = 2;

    const void* const* inputs;  // [rows][most_lines]: the input line under each row of the kernel; null for zeros
    bool reads_codes;           // int8, else float32
    int rows, lines;
    Index pitch;
    int width;
    int first;  // the input pixel under the first tap of the first output
    int kernel, stride, dilation;
    int outputs, channels;
    const float* weights;  // [channel / 16][rows][kernel][16]
    Epilogue epilogue;
};

// The same run of pixels in some output lines of a convolution whose input lies in planes, with dense rows.
// With one channel, the epilogue has only a scale and a bias.
struct PlanarConv {
    struct Axis {
        int first;   // the input under the first tap of the first output
        int length;  // reads before 0 or from here on are zeros
        int kernel, stride, dilation, outputs;
    };

    const float* in;
    Index plane_pitch, row_pitch;
    Axis high, wide;  // the stride of the second is 1 or 2
    int inputs, channels;
    const float* weights;  // [channel / 16][tap][input][16]
    Epilogue epilogue;
};

// A strided matrix.
template <typename T>
struct Block {
    T* data;
    Index pitch;
    Index stride = 1;
};

// One row by a [depth][columns] matrix. Either the matrix's stride is 1, or its pitch and `row_step` both are.
// The epilogue has no bias.
struct Gemv {
    const float* row;
    Index row_step;
    Block<const float> matrix;
    int depth, columns;
    Epilogue epilogue;
};

// One tile of Winograd's F(side, kernel), which has size = side + kernel - 1. The transformed side is [size * size]
// rows of channels in whole vectors, `spacing` elements apart. On the image side only rows [top, bottom) and columns
// [left, right) of the tile exist; `pixels` is the first of those.
struct WinogradTile {
    int channels;
    Index spacing, row_pitch, pixel_pitch;
    int top = 0, bottom = 0, left = 0, right = 0;
    bool reads_codes = false;  // for an int8 filter; else the codes are Q(x * code_scale)
    float code_scale = 1;
};

// The transforms of one form, to and from the operands of a Gemm.
struct WinogradForm {
    // From a filter's panel, the positions of one row: each a panel of 32-bit cells, `spacing` cells apart.
    void (*weights)(int row, Weights kind, const std::byte* panel, int inputs, void* cells, Index spacing);
    void (*input)(const WinogradTile& tile, const void* pixels, void* transformed);
    void (*output)(const WinogradTile& tile, const float* sums, const Epilogue& epilogue);
};

struct WinogradForms {
    WinogradForm side2_kernel3{}, side4_kernel3{}, side2_kernel5{};
};

// F(4,3)'s sums at every position for a few tiles and one panel [9][inputs][16], which is transformed in registers.
struct WinogradFew {
    static constexpr int tiles = 4;

    Weights kind;
    const std::byte* panel;
    const std::byte* next_panel;  // to fetch meanwhile
    int inputs;
    const float* in;  // [position][tile][inputs]
    Index in_spacing, in_pitch;
    float* sums;  // [position][tile][16]
    Index out_spacing, out_pitch;
};

// Turns pairs by angles. Pairs and angles have a stride of 1, or else the pairs have 2 and their gaps are 1.
struct Rotation {
    Block<const float> in, cosines, sines;
    Block<float> out;
    Index in_gap, out_gap;  // from the first member of a pair to the second
    int rows, pairs;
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

// Output pixel p is the sum over taps t of weights[i] * in[sources[i] * pixel_pitch], at i = p * output_step +
// t * tap_step. Without weights there is one tap, which is copied.
struct Blend {
    const float* in;
    Index pixel_pitch;
    const int* sources;
    const float* weights;
    int taps;
    Index output_step, tap_step;
    int outputs, channels;
    float* out;
    Index out_pitch;
    bool is_sampled = false;  // the tables are a SampleTaps's
};

// A row of one channel, each of whose outputs combines some elements of `line`: by their weights, or without weights
// by taking the largest. The tables are [vector of outputs][tap], and then [lane] except for `starts`.
struct Lookup {
    static constexpr int none = -1;

    const float* line;   // two vectors past its end can be read
    const int* starts;   // where two vectors hold all of the tap's sources, or none
    const int* sources;  // from the start, if there is one; none reads as `neutral`
    const float* weights;
    int taps, outputs;
    float neutral;
    float* out;
};

// Makes a Blend's tables, [tap][most_pixels], for sampling an image at some positions.
struct SampleTaps {
    static constexpr Index most_pixels = 256, most_taps = 16;

    int axis_taps;  // 1 for the nearest pixel, 2 for linear and 4 for cubic
    bool clamps, reflects;
    float mirror_margin;  // how far outside the edge pixels' centres the mirrors are
    int axes;
    int extents[3], strides[3];     // x, y, z
    float origin, spans[3], shift;  // as in graph::Sample
    Block<const float> positions;   // [pixel][axis]
    int pixels;
    int* sources;
    float* weights;
    std::int32_t* inside;  // by pixel: -1, or 0 if a tap is outside the image and so reads some pixel with no weight
};

// Products that round both operands to 16 bits. The functions are null where the processor has none.
struct HalfProducts {
    DataType type;
    int input_multiple;  // which a filter's inputs must be
    void (*gemm)(const Gemm& gemm);
    void (*encode)(Block<const float> in, Block<std::uint16_t> out, int rows, int columns);
    // An even number of steps of float32 or float16 cells, to half as many for `gemm`. Cells of `type` need no change.
    void (*convert_weights)(Weights kind, const std::byte* cells, Index steps, std::byte* halves);
    // F(2,3)'s, or null. Larger forms would magnify the rounding fourfold or more.
    decltype(WinogradForm::input) winograd_input = nullptr;
    bool is_stored = false;  // whether tensors may have the type
};

// One instruction set's kernels.
struct Kernels {
    const char* name;
    int lanes;
    int code_bytes, code_offset;  // gemm_int8 takes each input's code plus this offset, in a cell of this size

    void (*gemm)(const Gemm& gemm);
    // For one column, whose weights are [depth] floats. Of the epilogue it does only the scale and the bias.
    void (*gemm_column)(const Gemm& gemm);
    void (*gemm_int8)(const Gemm& gemm);
    // A step is two int16. In place of an epilogue it stores the wrapped int32 sums, in whole vectors.
    void (*gemm_int16)(const Gemm& gemm);
    float int8_step_time, int16_step_time;  // as multiples of a float32 step's
    // One, or two that differ only in their row and epilogue.
    void (*gemv)(const Gemv* works, int count);
    HalfProducts float16, bfloat16;
    void (*expand_blocks)(const BlockPanels& blocks, float* panels);
    void (*gemv_blocks)(const BlockPanels& blocks, const float* dense_row, const Epilogue& epilogue);
    void (*depthwise)(const Depthwise& depthwise);
    void (*planar_conv)(const PlanarConv& conv);  // may be null

    // For `gemm`, and for `gemm_int16`. The latter are exact while the sums are below 2^29 in F(2,3) and 2^25 in
    // F(4,3).
    WinogradForms winograd, winograd_int8;
    void (*winograd_few)(const WinogradFew& work);  // may be null

    // out = op(x, y, z). Only y may have a stride, of 0 or 1. `out` may be `x`.
    void (*map)(graph::Op op, Block<const float> x, Block<const float> y, float z, Block<float> out, int rows,
                int columns);
    // Two common pairs in one pass, with operands like y: x * scale + shift, and the int8 codes of x * scale.
    void (*affine)(Block<const float> x, Block<const float> scale, Block<const float> shift, Block<float> out, int rows,
                   int columns);
    void (*quantize)(Block<const float> x, Block<const float> scale, Block<std::int8_t> out, int rows, int columns);
    void (*rotate)(const Rotation& rotation);
    // Conversions with free strides. Narrowing to an integer type truncates and clamps.
    void (*widen)(DataType type, Block<const void> in, Block<float> out, int rows, int columns);
    void (*narrow)(DataType type, Block<const float> in, Block<void> out, int rows, int columns);
    // The cells of Q(x * scale), or of an int8 input. Input with a stride has at most 4 columns and a pitch of
    // 4 in `out`, all of which may be written.
    void (*encode)(DataType type, float scale, Block<const void> in, Block<void> out, int rows, int columns);
    void (*copy)(int element_size, const CopyBox& box, const void* source, void* target);

    // `centre` is by line, or null.
    void (*reduce)(graph::ReduceKind kind, float scale, const Lines& lines, const float* centre, Index centre_step);
    void (*sum_exponentials)(float scale, const Lines& lines, const float* centre, Index centre_step);
    void (*softmax)(const Lines& lines);
    void (*scan)(const Lines& lines);
    void (*normalize)(bool centred, float epsilon, const Lines& lines);  // both steps are 1, or both line steps

    void (*pool)(const PoolRow& row);
    // Pools windows of 2x2 at a stride of 2 in a plane, to `rows` by `columns`. A mean is a quarter of the sum.
    void (*halve)(graph::PoolKind kind, Block<const float> in, Block<float> out, int rows, int columns);
    void (*blend)(const Blend& blend);
    void (*look_up)(const Lookup& lookup);
    int (*sample_taps)(const SampleTaps& taps);  // returns how many
    // out[i] = first + i * step, for a Gemm's tables.
    void (*count_up)(int* out, Index count, Index first, Index step);
};

}  // namespace dunnock::cpu
