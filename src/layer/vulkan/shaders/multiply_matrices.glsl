// gemm_staged.glsl's products on cooperative matrices: float16 operands and float32 sums. Each subgroup takes a block
// of the tile, and at the end hands its sums to the threads through shared memory.

const int result_chunks = tile_rows * tile_quads;
shared uvec4 tile[result_chunks > operand_chunks ? result_chunks : operand_chunks];

#define AT_MOST(a, b) ((a) < (b) ? (a) : (b))
const int subgroups = group_threads / subgroup_size;
const int blocks_across = AT_MOST(subgroups >= 4 ? 2 : 1, tile_columns / matrix_columns);
const int blocks_down = AT_MOST(subgroups / blocks_across, tile_rows / matrix_rows);
const int matrices_down = tile_rows / matrix_rows / blocks_down;
const int matrices_across = tile_columns / matrix_columns / blocks_across;

#define Sums coopmat<float, gl_ScopeSubgroup, matrix_rows, matrix_columns, gl_MatrixUseAccumulator>
Sums matrices[matrices_down * matrices_across];

int column_of_line(int line) { return line; }
int matrix_row(int i) { return (int(gl_SubgroupID) / blocks_across % blocks_down * matrices_down + i) * matrix_rows; }
int matrix_column(int j) { return (int(gl_SubgroupID) % blocks_across * matrices_across + j) * matrix_columns; }

void begin_sums() {
    UNROLL for (int i = 0; i < matrices_down * matrices_across; ++i) matrices[i] = Sums(0.0F);
}

void multiply_step() {
    UNROLL for (int chunk = 0; chunk < step_chunks; chunk += matrix_depth / 8) {
        coopmat<float16_t, gl_ScopeSubgroup, matrix_rows, matrix_depth, gl_MatrixUseA> inputs[matrices_down];
        UNROLL for (int i = 0; i < matrices_down; ++i) {
            coopMatLoad(inputs[i], tile, matrix_row(i) * pitch + chunk, pitch, gl_CooperativeMatrixLayoutRowMajor);
        }
        UNROLL for (int j = 0; j < matrices_across; ++j) {
            coopmat<float16_t, gl_ScopeSubgroup, matrix_depth, matrix_columns, gl_MatrixUseB> weights;
            coopMatLoad(weights, tile, columns_at + matrix_column(j) * pitch + chunk, pitch,
                        gl_CooperativeMatrixLayoutColumnMajor);
            UNROLL for (int i = 0; i < matrices_down; ++i) {
                matrices[j * matrices_down + i] = coopMatMulAdd(inputs[i], weights, matrices[j * matrices_down + i]);
            }
        }
    }
}

void end_sums() {
    if (int(gl_SubgroupID) < blocks_down * blocks_across) {
        UNROLL for (int i = 0; i < matrices_down * matrices_across; ++i) {
            int at = matrix_row(i % matrices_down) * tile_quads + matrix_column(i / matrices_down) / 4;
            coopMatStore(matrices[i], tile, at, tile_quads, gl_CooperativeMatrixLayoutRowMajor);
        }
    }
    barrier();
    UNROLL for (int own = 0; own < own_count; ++own) sums[own] = tile[row_in_tile(own) * tile_quads + quad_in_tile(own)];
}
