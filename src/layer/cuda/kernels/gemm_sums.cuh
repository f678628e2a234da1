#pragma once

#include "layer/cuda/kernels/matrices.cuh"

namespace dunnock::cuda {

// A thread's share of a GEMM tile's sums, and the three ways to add a step to them: FMA for float32, a warp's tensor
// instructions, and a warpgroup's. All three lay the sums out alike. Those of int8 are the bits of ints.
//
// A step holds the tile's rows of inputs and then its rows of weights, with chunk c of row r at c ^ r % 8, so that no
// access has a bank conflict. That is also the 128-byte swizzle of a warpgroup's instructions.
template <int shape_index>
class GemmSums {
    static constexpr TileShape shape = tile_shapes[shape_index];
    static constexpr int rows = shape.rows, step_chunks = shape.step_chunks, slices = shape.slices;
    static constexpr int warps_down = rows / shape.warp_rows, warps_across = shape.columns / shape.warp_columns;
    static constexpr int bands = shape.warp_rows / 16, fragments = shape.warp_columns / 8;
    static constexpr bool in_warpgroups = shape.in_warpgroups();
    static constexpr int sum_pitch = shape.sum_pitch();

public:
    FN static int swizzled(int row, int chunk) { return row * step_chunks + (chunk ^ (row & 7)); }

    // `chunks` of the step are not zeros. A warpgroup only starts the work, and `complete` waits for it.
    FN void add(int type, const uvec4* step, int chunks) {
        if constexpr (in_warpgroups) {
            if (type == type_float16) add_in_warpgroup<type_float16>(step);
            if (type != type_float16) add_in_warpgroup<type_bfloat16>(step);
        } else if (type == type_float16) {
            add_in_warp<type_float16>(step);
        } else if (type == type_float32) {
            add_floats(step, chunks);
        } else if (type == type_int8) {
            add_in_warp<type_int8>(step);
        } else if (architecture() >= 80) {
            add_in_warp<type_bfloat16>(step);
        }
    }

    FN void complete() {
        if constexpr (in_warpgroups) wait_for_warpgroup_products();
    }

    // As [slices][rows][sum_pitch].
    FN void leave(uvec4* memory) {
        const int row = slice() * rows + warp_row() + thread() % 32 / 4;
        auto* target =
            reinterpret_cast<Vector<float, 2>*>(memory) + (row * sum_pitch + warp_column()) / 2 + thread() % 4;
        UNROLL for (int i = 0; i < 2 * bands; ++i) {
            UNROLL for (int j = 0; j < fragments; ++j) {
                if constexpr (in_warpgroups) settle(sums[i / 2][j]);
                target[4 * (i * sum_pitch + j)] = {sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]};
            }
        }
    }

private:
    FN int slice() const { return slices == 1 ? 0 : own_warp / (warps_down * warps_across); }
    FN int warp_row() const { return own_warp % warps_down * 16 * bands; }
    FN int warp_column() const { return own_warp / warps_down % warps_across * 8 * fragments; }

    FN void add_floats(const uvec4* step, int chunks) {
        const auto* floats = reinterpret_cast<const vec4*>(step);
        const int row = warp_row() + thread() % 32 / 4, column = rows + warp_column() + thread() % 4 * 2;
        KEEP_LOOP for (int chunk = slice(); chunk < chunks; chunk += slices) {
            vec4 a[2 * bands];
            UNROLL for (int i = 0; i < 2 * bands; ++i) a[i] = floats[swizzled(row, chunk) + 8 * i * step_chunks];
            UNROLL for (int j = 0; j < 8; ++j) {
                const vec4 b = floats[swizzled(column + j % 2, chunk) + j / 2 * 8 * step_chunks];
                UNROLL for (int k = 0; k < 4; ++k) {
                    UNROLL for (int i = 0; i < 2 * bands; ++i) sums[i / 2][j / 2][i % 2 * 2 + j % 2] += a[i][k] * b[k];
                }
            }
        }
    }

    template <int type>
    FN void add_in_warp(const uvec4* step) {
        UNROLL for (int part = 0; part < step_chunks / 2; part += slices) {
            const int chunk = 2 * (part + slice());
            const uvec4* left = step + swizzled(warp_row() + a_row(), chunk + a_chunk());
            const uvec4* right = step + swizzled(rows + warp_column() + b_row(), chunk + b_chunk());
            const uvec4 b[2] = {load_matrices(right), load_matrices(right + 16 * step_chunks)};
            UNROLL for (int i = 0; i < bands; ++i) {
                const uvec4 a = load_matrices(left + 16 * i * step_chunks);
                UNROLL for (int j = 0; j < 4; ++j) {
                    multiply_fragments<type>(sums[i][j], a, b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
                }
            }
        }
    }

    template <int type>
    FN void add_in_warpgroup(const uvec4* step) {
        static_assert(bands == 1);
        const Address left = descriptor(step + warp_row() / 64 * 64 * step_chunks);
        const Address right = descriptor(step + (rows + warp_column()) * step_chunks);
        begin_warpgroup_products();
        UNROLL for (int chunk = 0; chunk < step_chunks; chunk += 2) {
            wgmma_64xNx16<type, 8 * fragments>(sums[0], left + chunk, right + chunk);
        }
        commit_warpgroup_products();
    }

    const uint own_warp = warp();
    vec4 sums[bands][fragments] = {};
};

}  // namespace dunnock::cuda
