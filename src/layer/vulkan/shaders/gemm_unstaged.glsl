// gemm.comp's sums where the GPU shares the host's memory. Each thread reads its own operands through the cache: on
// Mali, shared memory is that same cache, and a copy into it only costs time. The tile's shape is then no constant, so
// all tiles of one area share a pipeline.

#define tile_rows args.product.tile_rows
#define tile_columns (4 * own_quads * args.product.threads_across.value)
#define SIGNAL came_last
shared uvec4 came_last;

int row_in_tile(int own) { return divide(thread(), args.product.threads_across) * own_rows + own % own_rows; }
int quad_in_tile(int own) { return modulo(thread(), args.product.threads_across) * own_quads + own / own_rows; }

void compute_sums() {
    UNROLL for (int own = 0; own < own_count; ++own) sums[own] = uvec4(0U);
    int first_row = row_in_tile(0), first_column = 4 * quad_in_tile(0);
    if (first_row >= block.rows || first_column >= block.columns) return;
    for (int chunk = block.first_chunk;;) {
        Pixel tap = tap_of(divide(chunk, args.product.tap_chunks));
        int starts[own_rows];  // negative outside the image
        UNROLL for (int row = 0; row < own_rows; ++row) {
            Pixel window = window_at(first_row + row);
            starts[row] = is_inside(window, tap) ? window.at + tap.at : -1;
        }
        for (int channel = modulo(chunk, args.product.tap_chunks) * 4 * quads_in_chunk(product_type);;) {
            int count = args.product.inputs - channel;
            uvec4 mask = first_elements(count), inputs[own_rows];
            UNROLL for (int row = 0; row < own_rows; ++row) {
                inputs[row] = read_inputs(starts[row] >= 0, starts[row], channel, count) & mask;
            }
            UNROLL for (int i = 0; i < 4 * own_quads; ++i) {
                uvec4 weights = weights_quads[weights_of(first_column + i) + chunk] & mask;
                UNROLL for (int row = 0; row < own_rows; ++row) {
                    int own = i / 4 * own_rows + row;
                    sums[own][i % 4] = add_products(sums[own][i % 4], inputs[row], weights);
                }
            }
            channel += 4 * quads_in_chunk(product_type);
            if (++chunk == block.end_chunk || channel >= args.product.inputs) break;
        }
        if (chunk == block.end_chunk) break;
    }
}
