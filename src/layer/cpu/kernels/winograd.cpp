#include "layer/cpu/kernels/epilogue.h"

// Winograd's F(2,3) at the points 0, 1, -1 and F(4,3) at 0, 1, -1, 2, -2, each with infinity (Lavin and Gray, 2016).
// A 2-D transform is the 1-D one down the columns and then along the rows.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

template <int Size>
struct Line {
    Vec at[Size];
};

template <int Size>
DUNNOCK_INLINE Line<Size> transform_weights(Vec a, Vec b, Vec c) {
    if constexpr (Size == 4) {
        return {a, (a + c + b) * 0.5F, (a + c - b) * 0.5F, c};
    } else {
        const Vec near = (a + c) * (-1.0F / 6), far = a * (1.0F / 24) + c * (1.0F / 6);
        return {a * 0.25F, near - b * (1.0F / 6), near + b * (1.0F / 6), far + b * (1.0F / 12), far - b * (1.0F / 12),
                c};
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

template <int Size>
DUNNOCK_INLINE Line<Size - 2> transform_output(const Line<Size>& line) {
    const Vec* m = line.at;
    if constexpr (Size == 4) {
        return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
    } else {
        const Vec even_near = m[1] + m[2], odd_near = m[1] - m[2], even_far = m[3] + m[4], odd_far = m[3] - m[4];
        return {m[0] + even_near + even_far, odd_near + odd_far * 2.0F, even_near + even_far * 4.0F,
                odd_near + odd_far * 8.0F + m[5]};
    }
}

template <int Size>
void weights(Weights kind, const std::byte* panel, int inputs, float* transformed) {
    const Index tap = Index{inputs} * panel_width;
    for (Index i = 0; i < tap; i += lanes) {
        const auto weight = [&](Index t) {
            return kind == Weights::float16 ? load_float16(panel + (t * tap + i) * 2)
                                            : read<Floats>(panel + (t * tap + i) * 4);
        };
        Line<Size> columns[3];
        DUNNOCK_UNROLL
        for (int x = 0; x < 3; ++x) columns[x] = transform_weights<Size>(weight(x), weight(3 + x), weight(6 + x));
        DUNNOCK_UNROLL
        for (int y = 0; y < Size; ++y) {
            const Line<Size> row = transform_weights<Size>(columns[0].at[y], columns[1].at[y], columns[2].at[y]);
            DUNNOCK_UNROLL
            for (int x = 0; x < Size; ++x) store(transformed + (y * Size + x) * tap + i, row.at[x]);
        }
    }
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

template <int Size>
void output(const WinogradTile tile, const float* transformed, const Epilogue& epilogue, Index residual_row_pitch) {
    constexpr int side = Size - 2;
    for (int channel = 0; channel < tile.channels; channel += lanes) {
        const Part part(tile.channels - channel);
        Line<side> columns[Size];
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x) {
            Line<Size> column;
            DUNNOCK_UNROLL
            for (int y = 0; y < Size; ++y)
                column.at[y] = load(transformed + (y * Size + x) * tile.spacing + channel, part);
            columns[x] = transform_output(column);
        }
        Epilogue e = epilogue;
        DUNNOCK_UNROLL
        for (int y = 0; y < side; ++y) {
            if (y >= tile.bottom) break;
            Line<Size> row;
            DUNNOCK_UNROLL
            for (int x = 0; x < Size; ++x) row.at[x] = columns[x].at[y];
            const Line<side> pixels = transform_output(row);
            Vec sums[side][1];
            DUNNOCK_UNROLL
            for (int x = 0; x < side; ++x) sums[x][0] = pixels.at[x];
            e.out = static_cast<float*>(epilogue.out) + y * tile.row_pitch;
            if (epilogue.residual != nullptr) e.residual = epilogue.residual + y * residual_row_pitch;
            finish<side, 1, false>(sums, e, 0, channel, part, tile.right);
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
    kernels.winograd_weights = [](int size, Weights kind, const std::byte* panel, int inputs, float* transformed) {
        (size == 4 ? weights<4> : weights<6>)(kind, panel, inputs, transformed);
    };
    kernels.winograd_input = [](const WinogradTile& tile, const float* pixels, float* transformed) {
        (tile.size == 4 ? any_input<4> : any_input<6>)(tile, pixels, transformed);
    };
    kernels.winograd_output = [](const WinogradTile& tile, const float* transformed, const Epilogue& e, Index pitch) {
        (tile.size == 4 ? output<4> : output<6>)(tile, transformed, e, pitch);
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
