#pragma once

#include <type_traits>

#include "layer/cuda/kernels/matrices.cuh"

namespace dunnock::cuda {

// Convolution and MatMul as a tiled, implicit GEMM: gpu::Kernel::gemm.
//
// Both operands reach shared memory as rows of 8 chunks, several steps ahead of the arithmetic, with chunk c of row r
// at c ^ r % 8 so that no access has a bank conflict. That is the same for every type. float32 then uses FMA and the
// others tensor cores, with the same layout of sums. The sums pass through shared memory, so that the chain takes
// four neighbouring columns and the stores fill whole lines.
template <int shape_index>
class Gemm {
    static constexpr TileShape shape = tile_shapes[shape_index];
    static constexpr int rows = shape.rows, columns = shape.columns, threads = shape.threads();
    static constexpr int slices = shape.slices, stages = shape.stages, sum_pitch = shape.sum_pitch();
    static constexpr int warp_rows = shape.warp_rows, bands = warp_rows / 16,
                         stage_chunks = (rows + columns) * step_chunks;
    // Rows from one of a thread's chunks to its next; and the same for its results.
    static constexpr int load_step = threads / step_chunks, result_step = threads / (columns / 4);
    static constexpr int pass_rows = std::min(4, rows / result_step);

    using Common = Thread<pass_rows, false>;
    using Pixel = typename Common::Pixel;
    using Place = typename Common::Place;
    template <int type>
    using Sums = std::conditional_t<type == type_int8, ivec4, vec4>[bands][4];

public:
    FN explicit Gemm(const Parameters& parameters) : t(parameters), product(parameters.arguments.product) {}

    FN void run() {
        const int by_column = t.divide(group(), product.column_tiles), by_row = t.divide(by_column, product.row_tiles);
        const int plane = t.divide(by_row, product.splits), row_tile = t.modulo(by_column, product.row_tiles);
        const int column_tile = t.modulo(group(), product.column_tiles);
        split = t.modulo(by_row, product.splits);
        tile = (plane * product.row_tiles.value + row_tile) * product.column_tiles.value + column_tile;
        first_row = plane * product.plane_rows + row_tile * rows;
        last_row = min(rows, product.rows - row_tile * rows) - 1;
        first_column = plane * product.plane_columns + column_tile * columns;
        last_column = min(columns, product.columns - column_tile * columns) - 1;
        first_input = plane * product.plane_inputs;

        // Rows and columns past the end repeat the last, and are never stored.
        if (thread() < rows) {
            const Pixel window = t.window_of(first_row + min(thread(), last_row));
            shared_memory<ivec4>()[thread()] = {window.at, window.z, window.y, window.x};
        }
        barrier();
        wait_for_earlier_launches();
        switch (product.type) {
            case type_float32: accumulate<type_float32>(); break;
            case type_float16: accumulate<type_float16>(); break;
            case type_int8: accumulate<type_int8>(); break;
            default:
                if (architecture() >= 80) accumulate<type_bfloat16>();
        }
        finish();
    }

private:
    FN static uvec4* stage_at(int stage) { return shared_memory<uvec4>() + rows + stage * stage_chunks; }
    FN static int swizzled(int row, int chunk) { return row * step_chunks + (chunk ^ (row & 7)); }

    FN static int slice() { return thread() / (threads / slices); }
    FN static int warp_row() { return thread() / columns % (rows / warp_rows) * warp_rows; }
    FN static int warp_column() { return thread() % columns / 32 * 32; }

    FN static Pixel window_at(int row) {
        const ivec4 window = shared_memory<ivec4>()[row];
        return {window[0], window[1], window[2], window[3]};
    }

    // A thread has the same chunk in each of its rows, so it works out one tap for them all.
    template <int type>
    FN void load(uvec4* stage, int chunk, int weights_at) {
        constexpr int size = type == type_float32 ? 4 : type == type_int8 ? 1 : 2, length = chunk_bytes / size;
        const int number = t.divide(chunk, product.tap_chunks),
                  input = (chunk - number * product.tap_chunks.value) * length;
        const int count = chunk < product.chunks ? min(length, product.inputs - input) : 0,
                  row = thread() / step_chunks;
        const Pixel tap = t.tap_of(number);
        uvec4* target = stage + swizzled(row, thread() % step_chunks);

        UNROLL for (int i = 0; i < columns; i += load_step) {
            const int at =
                weights_at / length + (first_column + min(row + i, last_column)) * product.weight_pitch + chunk;
            copy_chunk(target + (rows + i) * step_chunks, t.slots[weights_slot], count > 0 ? at : 0, count * size);
        }
        if (product.direct != 0) {
            UNROLL for (int i = 0; i < rows; i += load_step) {
                const Pixel window = window_at(row + i);
                const bool reads = count > 0 && t.is_inside(window, tap);
                const auto at = static_cast<uint>(window.at + tap.at + first_input + input) / length;
                copy_chunk(target + i * step_chunks, t.slots[0], reads ? static_cast<int>(at) : 0,
                           reads ? count * size : 0);
            }
            return;
        }
        KEEP_LOOP for (int i = 0; i < rows; i += load_step) {
            const Pixel window = window_at(row + i);
            const bool inside = t.is_inside(window, tap);
            const int at = window.at + tap.at, channel = first_input + input;
            target[i * step_chunks] = count <= 0 ? uvec4(0U)
                                      : type == type_float32 || t.type_of(t.format_of(0)) == type_float32
                                          ? t.input_chunk(type, type_float32, inside, at, channel, count)
                                          : t.input_chunk(type, type, inside, at, channel, count);
        }
    }

    FN static void multiply_floats(const uvec4* stage, Sums<type_float32>& sums) {
        const auto* floats = reinterpret_cast<const vec4*>(stage);
        const int row = warp_row() + thread() % 32 / 4, column = rows + warp_column() + thread() % 4 * 2;
        KEEP_LOOP for (int chunk = slice(); chunk < step_chunks; chunk += slices) {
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
    FN static void multiply_matrices(const uvec4* stage, Sums<type>& sums) {
        UNROLL for (int part = 0; part < step_chunks / 2; part += slices) {
            const int chunk = 2 * (part + slice());
            const uvec4* left = stage + swizzled(warp_row() + a_row(), chunk + a_chunk());
            const uvec4* right = stage + swizzled(rows + warp_column() + b_row(), chunk + b_chunk());
            const uvec4 b[2] = {load_matrices(right), load_matrices(right + 16 * step_chunks)};
            UNROLL for (int i = 0; i < bands; ++i) {
                const uvec4 a = load_matrices(left + 16 * i * step_chunks);
                UNROLL for (int j = 0; j < 4; ++j) {
                    multiply_fragments<type>(sums[i][j], a, b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
                }
            }
        }
    }

    // Leaves the sums in shared memory, as [slices][rows][sum_pitch].
    template <int type>
    FN void accumulate() {
        const int first_chunk = split * product.split_chunks, weights_at = t.locate(weights_slot, first_row);
        const int steps = (min(product.split_chunks, product.chunks - first_chunk) + step_chunks - 1) / step_chunks;
        const int depth = architecture() >= 80 ? stages : 2;
        Sums<type> sums = {};
        // The first rounds only fill the pipeline. A round refills the stage that the round before it has read.
        KEEP_LOOP for (int round = 0, filled = 0; round < steps + depth - 1; ++round) {
            if (round >= depth - 1) {
                wait_for_copies<stages - 2>();
                barrier();
            }
            if (round < steps) {
                load<type>(stage_at(filled), first_chunk + round * step_chunks + thread() % step_chunks, weights_at);
            }
            commit_copies();
            filled = filled == depth - 1 ? 0 : filled + 1;
            if (round < depth - 1) continue;
            if constexpr (type == type_float32) {
                multiply_floats(stage_at(filled), sums);
            } else {
                multiply_matrices<type>(stage_at(filled), sums);
            }
        }
        barrier();
        using Pair = Vector<std::conditional_t<type == type_int8, int, float>, 2>;
        const int row = slice() * rows + warp_row() + thread() % 32 / 4;
        Pair* target = reinterpret_cast<Pair*>(stage_at(0)) + (row * sum_pitch + warp_column()) / 2 + thread() % 4;
        UNROLL for (int i = 0; i < 2 * bands; ++i) {
            UNROLL for (int j = 0; j < 4; ++j) {
                target[4 * (i * sum_pitch + j)] = {sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]};
            }
        }
    }

    FN uvec4 add(uvec4 a, uvec4 b) {
        UNROLL for (int i = 0; i < 4; ++i) {
            a[i] = product.type == type_int8 ? a[i] + b[i]
                                             : floatBitsToUint(uintBitsToFloat(a[i]) + uintBitsToFloat(b[i]));
        }
        return a;
    }

    FN uvec4 own_sums(int row, int quad) {
        const uvec4* sums = stage_at(0) + row * (sum_pitch / 4) + quad;
        uvec4 total = sums[0];
        UNROLL for (int i = 1; i < slices; ++i) total = add(total, sums[i * rows * (sum_pitch / 4)]);
        return total;
    }

    FN int spare_at(int part, int row, int quad) {
        return ((tile * product.splits.value + part) * rows + row) * (columns / 4) + quad;
    }

    // Hands this split's sums over, and says whether it was the last to do so.
    FN bool is_last_split(int quad) {
        for (int row = thread() / (columns / 4); row <= last_row; row += result_step) {
            t.store_128(spare_slot, spare_at(split, row, quad), own_sums(row, quad));
        }
        fence();
        barrier();
        const auto last = static_cast<uint>(product.splits.value - 1);
        if (thread() == 0) {
            *shared_memory<uint>() = count_up(t.slots[counters_slot], tile, last);
            fence();
        }
        barrier();
        return *shared_memory<uint>() == last;
    }

    FN void finish() {
        const int quad = thread() % (columns / 4), column = min(4 * quad, last_column);
        Place place = {0, result_step, first_row + last_row, first_column + column, last_column + 1 - column};
        const vec4 scale = t.scale_at(place), bias = t.bias_at(place);
        barrier();
        if ((product.splits.value > 1 && !is_last_split(quad)) || 4 * quad > last_column) return;

        KEEP_LOOP for (int row = thread() / (columns / 4); row <= last_row; row += pass_rows * result_step) {
            uvec4 sums[pass_rows];
            if (product.splits.value == 1) {
                UNROLL for (int i = 0; i < pass_rows; ++i) sums[i] = own_sums(row + i * result_step, quad);
            } else {
                UNROLL for (int i = 0; i < pass_rows; ++i) sums[i] = uvec4(0U);
                UNROLL_BY_4 for (int part = 0; part < product.splits.value; ++part) {
                    UNROLL for (int i = 0; i < pass_rows; ++i) {
                        const int at = spare_at(part, min(row + i * result_step, last_row), quad);
                        sums[i] = add(sums[i], load_fresh(t.slots[spare_slot], at));
                    }
                }
            }
            typename Common::Quads x;
            UNROLL for (int i = 0; i < pass_rows; ++i) {
                const vec4 sum =
                    product.type == type_int8 ? t.decode(type_int32, sums[i]) : t.decode(type_float32, sums[i]);
                x.at[i] = sum * scale + bias;
            }
            place.row = first_row + row;
            t.finish(x, place);
        }
    }

    Common t;
    const Product& product;
    int tile = 0, split = 0, first_input = 0;
    int first_row = 0, first_column = 0;  // in the walk
    int last_row = 0, last_column = 0;    // in the tile
};

}  // namespace dunnock::cuda
