#pragma once

#include "layer/cuda/kernels/matrices.cuh"

namespace dunnock::cuda {

// Attention on tensor cores, without its matrix of scores: gpu::Kernel::matrix_attention.
//
// Each of four warps takes 16 queries through 64 keys at a time, with a running softmax in float32. The scores' sums
// lie just as the next product wants its left operand, so they never leave the registers. Values load while keys are
// multiplied, and the next keys while the values are.
class MatrixAttention {
    static constexpr int rows = attention_rows, pitch = attention_pitch;
    static constexpr int most_chunks = 16, result_pitch = 2 * pitch;  // the results take the place of keys and values

public:
    FN explicit MatrixAttention(const Parameters& parameters) : t(parameters), args(parameters.arguments) {}

    FN void run() {
        const int head = t.divide(group(), args.product.row_tiles),
                  first = rows * t.modulo(group(), args.product.row_tiles);
        first_row = head * args.sequence.queries + first;
        last_row = min(rows, args.sequence.queries - first) - 1;
        t.await_inputs();
        if (args.product.type == type_float16) {
            attend<type_float16>();
        } else if (architecture() >= 80) {
            attend<type_bfloat16>();
        }
        barrier();
        KEEP_LOOP for (int row = thread() / 16; row <= last_row; row += group_threads / 16) {
            KEEP_LOOP for (int quad = thread() % 16; quad < args.walk.quads.value; quad += 16) {
                t.store_pixel(t.place_at(first_row + row, 4 * quad, t.columns_from(quad)),
                              results()[row * result_pitch + quad]);
            }
        }
    }

private:
    FN static uvec4* tile_of(int slot) { return shared_memory<uvec4>() + slot * rows * pitch; }
    FN static vec4* results() { return reinterpret_cast<vec4*>(tile_of(1)); }

    // Up to 64 rows of a slot, with zeros below them and up to an even number of chunks.
    template <typename Start>
    FN void load(int slot, int count, int width, Start start_of_row) {
        for (int chunk = thread() % 8; chunk < (width + 15) / 16 * 2; chunk += 8) {
            UNROLL for (int i = 0; i < rows; i += group_threads / 8) {
                const int row = i + thread() / 8, bytes = row < count ? 2 * min(max(width - 8 * chunk, 0), 8) : 0;
                const auto at = static_cast<uint>(bytes > 0 ? start_of_row(row) / 8 + chunk : 0);
                copy_chunk(tile_of(slot) + row * pitch + chunk, t.slots[slot] + Address{chunk_bytes} * at, bytes);
            }
        }
        commit_copies();
    }

    FN void load_keyed(int slot, int first_key, int step, int width) {
        const int at = t.locate(slot, first_row) + first_key * step;
        load(slot, args.sequence.count - first_key, width, [&](int row) { return at + row * step; });
    }

    template <int type>
    FN void score(vec4 (&scores)[8], int first_key) {
        KEEP_LOOP for (int chunk = 0; 8 * chunk < args.sequence.width; chunk += 2) {
            const uvec4 a = load_matrices(tile_of(0) + (thread() / 32 * 16 + a_row()) * pitch + chunk + a_chunk());
            UNROLL for (int j = 0; j < 8; j += 2) {
                const uvec4 b = load_matrices(tile_of(1) + (8 * j + b_row()) * pitch + chunk + b_chunk());
                multiply_fragments<type>(scores[j], a, b[0], b[1]);
                multiply_fragments<type>(scores[j + 1], a, b[2], b[3]);
            }
        }
        const int own_key = first_key + thread() % 4 * 2, last_key = args.sequence.count - 1;
        UNROLL for (int j = 0; j < 8; ++j) scores[j] = scores[j] * vec4(args.lines.factor);
        if (args.lines.second != 0) {
            UNROLL for (int half = 0; half < 2; ++half) {
                const int at = t.locate(3, first_row + min(own_row() + 8 * half, last_row));
                UNROLL for (int i = 0; i < 16; ++i) {
                    scores[i / 2][2 * half + i % 2] +=
                        t.load_float(3, at + min(own_key + i / 2 * 8 + i % 2, last_key) * t.step_of(3));
                }
            }
        }
        UNROLL for (int i = 0; i < 32; ++i) {
            if (own_key + i / 4 * 8 + i % 2 > last_key)
                scores[i / 4][i % 4] = uintBitsToFloat(0xff800000U);  // -infinity
        }
    }

    FN static int own_row() { return thread() / 32 * 16 + thread() % 32 / 4; }

    // Combines what the four lanes of a row hold. Items 0 and 1 are of one row, and 2 and 3 of another.
    FN vec4 across_rows(int kind, vec4 x) {
        UNROLL for (int i = 0; i < 4; i += 2) {
            float all = t.combine_one(kind, x[i], x[i + 1]);
            all = t.combine_one(kind, all, shuffle_xor(all, 1));
            x[i] = x[i + 1] = t.combine_one(kind, all, shuffle_xor(all, 2));
        }
        return x;
    }

    template <int type>
    FN void attend() {
        const Sequence& sequence = args.sequence;
        load(0, last_row + 1, sequence.width, [&](int row) { return t.locate(0, first_row + row); });
        load_keyed(1, 0, sequence.key_step, sequence.width);
        vec4 sums[most_chunks] = {}, peak(-LARGEST_FLOAT), total(0.0F);
        KEEP_LOOP for (int first_key = 0; first_key < sequence.count; first_key += rows) {
            wait_for_copies<0>();
            barrier();
            load_keyed(2, first_key, sequence.value_step, args.walk.columns);
            vec4 scores[8] = {};
            score<type>(scores, first_key);

            const vec4 old_peak = peak;
            UNROLL for (int j = 0; j < 8; ++j) peak = t.combine(reduce_max, peak, scores[j]);
            peak = across_rows(reduce_max, peak);
            const vec4 decay = t.exp_of(old_peak - peak);
            total = total * decay;
            UNROLL for (int j = 0; j < most_chunks; ++j) sums[j] = sums[j] * decay;
            uvec4 weights[4];
            UNROLL for (int j = 0; j < 8; ++j) {
                const vec4 weight = t.exp_of(scores[j] - peak);
                const uvec4 bits = t.encode(type, weight);
                total = total + weight;
                weights[j / 2][j % 2 * 2] = t.pack_halves(bits[0], bits[1]);
                weights[j / 2][j % 2 * 2 + 1] = t.pack_halves(bits[2], bits[3]);
            }

            wait_for_copies<0>();
            barrier();
            if (sequence.count - first_key > rows) load_keyed(1, first_key + rows, sequence.key_step, sequence.width);
            UNROLL for (int j = 0; j < most_chunks; j += 2) {
                if (8 * j >= args.walk.columns) continue;
                UNROLL for (int k = 0; k < 4; ++k) {
                    const uvec4 b = load_matrices_transposed(tile_of(2) + (16 * k + a_row()) * pitch + j + a_chunk());
                    multiply_fragments<type>(sums[j], weights[k], b[0], b[1]);
                    multiply_fragments<type>(sums[j + 1], weights[k], b[2], b[3]);
                }
            }
        }
        total = across_rows(reduce_sum, total);
        const float upper = 1.0F / total[0], lower = 1.0F / total[2];
        barrier();
        auto* pairs = reinterpret_cast<Vector<float, 2>*>(results() + own_row() * result_pitch) + thread() % 4;
        UNROLL for (int j = 0; j < most_chunks; ++j) {
            pairs[4 * j] = {sums[j][0] * upper, sums[j][1] * upper};
            pairs[4 * j + 16 * result_pitch] = {sums[j][2] * lower, sums[j][3] * lower};
        }
    }

    Thread<1, false> t;
    const Arguments& args;
    int first_row = 0;  // in the walk
    int last_row = 0;   // in the tile
};

}  // namespace dunnock::cuda
