#pragma once

#include "layer/cpu/kernels/epilogue.h"

// The one register-tiled GEMM. A Format says how its operands are loaded and multiplied:
//   types Input, Sum and Weight; step_bytes of a panel; `span`, the steps that one product takes;
//   `partials`, the lanes that one column's sum is spread over; spare_registers; `stages` or `stores_bits`; and
//   the functions that gemm_tiles calls.
namespace dunnock::cpu::DUNNOCK_TIER {

// Eight row pointers are what x86-64's integer registers leave room for.
constexpr int most_rows = 8, most_vectors = 4;

template <typename Format>
constexpr int rows_that_fit(int vectors) {
    const int free = registers - Format::spare_registers - vectors;
    return greatest(1, least(most_rows, free / vectors));
}

template <typename Format, int Rows, int Vectors>
DUNNOCK_INLINE void add_step(typename Format::Sum (&sums)[Rows][Vectors], const typename Format::Input* (&a)[Rows],
                             Index offset, const std::byte* w, Index panel_bytes) {
    constexpr int cell_bytes = Format::step_bytes / panel_width;
    const auto weight_of = [&](int v) DUNNOCK_INLINE_LAMBDA {
        const int lane = v / Format::partials * lanes;
        return Format::weight(w + lane / panel_width * panel_bytes + lane % panel_width * cell_bytes, v);
    };
    if constexpr (lanes == 16 && Format::span == 1 && Format::step_bytes == 2 * panel_width &&
                  Rows * Vectors + Rows + 2 <= registers) {
        // Widening the weights all at once stalls the products, by 4% on Zen 5.
        Vec factors[Rows];
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) factors[r] = Format::factor(a[r] + offset);
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            const auto weight = weight_of(v);
            DUNNOCK_UNROLL
            for (int r = 0; r < Rows; ++r) sums[r][v] = Format::add_product(sums[r][v], factors[r], weight);
        }
    } else {
        typename Format::Weight weights[Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) weights[v] = weight_of(v);
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            const auto factor = Format::factor(a[r] + offset);
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) sums[r][v] = Format::add_product(sums[r][v], factor, weights[v]);
        }
    }
}

// The panels of weights that are still to be fetched.
struct Ahead {
    const std::byte* next;
    int panels;

    DUNNOCK_INLINE const std::byte* take(Index panel_bytes) {
        const std::byte* panel = next;
        if (--panels > 0) next += panel_bytes;
        return panel;
    }
};

// `tiles` tiles of Rows x Vectors, one below the other. Meanwhile `ahead` walks through the weights that come next.
template <typename Format, int Rows, int Vectors>
void gemm_tiles(const Gemm& g, int row, int tiles, int column, Ahead& ahead) {
    constexpr int cell_bytes = Format::step_bytes / panel_width, width = lanes / Format::partials;
    constexpr int results_per_row = (Vectors + Format::partials - 1) / Format::partials;
    const std::byte* weights = g.weights + column / panel_width * g.panel_bytes + column % panel_width * cell_bytes;
    constexpr bool can_fetch_two = Vectors * width == 4 * panel_width;
    const Index panel_bytes = g.panel_bytes;
    const Part last(g.columns - column - (results_per_row - 1) * lanes);
    typename Format::Sum starts[Vectors];
    DUNNOCK_UNROLL
    for (int v = 0; v < Vectors; ++v)
        starts[v] = Format::start(g, column + v * width, v + 1 < Vectors && Format::partials == 1);
    for (; tiles > 0; --tiles, row += Rows) {
        const typename Format::Input* a[Rows];
        typename Format::Sum sums[Rows][Vectors];
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            a[r] = static_cast<const typename Format::Input*>(g.a) + g.rows[row + r];
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) sums[r][v] = starts[v];
        }
        // Each tile fetches one panel, or two if tiles are too few for that. With none left it stays on weights that
        // are in use anyway.
        Index distances[2] = {};
        if (__builtin_expect(ahead.panels > 0, 0)) {
            distances[0] = ahead.take(panel_bytes) - weights;
            if (can_fetch_two && ahead.panels > 0 && g.row_count <= 3 * Rows)
                distances[1] = ahead.take(panel_bytes) - weights;
        }
        const std::byte* w = weights;
        const int *step = g.steps, *end = step + g.depth;
        do {
            fetch<2>(w, distances[0]);
            if (can_fetch_two) fetch<2>(w, distances[1]);
            add_step<Format>(sums, a, *step, w, panel_bytes);
            step += Format::span, w += Format::span * Format::step_bytes;
        } while (step != end);

        Vec results[Rows][results_per_row];
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; v += Format::partials) {
                results[r][v / Format::partials] = Format::result(sums[r][v], sums[r][least(v + 1, Vectors - 1)]);
            }
        }
        if constexpr (requires { Format::stores_bits; }) {
            float* out = static_cast<float*>(g.epilogue.out) + row * g.epilogue.out_pitch + column;
            const Index pitch = g.epilogue.out_pitch;
            DUNNOCK_UNROLL
            for (int i = 0; i < Rows * results_per_row; ++i)
                store(out + i / results_per_row * pitch + i % results_per_row * lanes,
                      results[i / results_per_row][i % results_per_row]);
        } else {
            // Rows are dealt evenly, so all but the smallest products use only the two tallest tiles.
            constexpr bool common = Rows + 1 >= rows_that_fit<Format>(Vectors);
            finish<common ? Format::stages : Stages::none>(results, g.epilogue, 0, row, column, last);
        }
    }
}

using GemmTiles = void (*)(const Gemm&, int, int, int, Ahead&);

template <typename Format, int... Shape>
GemmTiles tiles_of_shape(int rows, int vectors, std::integer_sequence<int, Shape...> /*shapes*/) {
    static constexpr GemmTiles table[] = {
        gemm_tiles<Format, least(Shape % most_rows + 1, rows_that_fit<Format>(Shape / most_rows + 1)),
                   Shape / most_rows + 1>...};
    return table[(vectors - 1) * most_rows + rows - 1];
}

// All the rows, for `vectors` from `column` on. They are dealt evenly, since a tile of very few is slow.
template <typename Format, int MostVectors>
DUNNOCK_INLINE void gemm_strip(const Gemm& g, int column, int vectors) {
    constexpr auto shapes = std::make_integer_sequence<int, most_rows * MostVectors>();
    const int columns = vectors * lanes / Format::partials, next = column + columns;
    const std::byte* coming = next < g.columns ? g.weights + next / panel_width * g.panel_bytes : g.next_weights;
    Ahead ahead{coming, coming != nullptr ? (columns + panel_width - 1) / panel_width : 0};
    const int fitting = rows_that_fit<Format>(vectors), tiles = (g.row_count + fitting - 1) / fitting;
    const int rows = g.row_count / tiles, taller = g.row_count % tiles;
    if (taller > 0) tiles_of_shape<Format>(rows + 1, vectors, shapes)(g, 0, taller, column, ahead);
    tiles_of_shape<Format>(rows, vectors, shapes)(g, taller * (rows + 1), tiles - taller, column, ahead);
}

// The columns from `column`, which starts a panel, up to `end`.
template <typename Format>
void gemm(const Gemm& g, int column, int end) {
    // With few registers, narrow tiles leave room for more rows. A tile never starts inside one panel and ends in
    // another.
    const int widest = registers >= 32 || g.row_count <= rows_that_fit<Format>(4) ? 4 : 2;
    constexpr int width = lanes / Format::partials;
    while (column < end) {
        const int left = (end - column + width - 1) / width;
        int vectors = least(left, widest);
        if (width == panel_width && (left == 5 || left == 6 || left == 9)) vectors = 3;  // a lone vector would be slow
        gemm_strip<Format, most_vectors>(g, column, vectors);
        column += vectors * width;
    }
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
