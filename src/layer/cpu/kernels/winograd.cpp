#include "layer/cpu/kernels/winograd.h"

// Winograd's convolution in float32.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// What each point's transformed weights are still to be multiplied by.
template <int Size>
constexpr float weight_factor(int point) {
    if (Size == 4) return point == 1 || point == 2 ? 0.5F : 1;
    return point == 0 ? 0.25F : point <= 2 ? -1.0F / 6 : point <= 4 ? 1.0F / 24 : 1;
}

template <int Size, int Kernel, int Row, bool Half>
DUNNOCK_INLINE Line<Vec, Size> weights_at(const std::byte* panel, Index tap_cells, Index cell) {
    return weight_row<Size, Kernel, Row>([&](int tap) DUNNOCK_INLINE_LAMBDA -> Vec {
        const Index at = tap * tap_cells + cell;
        return Half ? load_float16(panel + at * 2) : read<Floats>(panel + at * 4);
    });
}

template <int Size, int Kernel, int Row, bool Half>
void weights_row(const std::byte* panel, int inputs, float* cells, Index spacing) {
    const Index tap = Index{inputs} * panel_width;
    for (Index i = 0; i < tap; i += lanes) {
        const Line<Vec, Size> row = weights_at<Size, Kernel, Row, Half>(panel, tap, i);
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x)
            store(cells + x * spacing + i, row.at[x] * (weight_factor<Size>(Row) * weight_factor<Size>(x)));
    }
}

template <int Size, int Kernel>
void weights(int row, Weights kind, const std::byte* panel, int inputs, void* cells, Index spacing) {
    with_row<Size>(row, [&](auto known) {
        (kind == Weights::float16
             ? weights_row<Size, Kernel, known(), true>
             : weights_row<Size, Kernel, known(), false>)(panel, inputs, static_cast<float*>(cells), spacing);
    });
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
        const Line<Vec, size> row = weights_at<size, 3, Row, Half>(w.panel, tap, k * panel_width);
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

template <int Size, bool Edge>
void input(const WinogradTile& tile, const float* pixels, float* cells) {
    input_tile<Size, Edge>(
        tile, pixels, cells, [](const float* from, Part part) DUNNOCK_INLINE_LAMBDA { return load(from, part); },
        [](float* to, Vec x) DUNNOCK_INLINE_LAMBDA { store(to, x); });
}

template <int Size>
void any_input(const WinogradTile& tile, const void* pixels, void* cells) {
    const bool whole = tile.bottom - tile.top == Size && tile.right - tile.left == Size;
    (whole ? input<Size, false> : input<Size, true>)(tile, static_cast<const float*>(pixels),
                                                     static_cast<float*>(cells));
}

template <int Size, int Side>
void output(const WinogradTile& tile, const float* sums, const Epilogue& epilogue) {
    output_tile<Size, Side, Stages::floats>(
        tile, sums, epilogue, [](const float* from, int, int) DUNNOCK_INLINE_LAMBDA { return load(from); },
        [](Vec x) DUNNOCK_INLINE_LAMBDA { return x; });
}

}  // namespace

void add_winograd(Kernels& kernels) {
    kernels.winograd = {.side2_kernel3 = {weights<4, 3>, any_input<4>, output<4, 2>},
                        .side4_kernel3 = {weights<6, 3>, any_input<6>, output<6, 4>},
                        .side2_kernel5 = {weights<6, 5>, any_input<6>, output<6, 2>}};
    // It needs a register for each of its 24 sums, and a vector as wide as a panel.
    kernels.winograd_few = nullptr;
    if constexpr (lanes == panel_width) {
        kernels.winograd_few = [](const WinogradFew& w) {
            w.kind == Weights::float16 ? few_tiles<true>(w) : few_tiles<false>(w);
        };
    }
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
