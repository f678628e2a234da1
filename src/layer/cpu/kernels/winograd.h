#pragma once

#include "layer/cpu/kernels/epilogue.h"

// With 16 registers a tile goes through memory in any case, and loops over its lines keep the code small.
#if defined(__AVX512F__) || defined(__aarch64__)
#define DUNNOCK_UNROLL_LINES DUNNOCK_UNROLL
#else
#define DUNNOCK_UNROLL_LINES
#endif

// Winograd's convolution (Lavin and Gray, 2016) at the points 0, 1, -1, for a tile of 6 also 2, -2, and infinity.
// A 2-D transform is the 1-D one down the columns and then along the rows. T is a vector of floats or of integers.
namespace dunnock::cpu::DUNNOCK_TIER {

template <typename T, int Size>
struct Line {
    T at[Size];
};

// The kernel as a polynomial at each point. Each point's factor is left to the caller.
template <int Size, typename T, int Kernel>
DUNNOCK_INLINE Line<T, Size> transform_weights(const Line<T, Kernel>& line) {
    const T* g = line.at;
    T even_near = g[0] + g[2], odd_near = g[1], even_far = g[0] + g[2] * 4, odd_far = g[1];
    if constexpr (Kernel == 5) {
        even_near = even_near + g[4], odd_near = odd_near + g[3];
        even_far = even_far + g[4] * 16, odd_far = odd_far + g[3] * 4;
    }
    if constexpr (Size == 4) {
        return {g[0], even_near + odd_near, even_near - odd_near, g[2]};
    } else {
        return {
            g[0],         even_near + odd_near, even_near - odd_near, even_far + odd_far * 2, even_far - odd_far * 2,
            g[Kernel - 1]};
    }
}

template <typename T, int Size>
DUNNOCK_INLINE Line<T, Size> transform_input(const Line<T, Size>& line) {
    const T* d = line.at;
    if constexpr (Size == 4) {
        return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
    } else {
        const T even_near = d[4] - d[2] * 4, odd_near = d[3] - d[1] * 4;
        const T even_far = d[4] - d[2], odd_far = d[3] - d[1];
        return {(d[0] - d[2]) * 4 + even_far, even_near + odd_near,   even_near - odd_near,
                even_far + odd_far * 2,       even_far - odd_far * 2, (d[5] - d[3]) - odd_far * 4};
    }
}

template <int Side, typename T, int Size>
DUNNOCK_INLINE Line<T, Side> transform_output(const Line<T, Size>& line) {
    const T* m = line.at;
    if constexpr (Size == 4) {
        return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
    } else if constexpr (Side == 2) {
        return {m[0] + (m[1] + m[2]) + (m[3] + m[4]), m[5] + (m[1] - m[2]) + (m[3] - m[4]) * 2};
    } else {
        const T even_near = m[1] + m[2], odd_near = m[1] - m[2], even_far = m[3] + m[4], odd_far = m[3] - m[4];
        return {m[0] + even_near + even_far, odd_near + odd_far * 2, even_near + even_far * 4,
                odd_near + odd_far * 8 + m[5]};
    }
}

// One row of positions, from weight_at(tap). The compiler drops the work for the other rows.
template <int Size, int Kernel, int Row, typename WeightAt>
DUNNOCK_INLINE auto weight_row(WeightAt weight_at) {
    Line<decltype(weight_at(0)), Kernel> row, column;
    DUNNOCK_UNROLL
    for (int x = 0; x < Kernel; ++x) {
        DUNNOCK_UNROLL
        for (int y = 0; y < Kernel; ++y) column.at[y] = weight_at(y * Kernel + x);
        row.at[x] = transform_weights<Size>(column).at[Row];
    }
    return transform_weights<Size>(row);
}

// Calls visit(std::integral_constant<int, row>).
template <int Size, int Row = 0, typename Visit>
DUNNOCK_INLINE void with_row(int row, Visit visit) {
    if constexpr (Row + 1 < Size) {
        if (row > Row) return with_row<Size, Row + 1>(row, visit);
    }
    visit(std::integral_constant<int, Row>());
}

// A tile's input, by load(pixel, part), to its cells, by store(cell, value). With `Edge` some pixels may not exist.
template <int Size, bool Edge, typename Pixel, typename Cell, typename Load, typename Store>
DUNNOCK_INLINE void input_tile(const WinogradTile tile, const Pixel* pixels, Cell* cells, Load load, Store store) {
    using T = decltype(load(pixels, Part(0)));
    for (int channel = 0; channel < tile.channels; channel += lanes) {
        const Part part(tile.channels - channel);
        Line<T, Size> rows[Size];
        DUNNOCK_UNROLL_LINES
        for (int y = 0; y < Size; ++y) {
            Line<T, Size> row = {};
            if (!Edge || (y >= tile.top && y < tile.bottom)) {
                const Pixel* first = pixels + (Edge ? y - tile.top : y) * tile.row_pitch + channel;
                DUNNOCK_UNROLL
                for (int x = 0; x < Size; ++x) {
                    if (Edge && (x < tile.left || x >= tile.right)) continue;
                    row.at[x] = load(first, part);
                    first += tile.pixel_pitch;
                }
            }
            rows[y] = transform_input(row);
        }
        DUNNOCK_UNROLL_LINES
        for (int x = 0; x < Size; ++x) {
            Line<T, Size> column;
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y) column.at[y] = rows[y].at[x];
            column = transform_input(column);
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y) store(cells + channel + (y * Size + x) * tile.spacing, column.at[y]);
        }
    }
}

// A tile's sums, by load(sums, y, x), through to_result(value) and the epilogue. Whole vectors of sums exist.
template <int Size, int Side, Stages Has, typename Load, typename ToResult>
DUNNOCK_INLINE void output_tile(const WinogradTile tile, const float* sums, const Epilogue& epilogue, Load load,
                                ToResult to_result) {
    using T = decltype(load(sums, 0, 0));
    for (int channel = 0; channel < tile.channels; channel += lanes) {
        const Part part(tile.channels - channel);
        Line<T, Side> columns[Size];
        Line<T, Size> line;
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x) {
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y) line.at[y] = load(sums + (y * Size + x) * tile.spacing + channel, y, x);
            columns[x] = transform_output<Side>(line);
        }
        const Vec start = first_sum(epilogue, channel, part);
        DUNNOCK_UNROLL_LINES
        for (int y = 0; y < Side; ++y) {
            if (y >= tile.bottom) break;
            DUNNOCK_UNROLL
            for (int x = 0; x < Size; ++x) line.at[x] = columns[x].at[y];
            const Line<T, Side> pixels = transform_output<Side>(line);
            Vec results[Side][1];
            DUNNOCK_UNROLL
            for (int x = 0; x < Side; ++x) results[x][0] = to_result(pixels.at[x]) + start;
            finish<Has>(results, epilogue, y, 0, channel, part, tile.right);
        }
    }
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
