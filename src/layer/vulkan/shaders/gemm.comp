#version 450
#extension GL_GOOGLE_include_directive : require
// The tiled implicit GEMM. A group goes through the depth a step at a time, by way of shared memory. Where registers
// are plentiful, it reads the next step's chunks into them while it multiplies.
// KERNEL_gemm_dots adds integer dot products, and KERNEL_gemm_matrices cooperative matrices for float16.

#ifdef KERNEL_gemm_dots
#extension GL_EXT_spirv_intrinsics : require
#endif
#ifdef KERNEL_gemm_matrices
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

#define EVERY_OP false
#define SCRATCH 0
#include "prelude.glsl"

// Shared memory holds a line of chunks for each row and then for each column. The odd pitch spreads them over banks.
const int step_chunks = 4, pitch = step_chunks + 1, lines_at_once = group_threads / step_chunks;
const int columns_at = tile_rows * pitch, operand_chunks = (tile_rows + tile_columns) * pitch;
const int row_loads = tile_rows / lines_at_once, column_loads = tile_columns / lines_at_once;

// A thread owns quads of columns that are threads_across apart, in rows that are threads_down apart.
const int tile_quads = tile_columns / 4, own_count = tile_rows * tile_quads / group_threads;
const int own_quads = own_count > 8 ? 2 : 1, own_rows = own_count / own_quads;
const int threads_across = tile_quads / own_quads, threads_down = group_threads / threads_across;

int row_in_tile(int own) { return thread() / threads_across + own % own_rows * threads_down; }
int quad_in_tile(int own) { return thread() % threads_across + own / own_rows * threads_across; }

uvec4 sums[own_count];  // the bits of floats, or for int8 of ints

uvec4 add_sums(uvec4 a, uvec4 b) {
    return product_type == type_int8 ? a + b : floatBitsToUint(uintBitsToFloat(a) + uintBitsToFloat(b));
}

#ifdef KERNEL_gemm_matrices
#include "multiply_matrices.glsl"
#else
#include "multiply_threads.glsl"
#endif

int line_of(int load) { return thread() / step_chunks + load * lines_at_once; }

Pixel windows[row_loads];
int weights_at[column_loads];
uvec4 next_inputs[row_loads], next_weights[column_loads];

// Selects a chunk's first `count` elements. What lies past a row's end may be anything, NaN included.
uvec4 first_elements(int count) {
    ivec4 bits = clamp(min(count, 16) * (32 / quads_in_chunk(product_type)) - ivec4(0, 32, 64, 96), 0, 32);
    return ~((uvec4(~0U) << (bits / 2)) << (bits - bits / 2));
}

void read_step(int first_chunk, int end_chunk, int first_input) {
    int wanted = first_chunk + thread() % step_chunks, chunk = min(wanted, end_chunk - 1);
    int chunk_length = 4 * quads_in_chunk(product_type);
    int channel = modulo(chunk, args.product.tap_chunks) * chunk_length, count = args.product.inputs - channel;
    Pixel tap = tap_of(divide(chunk, args.product.tap_chunks));
    uvec4 mask = first_elements(wanted == chunk ? count : 0);
    UNROLL for (int i = 0; i < row_loads; ++i) {
        bool inside = is_inside(windows[i], tap);
        int at = windows[i].at + tap.at;
        if (direct) {
            uvec4 bits = in0_quads[inside ? uint(at + first_input + channel) / uint(chunk_length) : 0U];
            next_inputs[i] = inside ? bits & mask : uvec4(0U);
        } else {
            next_inputs[i] = input_chunk(product_type, input_format, inside, at, first_input + channel, count) & mask;
        }
    }
    UNROLL for (int i = 0; i < column_loads; ++i) next_weights[i] = weights_quads[weights_at[i] + chunk] & mask;
}

void share_step() {
    UNROLL for (int i = 0; i < row_loads; ++i) {
        tile[line_of(i) * pitch + thread() % step_chunks] = next_inputs[i];
    }
    UNROLL for (int i = 0; i < column_loads; ++i) {
        tile[columns_at + line_of(i) * pitch + thread() % step_chunks] = next_weights[i];
    }
}

// Takes the first of the thread's sums and moves the rest up. An index that varied would force them out of registers.
uvec4 next_sum() {
    uvec4 first = sums[0];
    UNROLL for (int i = 1; i < own_count; ++i) sums[i - 1] = sums[i];
    return first;
}

int spare_index(int tile_number, int split, int own) {
    return ((tile_number * args.product.splits.value + split) * own_count + own) * group_threads + thread();
}

// Leaves the group's sums with those of the tile's other splits, and says whether it came last.
bool completes_tile(int tile_number, int split) {
    for (int own = 0; own < own_count; ++own) spare_quads[spare_index(tile_number, split, own)] = next_sum();
    barrier_with_memory();
    if (thread() == 0) {
        memoryBarrierBuffer();
        bool last = atomicAdd(counters_words[tile_number], 1U) == uint(args.product.splits.value - 1);
        if (last) atomicExchange(counters_words[tile_number], 0U);
        tile[0] = uvec4(last);
    }
    barrier_with_memory();
    memoryBarrierBuffer();
    return tile[0][0] != 0U;
}

uvec4 total_of_splits(int tile_number, int own) {
    uvec4 total = uvec4(0U);
    for (int split = 0; split < args.product.splits.value; ++split) {
        total = add_sums(total, spare_quads[spare_index(tile_number, split, own)]);
    }
    return total;
}

void main() {
    int band = divide(group(), args.product.column_tiles), part = divide(band, args.product.row_tiles);
    int row_tile = modulo(band, args.product.row_tiles), column_tile = modulo(group(), args.product.column_tiles);
    int plane = divide(part, args.product.splits), split = modulo(part, args.product.splits);
    int rows = args.product.rows - row_tile * tile_rows, columns = args.product.columns - column_tile * tile_columns;
    int first_row = plane * args.product.plane_rows + row_tile * tile_rows;
    int first_column = plane * args.product.plane_columns + column_tile * tile_columns;

    // Lines past the last row or column repeat it.
    UNROLL for (int i = 0; i < row_loads; ++i) {
        windows[i] = window_of(first_row + min(line_of(i), rows - 1));
    }
    int plane_at = locate(weights_slot, first_row) / (4 * quads_in_chunk(product_type));
    UNROLL for (int i = 0; i < column_loads; ++i) {
        int column = column_of_line(line_of(i));
        weights_at[i] = plane_at + (first_column + min(column, columns - 1)) * args.product.weight_pitch;
    }

    int chunk = split * args.product.split_chunks, end = min(chunk + args.product.split_chunks, args.product.chunks);
    begin_sums();
    if (reads_ahead) read_step(chunk, end, plane * args.product.plane_inputs);
    for (;;) {
        if (!reads_ahead) read_step(chunk, end, plane * args.product.plane_inputs);
        share_step();
        barrier();
        chunk += step_chunks;
        if (reads_ahead && chunk < end) read_step(chunk, end, plane * args.product.plane_inputs);
        multiply_step();
        barrier();
        if (chunk >= end) break;
    }
    end_sums();

    int tile_number = (plane * args.product.row_tiles.value + row_tile) * args.product.column_tiles.value + column_tile;
    if (is_split && !completes_tile(tile_number, split)) return;
    vec4 scale, bias;
    [[dont_unroll]] for (int own = 0;;) {
        int column = 4 * quad_in_tile(own);
        Place place = place_at(first_row + row_in_tile(own), first_column + column, columns - column);
        if (own % own_rows == 0 && column < columns) scale = scale_at(place), bias = bias_at(place);
        uvec4 sum = is_split ? total_of_splits(tile_number, own) : next_sum();
        if (row_in_tile(own) < rows && column < columns) {
            finish_quad(decode(product_type == type_int8 ? type_int32 : type_float32, sum) * scale + bias, place);
        }
        if (++own == own_count) break;
    }
}
