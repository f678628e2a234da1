#include "layer/cpu/kernels/winograd.h"

// Winograd's convolution of int8 codes, exactly. The points' factors are scaled up to whole numbers, which leaves
// every transformed input and weight within 16 bits. Sums wrap at 32 bits, and the scale comes out at the very end.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// F(2,3)'s are doubled and F(4,3)'s are times 24. The last of those would be too large, so the sums take part of it.
template <int Size>
constexpr int weight_factor(int point) {
    if (Size == 4) return point == 1 || point == 2 ? 1 : 2;
    return point == 0 || point == 5 ? 6 : point <= 2 ? -4 : 1;
}
constexpr std::uint32_t sum_factor(int point) { return point == 5 ? 4 : 1; }

// A cell of four inputs gives two cells of two. Its even and its odd bytes are transformed apart.
template <int Size, int Row>
void weights_row(const std::byte* panel, int inputs, std::uint32_t* cells, Index spacing) {
    const Index quads = (inputs + 3) / 4, tap_bytes = quads * panel_width * 4;
    for (Index i = 0; i < quads * panel_width; i += lanes) {
        const auto both = [&](int tap) DUNNOCK_INLINE_LAMBDA { return read<Shorts>(panel + tap * tap_bytes + 4 * i); };
        const auto even = weight_row<Size, 3, Row>([&](int tap) DUNNOCK_INLINE_LAMBDA {
            return reinterpret_cast<Shorts>(reinterpret_cast<Words>(both(tap)) << 8) >> 8;
        });
        const auto odd = weight_row<Size, 3, Row>([&](int tap) DUNNOCK_INLINE_LAMBDA { return both(tap) >> 8; });
        std::uint32_t* to = cells + i + i / panel_width * panel_width;
        DUNNOCK_UNROLL
        for (int x = 0; x < Size; ++x, to += spacing) {
            const auto factor = static_cast<std::int16_t>(weight_factor<Size>(Row) * weight_factor<Size>(x));
            const auto low = reinterpret_cast<Words>(even.at[x] * factor),
                       high = reinterpret_cast<Words>(odd.at[x] * factor);
            write(to, (low & 0xffffU) | high << 16);
            write(to + panel_width, low >> 16 | (high & 0xffff0000U));
        }
    }
}

template <int Size>
void weights(int row, Weights /*kind*/, const std::byte* panel, int inputs, void* cells, Index spacing) {
    with_row<Size>(row, [&](auto known) {
        weights_row<Size, known()>(panel, inputs, static_cast<std::uint32_t*>(cells), spacing);
    });
}

template <int Size>
void input(const WinogradTile& tile, const void* pixels, void* transformed) {
    auto* cells = static_cast<std::int16_t*>(transformed);
    const auto store = [](std::int16_t* to, Ints x)
                           DUNNOCK_INLINE_LAMBDA { write(to, __builtin_convertvector(x, Halves)); };
    if (tile.reads_codes) {
        const auto codes = [](const std::int8_t* from, Part part)
                               DUNNOCK_INLINE_LAMBDA { return load_codes(from, part); };
        return input_tile<Size, true>(tile, static_cast<const std::int8_t*>(pixels), cells, codes, store);
    }
    const auto codes = [scale = Vec(tile.code_scale)](const float* from, Part part)
                           DUNNOCK_INLINE_LAMBDA { return codes_of(load(from, part) * scale); };
    input_tile<Size, true>(tile, static_cast<const float*>(pixels), cells, codes, store);
}

// The results are 4 times the sums, or 576 times. The 9 in that has an inverse modulo 2^32.
template <int Size>
void output(const WinogradTile& tile, const float* sums, const Epilogue& epilogue) {
    constexpr std::uint32_t inverse = Size == 4 ? 1 : 0x38e38e39;
    output_tile<Size, Size - 2, Stages::codes>(
        tile, sums, epilogue,
        [](const float* from, int y, int x)
            DUNNOCK_INLINE_LAMBDA { return read<Words>(from) * (sum_factor(y) * sum_factor(x)); },
        [](Words x)
            DUNNOCK_INLINE_LAMBDA { return to_floats(reinterpret_cast<Ints>(x * inverse) >> (Size == 4 ? 2 : 6)); });
}

}  // namespace

void add_winograd_int8(Kernels& kernels) {
    kernels.winograd_int8 = {.side2_kernel3 = {weights<4>, input<4>, output<4>},
                             .side4_kernel3 = {weights<6>, input<6>, output<6>}};
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
