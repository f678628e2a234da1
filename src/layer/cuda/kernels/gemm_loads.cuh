#pragma once

#include "layer/cuda/kernels/gemm_sums.cuh"
#include "layer/cuda/kernels/gemm_tile.cuh"

namespace dunnock::cuda {

// Brings a GEMM's steps to shared memory. That is the same for every type. A thread has the same chunk in each of its
// rows, so it works out one tap for them all.
template <int shape_index>
class GemmLoads {
    static constexpr TileShape shape = tile_shapes[shape_index];
    static constexpr int rows = shape.rows, columns = shape.columns, step_chunks = shape.step_chunks;
    static constexpr int threads = shape.threads(), row_step = threads / step_chunks;
    static constexpr bool may_gather = !shape.in_warpgroups();

    using Common = Thread<1, false>;
    using Pixel = typename Common::Pixel;

public:
    FN GemmLoads(const Parameters& parameters, const GemmTile& tile)
        : t(parameters), product(parameters.arguments.product), tile(tile) {
        size = product.type == type_float32 ? 4 : product.type == type_int8 ? 1 : 2;
        first_weights = t.slots[weights_slot] + Address{1} * size * t.locate(weights_slot, tile.first_row);
        if (thread() < rows) {
            const Pixel window = t.window_of(tile.first_row + min(thread(), tile.last_row));
            shared_memory<ivec4>()[thread()] = {window.at + tile.first_input, window.z, window.y, window.x};
        }
        barrier();
    }

    FN void weights(int step, uvec4* stage) {
        // A matrix that is not a filter has no zeros after its rows.
        const int row_bytes =
            product.chunks == product.tap_chunks.value ? product.inputs * size : chunk_bytes * product.chunks;
        const int chunk = own_chunk(step), bytes = min(max(row_bytes - chunk_bytes * chunk, 0), chunk_bytes);
        const Address source = first_weights + chunk_bytes * static_cast<uint>(chunk);
        UNROLL for (int i = 0; i < columns; i += row_step) {
            copy_chunk(own_target(stage, rows + i), source + weights_of(own_row() + i), bytes);
        }
    }

    // Of the tiles that share these weights, the first asks for those from `step` on, which may be far from the cache.
    FN void expect_weights(int step) {
        if (tile.row_tile != 0) return;
        constexpr int line_chunks = 8, lines_at_once = threads / columns;
        KEEP_LOOP for (int chunk = step * step_chunks + thread() / columns * line_chunks; chunk < tile.chunks;
                       chunk += lines_at_once * line_chunks) {
            prefetch(first_weights + weights_of(thread() % columns) +
                     chunk_bytes * static_cast<uint>(tile.first_chunk + chunk));
        }
    }

    // With `first`, it waits for earlier launches as late as it can.
    template <bool first>
    FN void inputs(int step, uvec4* stage) {
        const int chunk = own_chunk(step), number = t.divide(chunk, product.tap_chunks);
        const int byte_in_tap = chunk_bytes * (chunk - number * product.tap_chunks.value);
        const int bytes = chunk < product.chunks ? min(product.inputs * size - byte_in_tap, chunk_bytes) : 0;
        const Pixel tap = t.tap_of(number);
        if (may_gather && product.direct == 0) [[unlikely]] {
            if (first) wait_for_earlier_launches();
            return gather(stage, tap, byte_in_tap >> size / 2, bytes >> size / 2);
        }
        const Address source = t.slots[0] + byte_in_tap;
        int starts[rows / row_step], counts[rows / row_step];
        UNROLL for (int i = 0; i < rows / row_step; ++i) {
            const Pixel window = window_at(own_row() + i * row_step);
            starts[i] = worked_out(window.at + tap.at), counts[i] = worked_out(t.is_inside(window, tap) ? bytes : 0);
        }
        if (first) wait_for_earlier_launches();
        if (may_gather && product.direct != chunk_bytes) {
            UNROLL for (int i = 0; i < rows / row_step; ++i)
                copy_words(own_target(stage, i * row_step), source + bytes_in(starts[i]), counts[i]);
        } else {
            UNROLL for (int i = 0; i < rows / row_step; ++i) {
                copy_chunk(own_target(stage, i * row_step), source + bytes_in(starts[i]), counts[i]);
            }
        }
    }

private:
    FN static int own_row() { return thread() / step_chunks; }
    FN int own_chunk(int step) const { return tile.first_chunk + step * step_chunks + thread() % step_chunks; }
    // `rows_on` is a multiple of 8.
    FN static uvec4* own_target(uvec4* stage, int rows_on) {
        return stage + GemmSums<shape_index>::swizzled(own_row(), thread() % step_chunks) + rows_on * step_chunks;
    }

    FN static Pixel window_at(int row) {
        const ivec4 window = shared_memory<ivec4>()[row];
        return {window[0], window[1], window[2], window[3]};
    }

    FN Address weights_of(int column) const {
        // A flipped matrix has a negative pitch.
        return static_cast<long long>((tile.first_column + min(column, tile.last_column)) * product.weight_pitch) *
               chunk_bytes;
    }

    FN Address bytes_in(int elements) const { return Address{static_cast<uint>(elements)} * static_cast<uint>(size); }

    FN void copy_words(uvec4* target, Address source, int bytes) {
        UNROLL for (int at = 0; at < chunk_bytes; at += 4) {
            copy_word(&(*target)[at / 4], source + at, min(max(bytes - at, 0), 4));
        }
    }

    // The planner makes this rare, so it is small rather than quick.
    FN void gather(uvec4* stage, Pixel tap, int first, int count) {
        const int quads = 4 >> size / 2;
        KEEP_LOOP for (int i = 0; i < rows / row_step * quads; ++i) {
            const int row = (i >> (2 - size / 2)) * row_step, quad = i & (quads - 1);
            const Pixel window = window_at(own_row() + row);
            vec4 x(0.0F);
            if (4 * quad < count) {
                x = t.input_quad(t.format_of(0), t.is_inside(window, tap), window.at + tap.at - tile.first_input,
                                 tile.first_input + first + 4 * quad, count - 4 * quad);
            }
            const uvec4 bits = t.encode(product.type, t.keep_first(x, count - 4 * quad, 0.0F));
            uvec4& target = *own_target(stage, row);
            if (size == 4) target = bits;
            if (size == 1) target[quad] = t.pack_bytes(bits);
            if (size == 2)
                target[2 * quad] = t.pack_halves(bits[0], bits[1]),
                           target[2 * quad + 1] = t.pack_halves(bits[2], bits[3]);
        }
    }

    Common t;
    const Product& product;
    const GemmTile& tile;
    int size;  // of an element
    Address first_weights;
};

}  // namespace dunnock::cuda
