#pragma once

#include "layer/cuda/kernels/gemm_tile.cuh"

namespace dunnock::cuda {

// Takes a GEMM tile's sums from shared memory through the chain. A thread has four neighbouring columns in each of its
// rows, so the stores fill whole lines.
//
// From sm_90 on, the splits of a tile are a cluster, and each finishes some rows from the shared memory of them all.
// Before that, they meet in global memory and the last finishes every row. Both add them in a fixed order.
template <int shape_index>
class GemmResults {
    static constexpr TileShape shape = tile_shapes[shape_index];
    static constexpr int rows = shape.rows, slices = shape.slices, quads = shape.columns / 4;
    static constexpr int pitch = shape.sum_pitch() / 4, row_step = shape.threads() / quads;
    static constexpr int pass_rows = std::clamp(rows / row_step, 1, 4);

    using Common = Thread<pass_rows, false>;
    using Place = typename Common::Place;

public:
    FN GemmResults(const Parameters& parameters, const GemmTile& tile)
        : t(parameters), product(parameters.arguments.product), tile(tile) {}

    // This much may come before the wait for earlier launches.
    FN void prepare() {
        const int share = is_clustered() ? t.divide(tile.last_row, product.splits) + 1 : rows;
        const int first = is_clustered() ? tile.split * share : 0, column = min(4 * quad(), tile.last_column & ~3);
        const int last = min(first + share - 1, tile.last_row), row = first + thread() / quads;
        is_idle = row > last || column != 4 * quad();
        place = {tile.first_row + min(row, last), row_step, tile.first_row + last, tile.first_column + column,
                 tile.last_column + 1 - column};
        scale = t.scale_at(place), bias = t.bias_at(place);
        targets = t.locate_pass(result_slot, place);
    }

    FN void load_operand() { operand = t.load_first_operand(place); }

    FN void finish(uvec4* sums) {
        if (product.splits.value > 1 && !meet_splits(sums)) return;
        KEEP_LOOP while (!is_idle) {
            const Place here = place;
            const auto own_operand = operand;
            const auto own_targets = targets;
            const auto x = product.type == type_int8 ? totals<true>(sums) : totals<false>(sums);
            place.row += pass_rows * row_step;
            is_idle = rows <= pass_rows * row_step || place.row > place.last_row;
            if (!is_idle) load_operand(), targets = t.locate_pass(result_slot, place);
            t.finish(x, own_operand, own_targets, here);
        }
        // No group may end while another reads its memory.
        if (is_clustered()) cluster_barrier<false>();
    }

private:
    FN static int quad() { return thread() % quads; }
    FN bool is_clustered() const { return architecture() >= 90 && product.splits.value > 1; }

    template <bool integer>
    FN static uvec4 add(uvec4 a, uvec4 b) {
        UNROLL for (int i = 0; i < 4; ++i) {
            a[i] = integer ? a[i] + b[i] : floatBitsToUint(uintBitsToFloat(a[i]) + uintBitsToFloat(b[i]));
        }
        return a;
    }

    template <bool integer>
    FN static uvec4 over_slices(const uvec4* first) {
        uvec4 total = *first;
        UNROLL for (int i = 1; i < slices; ++i) total = add<integer>(total, first[i * rows * pitch]);
        return total;
    }

    FN int spare_at(int split, int row) const {
        return ((tile.number * product.splits.value + split) * rows + row) * quads + quad();
    }

    // Hands this split's sums over, and says whether it has any to finish.
    FN bool meet_splits(uvec4* sums) {
        if (architecture() < 90 || slices > 1) {
            KEEP_LOOP for (int row = thread() / quads; row <= tile.last_row; row += row_step) {
                uvec4* own = sums + row * pitch + quad();
                const uvec4 total = product.type == type_int8 ? over_slices<true>(own) : over_slices<false>(own);
                if (architecture() >= 90) *own = total;
                if (architecture() < 90) t.store_128(spare_slot, spare_at(tile.split, row), total);
            }
        }
        if (architecture() >= 90) return cluster_barrier<true>(), true;
        fence();
        barrier();
        const auto last = static_cast<uint>(product.splits.value - 1);
        if (thread() == 0) {
            *shared_memory<uint>() = count_up(t.slots[counters_slot], tile.number, last);
            fence();
        }
        barrier();
        return *shared_memory<uint>() == last;
    }

    FN int row_of(int i) const { return min(place.row + i * row_step, place.last_row) - tile.first_row; }

    template <bool integer>
    FN typename Common::Quads totals(const uvec4* sums) {
        uvec4 bits[pass_rows] = {};
        if (product.splits.value == 1) {
            UNROLL for (int i = 0; i < pass_rows; ++i) bits[i] =
                over_slices<integer>(sums + row_of(i) * pitch + quad());
        } else {
            UNROLL for (int i = 0; i < pass_rows; ++i) {
                if (i * row_step <= place.last_row - place.row) bits[i] = over_splits<integer>(sums, row_of(i));
            }
        }
        typename Common::Quads x;
        UNROLL for (int i = 0; i < pass_rows; ++i) {
            x.at[i] = t.decode(integer ? type_int32 : type_float32, bits[i]) * scale + bias;
        }
        return x;
    }

    template <bool integer>
    FN uvec4 over_splits(const uvec4* sums, int row) {
        constexpr int at_once = rows * quads > 128 * 16 ? 2 : 4;
        uvec4 total(0U);
        KEEP_LOOP for (int first = 0; first < product.splits.value; first += at_once) {
            uvec4 parts[at_once] = {};
            UNROLL for (int i = 0; i < at_once; ++i) {
                if (first + i >= product.splits.value) continue;
                parts[i] = architecture() >= 90 ? load_from_cluster(sums + row * pitch + quad(), first + i)
                                                : load_fresh(t.slots[spare_slot], spare_at(first + i, row));
            }
            UNROLL for (int i = 0; i < at_once; ++i) total = add<integer>(total, parts[i]);
        }
        return total;
    }

    Common t;
    const Product& product;
    const GemmTile& tile;
    Place place;  // of the thread's next pass
    bool is_idle;
    vec4 scale, bias;
    typename Common::Starts targets;
    typename Common::Loaded operand;
};

}  // namespace dunnock::cuda
