#include "image/kernels/bytes.h"

// YUV to RGB, in blocks of as many pixels as a vector has bytes.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using image::YuvRow;

// As `zipped`, but within each 16 bytes, where shuffles are quick.
template <int Half>
constexpr int zipped_nearby(int lane, int count) {
    const int group = count * 16 / vector_bytes, within = lane % group;
    return lane - within + (Half * group + within) / 2 + within % 2 * count;
}
// Deals words to the groups of 16 bytes in turn, so that such zips leave them in order.
[[maybe_unused]] constexpr int dealt_word(int lane, int count) { return lane % 4 * (count / 4) + lane / 4; }

// Clamps both to 0..255, and takes a byte from each in turn.
DUNNOCK_INLINE Octets clamped(Shorts even, Shorts odd) {
#if defined(__SSE2__)
    const auto pack = [](Shorts x) DUNNOCK_INLINE_LAMBDA {
        return as<Octets>(DUNNOCK_X86(packus_epi16)(as<Register>(x), as<Register>(x)));
    };
    return pick<zipped_nearby<0>>(pack(even), pack(odd));
#elif defined(__ARM_NEON)
    return as<Octets>(vsriq_n_u16(vqshluq_n_s16(as<int16x8_t>(odd), 8), vqshluq_n_s16(as<int16x8_t>(even), 8), 8));
#else
    const auto clamp = [](Shorts x) DUNNOCK_INLINE_LAMBDA { return x < 0 ? 0 : x > 255 ? 255 : x; };
    return as<Octets>(joined_bytes(clamp(even), clamp(odd)));
#endif
}

// A vector of each of red, green and blue, as pixels.
template <int Channels>
DUNNOCK_INLINE void store_colours(Byte* to, const Octets (&rgb)[3]) {
#if defined(__ARM_NEON)
    const auto r = as<uint8x16_t>(rgb[0]), g = as<uint8x16_t>(rgb[1]), b = as<uint8x16_t>(rgb[2]);
    const uint8x16x3_t three{{r, g, b}};
    const uint8x16x4_t four{{r, g, b, vdupq_n_u8(255)}};
    if constexpr (Channels == 3) vst3q_u8(to, three);
    if constexpr (Channels == 4) vst4q_u8(to, four);
#else
    const auto deal = [](Octets x)
                          DUNNOCK_INLINE_LAMBDA { return as<Octets>(pick<dealt_word>(as<Words>(x), Words{})); };
    const Octets r = deal(rgb[0]), g = deal(rgb[1]), b = deal(rgb[2]), a = ~Octets{};
    const Octets rg[] = {pick<zipped_nearby<0>>(r, g), pick<zipped_nearby<1>>(r, g)};
    const Octets ba[] = {pick<zipped_nearby<0>>(b, a), pick<zipped_nearby<1>>(b, a)};
    DUNNOCK_UNROLL
    for (Index k = 0; k < 4; ++k) {
        const auto front = as<Shorts>(rg[k / 2]), back = as<Shorts>(ba[k / 2]);
        const auto four =
            as<Words>(k % 2 == 0 ? pick<zipped_nearby<0>>(front, back) : pick<zipped_nearby<1>>(front, back));
        const Words pixels = Channels == 3 ? pack_triples(four) : four;
        std::memcpy(to + k * lanes * Channels, &pixels, k < 3 ? vector_bytes : lanes * Channels);
    }
#endif
}

DUNNOCK_INLINE Shorts load_widened(const Byte* from) {
#if defined(__AVX2__)
    return as<Shorts>(_mm256_cvtepu8_epi16(read<__m128i>(from)));
#else
    return as<Shorts>(pick<zipped<0>>(as<Octets>(Longs{read<std::uint64_t>(from)}), Octets{}));
#endif
}

// At a step of 2 it reads one byte too many.
DUNNOCK_INLINE void load_chroma_terms(const YuvRow& row, Index first, Shorts (&terms)[3]) {
    const auto samples = [&](const Byte* plane) DUNNOCK_INLINE_LAMBDA {
        return row.chroma_step == 2 ? low_bytes(read<Shorts>(plane + 2 * first)) : load_widened(plane + first);
    };
    chroma_terms(samples(row.u), samples(row.v), terms);
}

template <int Channels>
void convert_blocks(const YuvRow row, Byte* pixels) {
    for (Index i = 0; i < row.count; i += vector_bytes) {
        const auto y = read<Shorts>(row.y + i);
        Shorts terms[3];
        load_chroma_terms(row, i >> 1, terms);
        Octets rgb[3];
        DUNNOCK_UNROLL
        for (int c = 0; c < 3; ++c) rgb[c] = clamped(low_bytes(y) + (terms[c] >> 6), high_bytes(y) + (terms[c] >> 6));
        store_colours<Channels>(pixels + i * Channels, rgb);
    }
}

[[maybe_unused]] constexpr int unzipped_byte(int lane, int count) {
    return lane % (count / 2) * 2 + lane / (count / 2);
}

// As `clamped`, but all of the first and then all of the second.
DUNNOCK_INLINE Octets clamped_in_order(Shorts first, Shorts second) {
#if defined(__SSE2__) && !defined(__AVX2__)
    return as<Octets>(_mm_packus_epi16(as<Register>(first), as<Register>(second)));
#else
    return pick<unzipped_byte>(clamped(first, second), Octets{});
#endif
}

void convert_half_blocks(const YuvRow row, Byte* pixels) {
    for (Index i = 0; i < row.count; i += vector_bytes) {
        Shorts terms[2][3];
        DUNNOCK_UNROLL
        for (Index half = 0; half < 2; ++half) {
            const Index first = i + half * (vector_bytes / 2);
            const auto above = read<Shorts>(row.y + 2 * first), below = read<Shorts>(row.y_below + 2 * first);
            const Shorts y = (low_bytes(above) + high_bytes(above) + low_bytes(below) + high_bytes(below)) * 16;
            load_chroma_terms(row, first, terms[half]);
            DUNNOCK_UNROLL
            for (Shorts& term : terms[half]) term = (y + term) >> 6;
        }
        Octets rgb[3];
        DUNNOCK_UNROLL
        for (int c = 0; c < 3; ++c) rgb[c] = clamped_in_order(terms[0][c], terms[1][c]);
        store_colours<3>(pixels + i * 3, rgb);
    }
}

// The last block is made from a copy, since it may be short.
void yuv_to_rgb(int channels, const YuvRow& row, Byte* pixels) {
    const bool halves = row.y_below != nullptr;
    const auto convert = halves ? convert_half_blocks : channels == 3 ? convert_blocks<3> : convert_blocks<4>;
    const Index done = (row.count - 1) / vector_bytes * vector_bytes, left = row.count - done;
    convert({row.y, row.y_below, row.u, row.v, row.chroma_step, done}, pixels);

    const Index luma = halves ? 2 * done : done, luma_bytes = halves ? 2 * left : left;
    const Index chroma = luma / 2 * row.chroma_step, chroma_bytes = (luma_bytes - 1) / 2 * row.chroma_step + 1;
    Byte in[4][2 * vector_bytes] = {}, out[4 * vector_bytes];
    std::memcpy(in[0], row.y + luma, luma_bytes);
    if (halves) std::memcpy(in[1], row.y_below + luma, luma_bytes);
    std::memcpy(in[2], row.u + chroma, chroma_bytes);
    std::memcpy(in[3], row.v + chroma, chroma_bytes);
    convert({in[0], in[1], in[2], in[3], row.chroma_step, left}, out);
    std::memcpy(pixels + done * channels, out, left * channels);
}

}  // namespace

void add_yuv(image::Kernels& kernels) { kernels.yuv_to_rgb = yuv_to_rgb; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
