// gemm_staged.glsl's products, with each thread multiplying for its own sums. It fits the least shared memory, 16 KiB.

shared uvec4 tile[operand_chunks];

// The first columns of all quads come first, so that neighbouring threads read neighbouring lines.
int column_of_line(int line) { return line % tile_quads * 4 + line / tile_quads; }

void begin_sums() {
    UNROLL for (int own = 0; own < own_count; ++own) sums[own] = uvec4(0U);
}

void multiply_step() {
    [[dont_unroll]] for (int chunk = 0;;) {
        uvec4 weights[8];
        UNROLL for (int i = 0; i < 4 * own_quads; ++i) {
            weights[i] = tile[columns_at + (i % 4 * tile_quads + quad_in_tile(i / 4 * own_rows)) * pitch + chunk];
        }
        UNROLL for (int row = 0; row < own_rows; ++row) {
            uvec4 inputs = tile[row_in_tile(row) * pitch + chunk];
            UNROLL for (int i = 0; i < 4 * own_quads; ++i) {
                int own = i / 4 * own_rows + row;
                sums[own][i % 4] = add_products(sums[own][i % 4], inputs, weights[i]);
            }
        }
        if (++chunk == step_chunks) break;
    }
}

void end_sums() {}
