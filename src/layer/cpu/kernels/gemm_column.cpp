#include "layer/cpu/kernels/epilogue.h"

// A product with one column would use one lane of the GEMM's vectors. Here lanes are steps, or else rows.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// Lane i becomes the sum of all the lanes of vector i.
template <int Count, int Width = lanes>
DUNNOCK_INLINE Vec totals(Vec* sums) {
    DUNNOCK_UNROLL
    for (int i = 0; i < (Count + 1) / 2; ++i) {
        const Vec first = sums[2 * i], second = sums[least(2 * i + 1, Count - 1)];
        sums[i] = shuffle<unzip_lane<0>>(first, second) + shuffle<unzip_lane<1>>(first, second);
    }
    if constexpr (Width > 2) return totals<(Count + 1) / 2, Width / 2>(sums);
    return sums[0];
}

void along_steps(const Gemm& g) {
    constexpr int rows = least(lanes, 8);
    for (int row = 0; row < g.row_count; row += rows) {
        const float* a[rows];
        Vec sums[rows];
        DUNNOCK_UNROLL
        for (int r = 0; r < rows; ++r)
            a[r] = static_cast<const float*>(g.a) + g.rows[least(row + r, g.row_count - 1)], sums[r] = 0.0F;
        for (Index step = 0; step < g.depth; step += g.dense_steps) {
            along(g.dense_steps, [&, first = g.steps[step]](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
                const Vec weights = load(reinterpret_cast<const float*>(g.weights) + step + i, part);
                DUNNOCK_UNROLL
                for (int r = 0; r < rows; ++r) sums[r] = sums[r] + load(a[r] + first + i, part) * weights;
            });
        }
        store_column(g.epilogue, 0, row, totals<rows>(sums), Part(least(rows, g.row_count - row)));
    }
}

// A Stride of 0 is any.
template <int Stride, typename Lanes>
DUNNOCK_INLINE Vec load_spaced(const float* from, Index stride, Lanes part) {
    if (Stride == 0) return gather(from, stride, part.count);
    if (Stride == 1) return load(from, part);
    const Part low(2 * part.count - 1), high(2 * part.count - 1 - lanes);
    return shuffle<unzip_lane<0>>(load(from, low), load(from + low.count, high));
}

template <int Stride, int Vectors, typename Lanes>
DUNNOCK_INLINE void add_rows(const Gemm& g, Index row, Index stride, Lanes part) {
    const float* a = static_cast<const float*>(g.a) + g.rows[row];
    Vec sums[Vectors] = {};
    for (Index step = 0; step < g.depth; ++step) {
        const Vec weight = read<float>(g.weights + 4 * step);
        DUNNOCK_UNROLL
        for (Index v = 0; v < Vectors; ++v)
            sums[v] = sums[v] + load_spaced<Stride>(a + g.steps[step] + v * lanes * Stride, stride, part) * weight;
    }
    DUNNOCK_UNROLL
    for (Index v = 0; v < Vectors; ++v) store_column(g.epilogue, 0, row + v * lanes, sums[v], Part(part.count));
}

// For rows that are `stride` apart.
template <int Stride>
void even_rows(const Gemm& g, Index row, Index end, Index stride) {
    for (; Stride > 0 && row + 4 * lanes <= end; row += 4 * lanes) add_rows<Stride, 4>(g, row, stride, Whole{});
    for (; row < end; row += lanes) add_rows<Stride, 1>(g, row, stride, Part(end - row));
}

void along_rows(const Gemm& g) {
    for (Index row = 0, end = 1; row < g.row_count; row = end++) {
        const int stride = end < g.row_count ? g.rows[end] - g.rows[row] : 1;
        const auto goes_on = [&] {
            const Ints steps = read<Ints>(g.rows + end) - read<Ints>(g.rows + end - 1);
            return across_lanes(select(steps == stride, 0.0F, 1.0F), [](Vec a, Vec b) { return a + b; }).v[0] == 0;
        };
        while (end + lanes <= g.row_count && goes_on()) end += lanes;
        while (end < g.row_count && g.rows[end] - g.rows[end - 1] == stride) ++end;
        (stride == 1 ? even_rows<1> : stride == 2 ? even_rows<2> : even_rows<0>)(g, row, end, stride);
    }
}

}  // namespace

void add_gemm_column(Kernels& kernels) {
    kernels.gemm_column = [](const Gemm& g) { g.dense_steps > 2 ? along_steps(g) : along_rows(g); };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
