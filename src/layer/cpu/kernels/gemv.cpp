#include "layer/cpu/kernels/epilogue.h"

// A row or two by a matrix that is read as it lies, since packing it would cost more than the product.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// The matrix's rows are dense: each adds to several vectors of sums.
template <int Rows, int Vectors>
DUNNOCK_INLINE void add_rows(const Gemv* works, Index column) {
    const Gemv& g = works[0];
    const Part last(g.columns - column - (Vectors - 1) * lanes);
    Vec sums[Rows][1][Vectors] = {};
    for (Index k = 0; k < g.depth; ++k) {
        const float* line = g.matrix.data + k * g.matrix.pitch + column;
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            fetch(line + v * lanes, 16 * g.matrix.pitch * Index{sizeof(float)});
            const Vec cells = v + 1 < Vectors ? load(line + v * lanes) : load(line + v * lanes, last);
            DUNNOCK_UNROLL
            for (int r = 0; r < Rows; ++r) sums[r][0][v] = sums[r][0][v] + cells * works[r].row[k * g.row_step];
        }
    }
    DUNNOCK_UNROLL
    for (int r = 0; r < Rows; ++r) finish<Stages::none>(sums[r], works[r].epilogue, 0, 0, column, last);
}

// Its columns are dense: a vector of partial sums for each, which then fold into one lane each.
template <int Rows>
void dot_columns(const Gemv* works, Index column) {
    // Memory is slower when several short streams share a page, but fewer rows or lanes need the sums of several
    // columns to hide their latency.
    constexpr int together = Rows == 2 && lanes == 16 ? 1 : 4;
    const Gemv& g = works[0];
    const Part part(g.columns - column);
    Vec sums[Rows][lanes];
    DUNNOCK_UNROLL
    for (int first = 0; first < lanes; first += together) {
        const float* lines[together];
        DUNNOCK_UNROLL
        for (int i = 0; i < together; ++i) {
            lines[i] = g.matrix.data + (column + least(first + i, part.count - 1)) * g.matrix.stride;
            DUNNOCK_UNROLL
            for (int r = 0; r < Rows; ++r) sums[r][first + i] = 0.0F;
        }
        along(g.depth, [&](Index k, auto some) DUNNOCK_INLINE_LAMBDA {
            DUNNOCK_UNROLL
            for (int i = 0; i < together; ++i) {
                fetch(lines[i] + k, 16 * g.matrix.stride * Index{sizeof(float)});
                const Vec cells = load(lines[i] + k, some);
                DUNNOCK_UNROLL
                for (int r = 0; r < Rows; ++r)
                    sums[r][first + i] = sums[r][first + i] + cells * load(works[r].row + k, some);
            }
        });
    }
    DUNNOCK_UNROLL
    for (int r = 0; r < Rows; ++r) {
        DUNNOCK_UNROLL
        for (int i = 0; i < lanes - 1; ++i) {
            // A queue: each pair from the front goes to the back as one vector.
            const Vec a = sums[r][2 * i % lanes], b = sums[r][(2 * i + 1) % lanes];
            sums[r][i] = shuffle<unzip_lane<0>>(a, b) + shuffle<unzip_lane<1>>(a, b);
        }
        Vec result[1][1] = {{sums[r][lanes - 2]}};
        finish<Stages::none>(result, works[r].epilogue, 0, 0, column, part);
    }
}

template <int Rows>
void gemv(const Gemv* works) {
    const Index columns = works->columns;
    Index column = 0;
    if (works->matrix.stride != 1) {
        for (; column < columns; column += lanes) dot_columns<Rows>(works, column);
        return;
    }
    if constexpr (8 * Rows < registers) {
        for (; column + 7 * lanes < columns; column += 8 * lanes) add_rows<Rows, 8>(works, column);
    }
    for (; column + 3 * lanes < columns; column += 4 * lanes) add_rows<Rows, 4>(works, column);
    for (; column + lanes < columns; column += 2 * lanes) add_rows<Rows, 2>(works, column);
    if (column < columns) add_rows<Rows, 1>(works, column);
}

}  // namespace

void add_gemv(Kernels& kernels) {
    kernels.gemv = [](const Gemv* works, int count) { (count == 1 ? gemv<1> : gemv<2>)(works); };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
