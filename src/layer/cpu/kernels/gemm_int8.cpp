#include "layer/cpu/kernels/gemm.h"
#include "layer/cpu/kernels/int8_formats.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using Cell = Int8Format::Input;

DUNNOCK_INLINE Cell cell_of(int code) { return static_cast<Cell>(code + Int8Format::code_offset); }

template <typename Lanes>
DUNNOCK_INLINE void store_cells(Cell* to, Ints codes, Lanes part) {
    if constexpr (sizeof(Cell) == 1) {
        store_codes(reinterpret_cast<std::int8_t*>(to), codes + Int8Format::code_offset, Part(part.count));
    } else {
        store_lanes(to, __builtin_convertvector(codes, Halves), Part(part.count));
    }
}

void encode_codes(const std::int8_t* from, Index stride, Cell* to, Index count) {
    constexpr Index width = sizeof(Words) / sizeof(Cell);
    if (stride != 1 || count < width) {
        for (Index i = 0; i < count; ++i) to[i] = cell_of(from[i * stride]);
        return;
    }
    const auto encode_vector = [&](Index i) DUNNOCK_INLINE_LAMBDA {
        if constexpr (sizeof(Cell) == 1) {
            write(to + i, read<Words>(from + i) ^ (Int8Format::code_offset * 0x01010101U));
        } else {
            write(to + i, Int8Format::weight(reinterpret_cast<const std::byte*>(from + i), 0));
        }
    };
    for (Index i = 0; i + width < count; i += width) encode_vector(i);
    encode_vector(count - width);  // overlaps the one before it
}

// A lane is a pixel, whose four cells make one word, or two.
void encode_planes(float scale, Block<const float> in, Cell* out, int pixels, int channels) {
    constexpr int word_cells = 4 / sizeof(Cell);
    along(pixels, [&](Index pixel, auto part) {
        Words words[2] = {};
        DUNNOCK_UNROLL
        for (int channel = 0; channel < 4; ++channel) {
            if (channel >= channels) break;
            const Vec x = load(in.data + pixel * in.pitch + channel * in.stride, in.pitch, part);
            const Words cells = reinterpret_cast<Words>(codes_of(x * scale) + Int8Format::code_offset);
            words[channel / word_cells] |=
                cells << (32 - 8 * sizeof(Cell)) >> (32 - 8 * sizeof(Cell) * (1 + channel % word_cells));
        }
        auto* to = reinterpret_cast<float*>(out + 4 * pixel);
        const Vec low = from_bits(words[0]), high = from_bits(words[1]);
        if constexpr (sizeof(Cell) == 1) return store(to, low, part);
        store(to, shuffle<zip_lane<0>>(low, high), Part(2 * part.count));
        if (2 * part.count > lanes) store(to + lanes, shuffle<zip_lane<1>>(low, high), Part(2 * part.count - lanes));
    });
}

void encode(DataType type, float scale, Block<const void> in, Block<void> out, int rows, int columns) {
    const auto* floats = static_cast<const float*>(in.data);
    auto* cells = static_cast<Cell*>(out.data);
    if (type != DataType::int8 && in.stride != 1)
        return encode_planes(scale, {floats, in.pitch, in.stride}, cells, rows, columns);
    for (Index row = 0; row < rows; ++row, cells += out.pitch) {
        if (type == DataType::int8) {
            encode_codes(static_cast<const std::int8_t*>(in.data) + row * in.pitch, in.stride, cells, columns);
            continue;
        }
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store_cells(cells + i, codes_of(load(floats + row * in.pitch + i, part) * scale), part);
        });
    }
}

}  // namespace

void gemm_int8(const Gemm& g) { gemm<Int8Format>(g, 0, g.columns); }

void add_gemm_int8(Kernels& kernels) {
    kernels.gemm_int8 = gemm_int8;
    kernels.gemm_int16 = [](const Gemm& g) { gemm<Int16Format>(g, 0, g.columns); };
    kernels.int8_step_time = Int8Format::step_time, kernels.int16_step_time = Int16Format::step_time;
    kernels.encode = encode;
    kernels.code_bytes = sizeof(Cell);
    kernels.code_offset = Int8Format::code_offset;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
