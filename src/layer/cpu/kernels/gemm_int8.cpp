#include "layer/cpu/kernels/gemm.h"

// Exact products of int8 codes. A step is four inputs, and each column's four weights lie together.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using Register = long long __attribute__((vector_size(lanes * 4)));

struct Int8Steps {
    using Sum = Ints;  // additions wrap, so only the final sum need fit
    static constexpr int step_bytes = panel_width * 4, span = 1;
    static constexpr bool quantizes = true;
};

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
// The instruction multiplies unsigned inputs by signed weights.
struct Int8Format : Int8Steps {
    using Input = std::uint8_t;
    using Weight = Words;
    static constexpr int code_offset = 128, partials = 1, spare_registers = 1;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool /*whole*/) { return read<Ints>(g.start + column); }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    DUNNOCK_INLINE static Words factor(const Input* from) { return Words{} + read<std::uint32_t>(from); }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
        const auto a = reinterpret_cast<Register>(factor), b = reinterpret_cast<Register>(weight);
#if defined(__AVX512VNNI__)
        return reinterpret_cast<Ints>(_mm512_dpbusd_epi32(reinterpret_cast<Register>(sum), a, b));
#else
        return reinterpret_cast<Ints>(_mm256_dpbusd_avx_epi32(reinterpret_cast<Register>(sum), a, b));
#endif
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return to_floats(sum); }
};
#else
// Products of 16 bits, since x86's multiply of bytes would saturate. Each column has two lanes, of two products each.
struct Int8Format : Int8Steps {
    using Input = std::int16_t;
    using Weight = std::int16_t __attribute__((vector_size(lanes * 4)));
    using Bytes = std::int8_t __attribute__((vector_size(lanes * 2)));
    static constexpr int code_offset = 0, partials = 2, spare_registers = 2;

    DUNNOCK_INLINE static Sum start(const Gemm& /*g*/, int /*column*/, bool /*whole*/) { return Sum{}; }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int vector) {
        from += vector % 2 * sizeof(Bytes);
#if defined(__AVX512F__)
        return reinterpret_cast<Weight>(_mm512_cvtepi8_epi16(read<__m256i>(from)));
#elif defined(__AVX2__)
        return reinterpret_cast<Weight>(_mm256_cvtepi8_epi16(read<__m128i>(from)));
#elif defined(__SSE2__)
        const __m128i bytes = _mm_cvtsi64_si128(read<long long>(from));
        return reinterpret_cast<Weight>(_mm_unpacklo_epi8(bytes, bytes)) >> 8;
#else
        return __builtin_convertvector(read<Bytes>(from), Weight);
#endif
    }
    DUNNOCK_INLINE static Weight factor(const Input* from) {
        return reinterpret_cast<Weight>(Register{} + read<long long>(from));
    }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Weight factor, Weight weight) {
#if defined(__SSE2__)
        const auto pairs = reinterpret_cast<Words>(
            DUNNOCK_X86(madd_epi16)(reinterpret_cast<Register>(factor), reinterpret_cast<Register>(weight)));
#else
        const auto products = reinterpret_cast<Words>(factor * weight);  // each fits 16 bits
        const auto pairs = reinterpret_cast<Words>((reinterpret_cast<Ints>(products << 16) >> 16) +
                                                   (reinterpret_cast<Ints>(products) >> 16));
#endif
        return reinterpret_cast<Ints>(reinterpret_cast<Words>(sum) + pairs);
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum next) {
        const Vec low = reinterpret_cast<Floats>(sum), high = reinterpret_cast<Floats>(next);
        return to_floats(reinterpret_cast<Ints>(bits_of(shuffle<unzip_lane<0>>(low, high)) +
                                                bits_of(shuffle<unzip_lane<1>>(low, high))));
    }
};
#endif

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
        const auto cells = Int8Format::weight(reinterpret_cast<const std::byte*>(from + i), 0);
        write(to + i, reinterpret_cast<Words>(cells) ^ (Int8Format::code_offset * 0x01010101U));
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

void add_gemm_int8(Kernels& kernels) {
    kernels.gemm_int8 = [](const Gemm& g) { gemm<Int8Format>(g, g.columns); };
    kernels.encode = encode;
    kernels.code_bytes = sizeof(Cell);
    kernels.code_offset = Int8Format::code_offset;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
