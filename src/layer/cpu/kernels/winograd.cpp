#include "layer/cpu/kernels/epilogue.h"

// Winograd's convolution (Lavin and Gray, 2016) at the points 0, 1, -1, for a tile of 6 also 2, -2, and infinity.
// A 2-D transform is the 1-D one down the columns and then along the rows.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

template <int Size>
struct Line {
    Vec at[Size];
};

// What each point's transformed weights are still to be multiplied by.
template <int Size>
constexpr float weight_factor(int point) {
    if (Size == 4) return point == 1 || point == 2 ? 0.5F : 1;
    return point == 0 ? 0.25F : point <= 2 ? -1.0F / 6 : point <= 4 ? 1.0F / 24 : 1;
}

// The kernel as a polynomial at each point.
template <int Size, int Kernel>
DUNNOCK_INLINE Line<Size> transform_weights(const Line<Kernel>& line) {
    const Vec* g = line.at;
    Vec even_near = g[0] + g[2], odd_near = g[1], even_far = g[0] + g[2] * 4.0F, odd_far = g[1];
    if constexpr (Kernel == 5) {
        even_near = even_near + g[4], odd_near = odd_near + g[3];
        even_far = even_far + g[4] * 16.0F, odd_far = odd_far + g[3] * 4.0F;
    }
    if constexpr (Size == 4) {
        return {g[0], even_near + odd_near, even_near - odd_near, g[2]};
    } else {
        return {g[0],
                even_near + odd_near,
                even_near - odd_near,
                even_far + odd_far * 2.0F,
                even_far - odd_far * 2.0F,
                g[Kernel - 1]};
    }
}

template <int Size>
DUNNOCK_INLINE Line<Size> transform_input(const Line<Size>& line) {
    const Vec* d = line.at;
    if constexpr (Size == 4) {
        return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
    } else {
        const Vec even_near = d[4] - d[2] * 4.0F, odd_near = d[3] - d[1] * 4.0F;
        const Vec even_far = d[4] - d[2], odd_far = d[3] - d[1];
        return {(d[0] - d[2]) * 4.0F + even_far, even_near + odd_near,      even_near - odd_near,
                even_far + odd_far * 2.0F,       even_far - odd_far * 2.0F, (d[5] - d[3]) - odd_far * 4.0F};
    }
}

template <int Side, int Size>
DUNNOCK_INLINE Line<Side> transform_output(const Line<Size>& line) {
    const Vec* m = line.at;
    if constexpr (Size == 4) {
        return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
    } else if constexpr (Side == 2) {
        return {m[0] + (m[1] + m[2]) + (m[3] + m[4]), m[5] + (m[1] - m[2]) + (m[3] - m[4]) * 2.0F};
    } else {
        const Vec even_near = m[1] + m[2], odd_near = m[1] - m[2], even_far = m[3] + m[4], odd_far = m[3] - m[4];
        return {m[0] + even_near + even_far, odd_near + odd_far * 2.0F, even_near + even_far * 4.0F,
                odd_near + odd_far * 8.0F + m[5]};
    }
}

// One row of positions, from the weights at `cell` of each tap. The compiler drops the work for the other rows.
template <int Size, int Kernel, int Row, bool Half>
DUNNOCK_INLINE Line<Size> weights_at(const std::byte* panel, Index tap, Index cell) {
    Line<Kernel> row;
    DUNNOCK_UNROLL
    for (int x = 0; x < Kernel; ++x) {
        Line<Kernel> column;
        DUNNOCK_UNROLL
        for (int y = 0; y < Kernel; ++y) {
            const Index at = (y * Kernel + x) * tap + cell;
            column.at[y] = Half ? load_float16(panel + at * 2) : read<Floats>(panel + at * 4);
        }
        row.at[x] = transform_weights<Size>(column).at[Row];
    }
    return transform_weights<Size>(row);
}

template <int Size, int Kernel, int Row, bool Half>
void weights_row(const std::byte* panel, int inputs, float* transformed, Index spacing) {
    const Index tap = Index{inputs} * panel_width;
    for (Index i = 0; i < tap; i += lanes) {
        const Line<Size> row = weights_at<Size, Kernel, Row, Half>(panel, tap, i);
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x)
            store(transformed + x * spacing + i, row.at[x] * (weight_factor<Size>(Row) * weight_factor<Size>(x)));
    }
}

template <bool Half, int Row = 0>
void few_tiles(const WinogradFew w) {
    constexpr int size = 6, tiles = WinogradFew::tiles, fetched_per_step = 9 * panel_width * (Half ? 2 : 4) / size;
    const Index tap = Index{w.inputs} * panel_width;
    const float* in = w.in + Row * size * w.in_spacing;
    const std::byte* ahead = w.next_panel + Index{Row} * w.inputs * fetched_per_step;
    Vec sums[size][tiles];
    DUNNOCK_UNROLL
    for (int i = 0; i < size * tiles; ++i) sums[i / tiles][i % tiles] = 0.0F;
    for (Index k = 0; k < w.inputs; ++k, ahead += fetched_per_step) {
        fetch<2>(ahead, 0);
        if (!Half) fetch<2>(ahead, 64);
        const Line<size> row = weights_at<size, 3, Row, Half>(w.panel, tap, k * panel_width);
        const float* position = in + k;
        DUNNOCK_UNROLL
        for (int x = 0; x < size; ++x, position += w.in_spacing) {
            asm("" : "+r"(position));  // or every address gets a register of its own, and is spilled
            DUNNOCK_UNROLL
            for (int t = 0; t < tiles; ++t) sums[x][t] = sums[x][t] + row.at[x] * position[t * w.in_pitch];
        }
    }
    DUNNOCK_UNROLL
    for (int i = 0; i < size * tiles; ++i) {
        const int x = i / tiles, t = i % tiles;
        store(w.sums + (Row * size + x) * w.out_spacing + t * w.out_pitch,
              sums[x][t] * (weight_factor<size>(Row) * weight_factor<size>(x)));
    }
    if constexpr (Row + 1 < size) few_tiles<Half, Row + 1>(w);
}

template <int Size, int Kernel, int Row = 0>
void weights(int row, Weights kind, const std::byte* panel, int inputs, float* transformed, Index spacing) {
    if constexpr (Row + 1 < Size) {
        if (row > Row) return weights<Size, Kernel, Row + 1>(row, kind, panel, inputs, transformed, spacing);
    }
    (kind == Weights::float16 ? weights_row<Size, Kernel, Row, true>
                              : weights_row<Size, Kernel, Row, false>)(panel, inputs, transformed, spacing);
}

template <int Size, bool Edge>
void input(const WinogradTile tile, const float* pixels, float* transformed) {
    for (int channel = 0; channel < tile.channels; channel += lanes) {
        const Part part(tile.channels - channel);
        Line<Size> rows[Size];
        DUNNOCK_UNROLL
        for (int y = 0; y < Size; ++y) {
            Line<Size> row = {};
            if (!Edge || (y >= tile.top && y < tile.bottom)) {
                const float* first = pixels + (Edge ? y - tile.top : y) * tile.row_pitch + channel;
                DUNNOCK_UNROLL
                for (int x = 0; x < Size; ++x) {
                    if (Edge && (x < tile.left || x >= tile.right)) continue;
                    row.at[x] = load(first, part);
                    first += tile.pixel_pitch;
                }
            }
            rows[y] = transform_input(row);
        }
        float* to = transformed + channel;
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x) {
            Line<Size> column;
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y) column.at[y] = rows[y].at[x];
            column = transform_input(column);
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y) store(to + (y * Size + x) * tile.spacing, column.at[y]);
        }
    }
}

template <int Size, int Side>
void output(const WinogradTile tile, const float* transformed, const Epilogue& epilogue) {
    for (int channel = 0; channel < tile.channels; channel += lanes) {
        const Part part(tile.channels - channel);
        Line<Side> columns[Size];
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x) {
            Line<Size> column;
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y)
                column.at[y] = load(transformed + (y * Size + x) * tile.spacing + channel, part);
            columns[x] = transform_output<Side>(column);
        }
        const Vec start = first_sum(epilogue, channel, part);
        DUNNOCK_UNROLL
        for (int y = 0; y < Side; ++y) {
            if (y >= tile.bottom) break;
            Line<Size> row;
            DUNNOCK_UNROLL
            for (int x = 0; x < Size; ++x) row.at[x] = columns[x].at[y];
            const Line<Side> pixels = transform_output<Side>(row);
            Vec sums[Side][1];
            DUNNOCK_UNROLL
            for (int x = 0; x < Side; ++x) sums[x][0] = pixels.at[x] + start;
            finish<false>(sums, epilogue, y, 0, channel, part, tile.right);
        }
    }
}

template <int Size>
void any_input(const WinogradTile& tile, const float* pixels, float* transformed) {
    const bool whole = tile.bottom - tile.top == Size && tile.right - tile.left == Size;
    whole ? input<Size, false>(tile, pixels, transformed) : input<Size, true>(tile, pixels, transformed);
}

}  // namespace

void add_winograd(Kernels& kernels) {
    using enum Winograd;
    kernels.winograd_weights = [](Winograd form, int row, Weights kind, const std::byte* panel, int inputs,
                                  float* transformed, Index spacing) {
        const auto transform = form == side2_kernel3   ? weights<4, 3>
                               : form == side4_kernel3 ? weights<6, 3>
                                                       : weights<6, 5>;
        transform(row, kind, panel, inputs, transformed, spacing);
    };
    kernels.winograd_input = [](const WinogradTile& tile, const float* pixels, float* transformed) {
        (tile.form == side2_kernel3 ? any_input<4> : any_input<6>)(tile, pixels, transformed);
    };
    kernels.winograd_output = [](const WinogradTile& tile, const float* transformed, const Epilogue& e) {
        const auto transform = tile.form == side2_kernel3   ? output<4, 2>
                               : tile.form == side4_kernel3 ? output<6, 4>
                                                            : output<6, 2>;
        transform(tile, transformed, e);
    };
    // It needs a register for each of its 24 sums, and a vector as wide as a panel.
    kernels.winograd_few = nullptr;
    if constexpr (lanes == panel_width) {
        kernels.winograd_few = [](const WinogradFew& w) {
            w.kind == Weights::float16 ? few_tiles<true>(w) : few_tiles<false>(w);
        };
    }
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
