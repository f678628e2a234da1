#include "layer/cpu/kernels/epilogue.h"

// Winograd's convolution (Lavin and Gray, 2016) at the points 0, 1, -1, for a tile of 6 also 2, -2, and infinity.
// A 2-D transform is the 1-D one down the columns and then along the rows.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

template <int Size>
struct Line {
    Vec at[Size];
};

// The kernel as a polynomial at each point, times that point's factor.
template <int Size, int Kernel>
DUNNOCK_INLINE Line<Size> transform_weights(const Line<Kernel>& line) {
    const Vec* g = line.at;
    Vec even_near = g[0] + g[2], odd_near = g[1], even_far = g[0] + g[2] * 4.0F, odd_far = g[1];
    if constexpr (Kernel == 5) {
        even_near = even_near + g[4], odd_near = odd_near + g[3];
        even_far = even_far + g[4] * 16.0F, odd_far = odd_far + g[3] * 4.0F;
    }
    if constexpr (Size == 4) {
        return {g[0], (even_near + odd_near) * 0.5F, (even_near - odd_near) * 0.5F, g[2]};
    } else {
        even_near = even_near * (-1.0F / 6), even_far = even_far * (1.0F / 24);
        return {g[0] * 0.25F,
                even_near - odd_near * (1.0F / 6),
                even_near + odd_near * (1.0F / 6),
                even_far + odd_far * (1.0F / 12),
                even_far - odd_far * (1.0F / 12),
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

// Of the columns' transforms only this row is used, so the compiler drops the rest.
template <int Size, int Kernel, int Row, bool Half>
void weights_row(const std::byte* panel, int inputs, float* transformed, Index spacing) {
    const Index tap = Index{inputs} * panel_width;
    for (Index i = 0; i < tap; i += lanes) {
        Line<Kernel> row;
        DUNNOCK_UNROLL
        for (int x = 0; x < Kernel; ++x) {
            Line<Kernel> column;
            DUNNOCK_UNROLL
            for (int y = 0; y < Kernel; ++y) {
                const Index at = (y * Kernel + x) * tap + i;
                column.at[y] = Half ? load_float16(panel + at * 2) : read<Floats>(panel + at * 4);
            }
            row.at[x] = transform_weights<Size>(column).at[Row];
        }
        const Line<Size> result = transform_weights<Size>(row);
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x) store(transformed + x * spacing + i, result.at[x]);
    }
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
void output(const WinogradTile tile, const float* transformed, const Epilogue& epilogue, Index residual_row_pitch) {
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
        Epilogue e = epilogue;
        DUNNOCK_UNROLL
        for (int y = 0; y < Side; ++y) {
            if (y >= tile.bottom) break;
            Line<Size> row;
            DUNNOCK_UNROLL
            for (int x = 0; x < Size; ++x) row.at[x] = columns[x].at[y];
            const Line<Side> pixels = transform_output<Side>(row);
            Vec sums[Side][1];
            DUNNOCK_UNROLL
            for (int x = 0; x < Side; ++x) sums[x][0] = pixels.at[x];
            e.out = static_cast<float*>(epilogue.out) + y * tile.row_pitch;
            if (epilogue.residual != nullptr) e.residual = epilogue.residual + y * residual_row_pitch;
            finish<Side, 1, false>(sums, e, 0, channel, part, tile.right);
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
    kernels.winograd_output = [](const WinogradTile& tile, const float* transformed, const Epilogue& e, Index pitch) {
        const auto transform = tile.form == side2_kernel3   ? output<4, 2>
                               : tile.form == side4_kernel3 ? output<6, 4>
                                                            : output<6, 2>;
        transform(tile, transformed, e, pitch);
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
