// gemm.comp's sums on a card. The group goes through the depth a step at a time, by way of shared memory, and reads the
// next step's chunks into registers while it multiplies.

// Shared memory holds a line of chunks for each row and then for each column. The odd pitch spreads them over banks.
const int step_chunks = 4, pitch = step_chunks + 1, lines_at_once = group_threads / step_chunks;
const int columns_at = tile_rows * pitch, operand_chunks = (tile_rows + tile_columns) * pitch;
const int row_loads = tile_rows / lines_at_once, column_loads = tile_columns / lines_at_once;

const int tile_quads = tile_columns / 4;
const int threads_across = tile_quads / own_quads, threads_down = group_threads / threads_across;

int row_in_tile(int own) { return thread() / threads_across + own % own_rows * threads_down; }
int quad_in_tile(int own) { return thread() % threads_across + own / own_rows * threads_across; }

#ifdef MATRICES
#include "multiply_matrices.glsl"
#else
#include "multiply_threads.glsl"
#endif
#define SIGNAL tile[0]

int line_of(int load) { return thread() / step_chunks + load * lines_at_once; }

Pixel windows[row_loads];
int weights_at[column_loads];
uvec4 next_inputs[row_loads], next_weights[column_loads];

void read_step(int first_chunk) {
    int wanted = first_chunk + thread() % step_chunks, chunk = min(wanted, block.end_chunk - 1);
    int channel = modulo(chunk, args.product.tap_chunks) * 4 * quads_in_chunk(product_type);
    int count = args.product.inputs - channel;
    Pixel tap = tap_of(divide(chunk, args.product.tap_chunks));
    uvec4 mask = first_elements(wanted == chunk ? count : 0);
    UNROLL for (int i = 0; i < row_loads; ++i) {
        next_inputs[i] = read_inputs(is_inside(windows[i], tap), windows[i].at + tap.at, channel, count) & mask;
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

void compute_sums() {
    UNROLL for (int i = 0; i < row_loads; ++i) windows[i] = window_at(line_of(i));
    UNROLL for (int i = 0; i < column_loads; ++i) weights_at[i] = weights_of(column_of_line(line_of(i)));
    begin_sums();
    read_step(block.first_chunk);
    for (int chunk = block.first_chunk;;) {
        share_step();
        barrier();
        chunk += step_chunks;
        if (chunk < block.end_chunk) read_step(chunk);
        multiply_step();
        barrier();
        if (chunk >= block.end_chunk) break;
    }
    end_sums();
}
