// gemm.comp's products, with each thread multiplying for its own sums. It fits the least shared memory, 16 KiB.

shared uvec4 tile[operand_chunks];

// The first columns of all quads come first, so that neighbouring threads read neighbouring lines.
int column_of_line(int line) { return line % tile_quads * 4 + line / tile_quads; }

#ifdef KERNEL_gemm_dots
// OpSDot on packed bytes. Older releases of glslang have no name for it.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);
#endif

uint add_products(uint sum, uvec4 a, uvec4 b) {
    UNROLL for (int quad = 0; quad < quads_in_chunk(product_type); ++quad) {
#ifdef KERNEL_gemm_dots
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
