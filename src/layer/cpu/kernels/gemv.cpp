#include "layer/cpu/kernels/epilogue.h"

// One row by a matrix that is read as it lies, since packing it would cost more than the product.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// The matrix's rows are dense: each adds to several vectors of sums.
template <int Vectors>
DUNNOCK_INLINE void add_rows(const Gemv& g, Index column) {
    const Part last(g.columns - column - (Vectors - 1) * lanes);
    Vec sums[1][Vectors] = {};
    for (Index k = 0; k < g.depth; ++k) {
        const Vec factor = g.row[k * g.row_step];
        const float* line = g.matrix.data + k * g.matrix.pitch + column;
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            fetch(line + v * lanes, 16 * g.matrix.pitch * Index{sizeof(float)});
            sums[0][v] =
                sums[0][v] + factor * (v + 1 < Vectors ? load(line + v * lanes) : load(line + v * lanes, last));
        }
    }
    finish<false>(sums, g.epilogue, 0, 0, column, last);
}

// Its columns are dense: a vector of partial sums for each, which then fold into one lane each.
void dot_columns(const Gemv& g, Index column) {
    constexpr int together = 4;
    const Part part(g.columns - column);
    Vec sums[lanes];
    DUNNOCK_UNROLL
    for (int first = 0; first < lanes; first += together) {
        const float* lines[together];
        DUNNOCK_UNROLL
        for (int i = 0; i < together; ++i) {
            lines[i] = g.matrix.data + (column + least(first + i, part.count - 1)) * g.matrix.stride;
            sums[first + i] = 0.0F;
        }
        along(g.depth, [&](Index k, auto some) DUNNOCK_INLINE_LAMBDA {
            const Vec factors = load(g.row + k, some);
            DUNNOCK_UNROLL
            for (int i = 0; i < together; ++i) {
                fetch(lines[i] + k, 4 * together * g.matrix.stride * Index{sizeof(float)});
                sums[first + i] = sums[first + i] + factors * load(lines[i] + k, some);
            }
        });
    }
    DUNNOCK_UNROLL
    for (int i = 0; i < lanes - 1; ++i) {
        // A queue: each pair from the front goes to the back as one vector.
        const Vec a = sums[2 * i % lanes], b = sums[(2 * i + 1) % lanes];
        sums[i] = shuffle<unzip_lane<0>>(a, b) + shuffle<unzip_lane<1>>(a, b);
    }
    Vec result[1][1] = {{sums[lanes - 2]}};
    finish<false>(result, g.epilogue, 0, 0, column, part);
}

void gemv(const Gemv& work) {
    const Gemv g = work;
    Index column = 0;
    if (g.matrix.stride != 1) {
        for (; column < g.columns; column += lanes) dot_columns(g, column);
        return;
    }
    for (; column + 7 * lanes < g.columns; column += 8 * lanes) add_rows<8>(g, column);
    for (; column + 3 * lanes < g.columns; column += 4 * lanes) add_rows<4>(g, column);
    for (; column + lanes < g.columns; column += 2 * lanes) add_rows<2>(g, column);
    if (column < g.columns) add_rows<1>(g, column);
}

}  // namespace

void add_gemv(Kernels& kernels) { kernels.gemv = gemv; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
