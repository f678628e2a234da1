#pragma once

#include "layer/cpu/kernels/epilogue.h"

// For AArch64's products whose sums are not one float for each row and column, and so do not fit gemm.h.
// A Tile multiplies `rows` rows by one whole panel.
namespace dunnock::cpu::DUNNOCK_TIER {

constexpr int panel_vectors = panel_width / lanes, step_bytes = panel_width * 4;

template <typename Tile>
void gemm_by_panels(const Gemm& g) {
    for (int column = 0; column < g.columns; column += panel_width) {
        const std::byte* weights = Tile::weights(g, g.weights + column / panel_width * g.panel_bytes);
        Vec first[panel_vectors];
        for (int v = 0; v < panel_vectors; ++v) {
            const int at = column + v * lanes;
            first[v] = at < g.columns ? first_sum(g.epilogue, at, Part(g.columns - at)) : 0.0F;
        }
        for (int row = 0; row < g.row_count; row += Tile::rows) {
            const int rows = least(Tile::rows, g.row_count - row);
            const typename Tile::Input* a[Tile::rows];
            DUNNOCK_UNROLL
            for (int r = 0; r < Tile::rows; ++r)
                a[r] = static_cast<const typename Tile::Input*>(g.a) + g.rows[row + least(r, rows - 1)];
            Vec sums[Tile::rows][panel_vectors];
            Tile::multiply(g, a, weights, first, sums);
            if (column + panel_width <= g.columns) {
                finish<Tile::stages>(sums, g.epilogue, 0, row, column, Whole{}, rows);
                continue;
            }
            for (int at = column; at < g.columns; at += lanes) {
                Vec strip[Tile::rows][1];
                DUNNOCK_UNROLL
                for (int r = 0; r < Tile::rows; ++r) {
                    // The rest move up, since an index that varied would keep the sums out of registers.
                    strip[r][0] = sums[r][0];
                    sums[r][0] = sums[r][1], sums[r][1] = sums[r][2], sums[r][2] = sums[r][3];
                }
                finish<Stages::none>(strip, g.epilogue, 0, row, at, Part(g.columns - at), rows);
            }
        }
    }
}

// SMMLA and BFMMLA multiply two rows by two columns over two steps. They need an even `dense_steps` and the spare
// panel.
template <typename Format>
struct MatrixTile {
    using Input = typename Format::Input;
    using Sum = typename Format::Sum;
    static constexpr int rows = 6, column_pairs = panel_width / 2;
    static constexpr Stages stages = Format::stages;

    // Brings each column's two steps together.
    static const std::byte* weights(const Gemm& g, const std::byte* panel) {
        std::byte* to = g.spare_panel;
        for (int step = 0; step < g.depth; step += 2, panel += 2 * step_bytes) {
            DUNNOCK_UNROLL
            for (int at = 0; at < step_bytes; at += sizeof(Floats), to += 2 * sizeof(Floats)) {
                const Vec even = read<Floats>(panel + at), odd = read<Floats>(panel + step_bytes + at);
                write(to, shuffle<zip_lane<0>>(even, odd).v);
                write(to + sizeof(Floats), shuffle<zip_lane<1>>(even, odd).v);
            }
        }
        return g.spare_panel;
    }

    DUNNOCK_INLINE static void multiply(const Gemm& g, const Input* const (&a)[rows], const std::byte* w,
                                        const Vec (&first)[panel_vectors], Vec (&results)[rows][panel_vectors]) {
        Sum sums[rows / 2][column_pairs];
        DUNNOCK_UNROLL
        for (int i = 0; i < rows / 2 * column_pairs; ++i)
            sums[i / column_pairs][i % column_pairs] = reinterpret_cast<Sum>(Words{});
        const int *step = g.steps, *end = step + g.depth;
        do {
            const Index offset = *step;
            Words inputs[rows / 2];
            DUNNOCK_UNROLL
            for (int r = 0; r < rows / 2; ++r) {
                const auto upper = read<double>(a[2 * r] + offset), lower = read<double>(a[2 * r + 1] + offset);
                asm("zip1 %0.2d, %1.2d, %2.2d" : "=w"(inputs[r]) : "w"(upper), "w"(lower));  // gcc takes two for it
            }
            DUNNOCK_UNROLL
            for (int c = 0; c < column_pairs; ++c, w += sizeof(Words)) {
                const auto weight = read<Words>(w);
                DUNNOCK_UNROLL
                for (int r = 0; r < rows / 2; ++r)
                    sums[r][c] = Format::add_matrix_product(sums[r][c], inputs[r], weight);
            }
            step += 2;
        } while (step != end);
        DUNNOCK_UNROLL
        for (int i = 0; i < rows * panel_vectors; ++i) {
            const int r = i / panel_vectors, v = i % panel_vectors;
            const Sum left = sums[r / 2][2 * v], right = sums[r / 2][2 * v + 1];
            const Sum sum = r % 2 == 0 ? __builtin_shufflevector(left, right, 0, 1, 4, 5)
                                       : __builtin_shufflevector(left, right, 2, 3, 6, 7);
            results[r][v] = Format::result(sum, first[v]);
        }
    }
};

}  // namespace dunnock::cpu::DUNNOCK_TIER
