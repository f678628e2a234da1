#version 450
#extension GL_GOOGLE_include_directive : require
// The tiled implicit GEMM. STAGED takes the operands through shared memory, and MATRICES then multiplies float16 on
// cooperative matrices. DOTS adds integer dot products.

#ifdef DOTS
#extension GL_EXT_spirv_intrinsics : require
#endif
#ifdef MATRICES
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

#ifdef STAGED
#define MOST_IN_ONE_QUAD 8
#else
#define MOST_IN_ONE_QUAD 1
#endif

#define EVERY_OP false
#define SCRATCH 0
#include "prelude.glsl"

// A thread owns one or two quads of columns in each of its rows.
const int own_quads = own_count > MOST_IN_ONE_QUAD ? 2 : 1, own_rows = own_count / own_quads;

uvec4 sums[own_count];  // the bits of floats, or for int8 of ints

// The group's part of the product. `rows` and `columns` count from its corner to the product's edges.
struct Block {
    int first_row, first_column, rows, columns;
    int first_input, first_chunk, end_chunk;
    int weights_at;
} block;

// Rows and columns past the last repeat it.
Pixel window_at(int row) { return window_of(block.first_row + min(row, block.rows - 1)); }
int weights_of(int column) { return block.weights_at + min(column, block.columns - 1) * args.product.weight_pitch; }

// Selects a chunk's first `count` elements. What lies past a row's end may be anything, NaN included.
uvec4 first_elements(int count) {
    ivec4 bits = clamp(min(count, 16) * (32 / quads_in_chunk(product_type)) - ivec4(0, 32, 64, 96), 0, 32);
    return ~((uvec4(~0U) << (bits / 2)) << (bits - bits / 2));
}

uvec4 read_inputs(bool inside, int at, int channel, int count) {
    if (!direct) return input_chunk(product_type, input_format, inside, at, block.first_input + channel, count);
    uvec4 bits = in0_quads[inside ? uint(at + block.first_input + channel) / uint(4 * quads_in_chunk(product_type)) : 0U];
    return inside ? bits : uvec4(0U);
}

#ifdef DOTS
// OpSDot on packed bytes. Older releases of glslang have no name for it.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);
#endif

uint add_products(uint sum, uvec4 a, uvec4 b) {
    UNROLL for (int quad = 0; quad < quads_in_chunk(product_type); ++quad) {
#ifdef DOTS
        sum += uint(packed_dot(a[quad], b[quad], 0));
#else
        vec4 x = quad_of_chunk(product_type, a, quad), w = quad_of_chunk(product_type, b, quad);
        // Four products of bytes are exact in a float, and many GPUs multiply ints slowly.
        float total = product_type == type_int8 ? 0.0F : uintBitsToFloat(sum);
        total = fma(x[3], w[3], fma(x[2], w[2], fma(x[1], w[1], fma(x[0], w[0], total))));
        sum = product_type == type_int8 ? sum + uint(int(total)) : floatBitsToUint(total);
#endif
    }
    return sum;
}

#ifdef STAGED
#include "gemm_staged.glsl"
#else
#include "gemm_unstaged.glsl"
#endif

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
        SIGNAL = uvec4(last);
    }
    barrier_with_memory();
    memoryBarrierBuffer();
    return SIGNAL[0] != 0U;
}

uvec4 add_sums(uvec4 a, uvec4 b) {
    return product_type == type_int8 ? a + b : floatBitsToUint(uintBitsToFloat(a) + uintBitsToFloat(b));
}

uvec4 total_of_splits(int tile_number, int own) {
    uvec4 total = uvec4(0U);
    for (int split = 0; split < args.product.splits.value; ++split) {
        total = add_sums(total, spare_quads[spare_index(tile_number, split, own)]);
    }
    return total;
}

void main() {
    int tile_number = divide(group(), args.product.splits), split = modulo(group(), args.product.splits);
    int band = divide(tile_number, args.product.column_tiles), plane = divide(band, args.product.row_tiles);
    int row_tile = modulo(band, args.product.row_tiles), column_tile = modulo(tile_number, args.product.column_tiles);
    block.rows = args.product.rows - row_tile * tile_rows;
    block.columns = args.product.columns - column_tile * tile_columns;
    block.first_row = plane * args.product.plane_rows + row_tile * tile_rows;
    block.first_column = plane * args.product.plane_columns + column_tile * tile_columns;
    block.first_input = plane * args.product.plane_inputs;
    block.first_chunk = split * args.product.split_chunks;
    block.end_chunk = min(block.first_chunk + args.product.split_chunks, args.product.chunks);
    block.weights_at = locate(weights_slot, block.first_row) / (4 * quads_in_chunk(product_type)) +
                       block.first_column * args.product.weight_pitch;
    compute_sums();

    if (is_split && !completes_tile(tile_number, split)) return;
    [[dont_unroll]] for (int own = 0;;) {
        int column = 4 * quad_in_tile(own);
        if (column >= block.columns) break;
        Place place = place_at(0, block.first_column + column, block.columns - column);
        vec4 scale = scale_at(place), bias = bias_at(place);
        [[dont_unroll]] for (;;) {
            uvec4 sum = is_split ? total_of_splits(tile_number, own) : next_sum();
            place.row = place.last_row = block.first_row + row_in_tile(own);
            if (row_in_tile(own) < block.rows) {
                finish_quad(decode(product_type == type_int8 ? type_int32 : type_float32, sum) * scale + bias, place);
            }
            if (++own % own_rows == 0) break;
        }
        if (own == own_count) break;
    }
}
