#include "image/kernels/bytes.h"

// Bilinear sampling, in ncnn's fixed point. All the arithmetic is in 16 bits: a vector of pixels is held as its even
// bytes and its odd bytes, or for one channel as a single part.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using image::RowTaps;
using image::Weights;

template <int Channels>
struct Layout {
    static constexpr int parts = Channels == 1 ? 1 : 2;
    static constexpr int shorts = Channels <= 2 ? 1 : 2;  // of a pixel in one part
    static constexpr int pixels = vector_bytes / 2 / shorts;
};

template <int Channels>
struct Neighbours {
    Shorts left[Layout<Channels>::parts], right[Layout<Channels>::parts];
};

// Cells for `Vectors` vectors are dealt 16 bytes at a time, since shuffles are quick only within that much.
template <typename Cell, int Vectors, int... Lane>
DUNNOCK_INLINE auto gather_cells(const Byte* row, const int* offsets, std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr int group = 16 / sizeof(Cell);
    return typename VectorOf<Cell>::Type{read<Cell>(row + offsets[Lane / group * group * Vectors + Lane % group])...};
}
template <typename Cell, int Vectors>
DUNNOCK_INLINE auto gather_cells(const Byte* row, const int* offsets) {
    return gather_cells<Cell, Vectors>(row, offsets, std::make_integer_sequence<int, vector_bytes / sizeof(Cell)>());
}

// Half `Side` of each such cell of two vectors.
template <int Side>
constexpr int cell_half(int lane, int count) {
    const int group = count * 16 / vector_bytes, within = lane % group;
    return within / (group / 2) * count + lane - within + within % (group / 2) * 2 + Side;
}

template <int Channels>
DUNNOCK_INLINE Neighbours<Channels> neighbours(const Byte* row, const int* offsets) {
    if constexpr (Channels == 1) {
        const auto pairs = as<Shorts>(gather_cells<std::uint16_t, 1>(row, offsets));
        return {{low_bytes(pairs)}, {high_bytes(pairs)}};
    } else {
        using Cell = std::conditional_t<Channels == 2, std::uint32_t, std::uint64_t>;
        using Pixels = std::conditional_t<Channels == 2, Shorts, Floats>;
        const auto a = gather_cells<Cell, 2>(row, offsets), b = gather_cells<Cell, 2>(row, offsets + 16 / sizeof(Cell));
        const auto left = as<Shorts>(pick<cell_half<0>>(as<Pixels>(a), as<Pixels>(b)));
        constexpr int gap = Channels == 3 ? 8 : 0;
        const auto right = as<Shorts>(pick<cell_half<1>>(as<Pixels>(a << gap), as<Pixels>(b << gap)));
        return {{low_bytes(left), high_bytes(left)}, {low_bytes(right), high_bytes(right)}};
    }
}

template <int Channels>
DUNNOCK_INLINE void store_parts(Byte* to, const Shorts* parts, Index left) {
    if constexpr (Channels == 1) {
        store_within(to, __builtin_convertvector(parts[0], HalfOctets), left);
    } else {
        store_pixels<Channels>(to, as<Words>(joined_bytes(parts[0], parts[1])), left);
    }
}

// (x * a + y * b) >> 4, whose sum would not fit until it is shifted.
DUNNOCK_INLINE Shorts first_pass(Shorts x, Shorts y, Shorts a, Shorts b) {
    return x * (a >> 4) + y * (b >> 4) + ((x * (a & 15) + y * (b & 15)) >> 4);
}

DUNNOCK_INLINE Shorts second_pass(Shorts x, Shorts y, Shorts a, Shorts b) {
    return (high_product(x, a) + high_product(y, b) + 2) >> 2;
}

DUNNOCK_INLINE Shorts repeated(std::uint16_t weight) { return as<Shorts>(UnsignedShorts{} + weight); }

template <int Channels>
void blend_across(const RowTaps taps, const Byte* row, std::uint16_t* line) {
    using L = Layout<Channels>;
    for (Index i = 0; i < taps.count; i += L::pixels) {
        const auto near = neighbours<Channels>(row, taps.offsets + i);
        const auto a = read<Shorts>(taps.first + i * L::shorts), b = read<Shorts>(taps.second + i * L::shorts);
        DUNNOCK_UNROLL
        for (int k = 0; k < L::parts; ++k, line += vector_bytes / 2)
            write(line, first_pass(near.left[k], near.right[k], a, b));
    }
}

template <int Channels>
void blend_down(const std::uint16_t* first, const std::uint16_t* second, Weights weights, Index count, Byte* pixels) {
    using L = Layout<Channels>;
    const Shorts a = repeated(weights.first), b = repeated(weights.second);
    for (Index i = 0, at = 0; i < count; i += L::pixels) {
        Shorts parts[L::parts];
        DUNNOCK_UNROLL
        for (int k = 0; k < L::parts; ++k, at += vector_bytes / 2)
            parts[k] = second_pass(read<Shorts>(first + at), read<Shorts>(second + at), a, b);
        store_parts<Channels>(pixels + i * Channels, parts, count - i);
    }
}

template <int Channels>
void blend_sideways(const RowTaps taps, const Byte* first, const Byte* second, Weights weights, Byte* pixels) {
    using L = Layout<Channels>;
    constexpr int written = Channels == 3 ? 4 : Channels;
    const Shorts a = repeated(weights.first), b = repeated(weights.second);
    for (Index i = 0; i < taps.count; i += L::pixels) {
        const auto x = neighbours<Channels>(first, taps.offsets + i),
                   y = neighbours<Channels>(second, taps.offsets + i);
        Shorts parts[L::parts];
        DUNNOCK_UNROLL
        for (int k = 0; k < L::parts; ++k) {
            parts[k] = second_pass(first_pass(x.left[k], y.left[k], a, b), first_pass(x.right[k], y.right[k], a, b),
                                   read<Shorts>(taps.first + i * L::shorts), read<Shorts>(taps.second + i * L::shorts));
        }
        store_parts<written>(pixels + i * written, parts, taps.count - i);
    }
}

#if defined(__AVX2__) || defined(__ARM_NEON)
using image::Picks;

// One window of each group in a vector.
DUNNOCK_INLINE Shorts picked(const Byte* row, const Picks& picks, Index slot) {
    const Byte *from = row + picks.starts[slot], *places = picks.places + slot * Picks::window;
#if defined(__AVX2__)
    const __m256i both = _mm256_set_m128i(read<__m128i>(row + picks.starts[slot + 1]), read<__m128i>(from));
    return as<Shorts>(_mm256_shuffle_epi8(both, read<__m256i>(places)));
#elif defined(__aarch64__)
    return as<Shorts>(vqtbl1q_u8(vld1q_u8(from), vld1q_u8(places)));
#else
    const uint8x8x2_t bytes{{vld1_u8(from), vld1_u8(from + 8)}};
    return as<Shorts>(vcombine_u8(vtbl2_u8(bytes, vld1_u8(places)), vtbl2_u8(bytes, vld1_u8(places + 8))));
#endif
}

// The pairs of a vector of taps, from each of two rows.
DUNNOCK_INLINE void pick_pairs(const Byte* a, const Byte* b, const Picks& picks, Index first_slot, Shorts (&pairs)[2]) {
    pairs[0] = pairs[1] = Shorts{};
    for (Index slot = first_slot; slot < first_slot + 2 * picks.windows; slot += 2)
        pairs[0] |= picked(a, picks, slot), pairs[1] |= picked(b, picks, slot);
}

DUNNOCK_INLINE Shorts within_a_byte(Shorts x) {
#if defined(__AVX2__)
    return as<Shorts>(_mm256_min_epi16(_mm256_max_epi16(as<__m256i>(x), __m256i{}), _mm256_set1_epi16(255)));
#else
    return as<Shorts>(vmovl_u8(vqmovun_s16(as<int16x8_t>(x))));
#endif
}

template <bool Sideways>
void sample_frame(const image::FrameLine l, Byte* pixels) {
    const Shorts a = repeated(l.weights.first), b = repeated(l.weights.second);
    const Index pace = l.first.count / l.taps.count + 1;
    for (Index i = 0, fetched = 0; i < l.taps.count; i += Layout<1>::pixels) {
        for (; fetched < least((i + Layout<1>::pixels) * pace, l.first.count); fetched += 64) {
            DUNNOCK_UNROLL
            for (const Byte* row : l.later_rows) fetch<2>(row, fetched);
        }
        const Index slot = Picks::slot(i);
        Shorts y[2], uv[2], terms[2][3], corners[2][2][3];  // by row, side and colour
        pick_pairs(l.first.y, l.second.y, l.luma, slot, y);
        DUNNOCK_UNROLL
        for (int r = 0; r < 2; ++r) {
            if (r == 0 || l.first.u != l.second.u) {
                pick_pairs(r == 0 ? l.first.u : l.second.u, r == 0 ? l.first.v : l.second.v, l.chroma, slot, uv);
                chroma_terms(low_bytes(uv[0]), low_bytes(uv[1]), terms[0]);
                chroma_terms(high_bytes(uv[0]), high_bytes(uv[1]), terms[1]);
                DUNNOCK_UNROLL
                for (int c = 0; c < 3; ++c) terms[0][c] >>= 6, terms[1][c] >>= 6;
            }
            DUNNOCK_UNROLL
            for (int c = 0; c < 3; ++c) {
                corners[r][0][c] = within_a_byte(low_bytes(y[r]) + terms[0][c]);
                corners[r][1][c] = within_a_byte(high_bytes(y[r]) + terms[1][c]);
            }
        }
        const auto left = read<Shorts>(l.taps.first + i), right = read<Shorts>(l.taps.second + i);
        Shorts rgb[3];
        DUNNOCK_UNROLL
        for (int c = 0; c < 3; ++c) {
            // The first pass goes along the rows of the upright picture.
            const auto pass = [&](int k) DUNNOCK_INLINE_LAMBDA {
                return Sideways ? first_pass(corners[0][k][c], corners[1][k][c], a, b)
                                : first_pass(corners[k][0][c], corners[k][1][c], left, right);
            };
            rgb[c] = second_pass(pass(0), pass(1), Sideways ? left : a, Sideways ? right : b);
        }
        const Shorts front = joined_bytes(rgb[0], rgb[1]), back = joined_bytes(rgb[2], repeated(255));
        store_within(pixels + i * 4, pick<zipped<0>>(front, back), (l.taps.count - i) * 4);
        if (const Index later = i + lanes; later < l.taps.count)
            store_within(pixels + later * 4, pick<zipped<1>>(front, back), (l.taps.count - later) * 4);
    }
}
#endif

constexpr int even_lane(int lane, int /*count*/) { return 2 * lane; }

// The fraction of each pixel's coordinate in 32768ths, for pixels of two shorts and of one.
DUNNOCK_INLINE Shorts fractions(const Words (&at)[1]) {
    const Words low = (at[0] & 1023) << 5;
    return as<Shorts>(low | low << 16);
}
DUNNOCK_INLINE Shorts fractions(const Words (&at)[2]) {
    return (pick<even_lane>(as<Shorts>(at[0]), as<Shorts>(at[1])) & 1023) << 5;
}

template <int Channels>
void warp(const image::WarpRun run, Byte* pixels) {
    using L = Layout<Channels>;
    constexpr int vectors = L::pixels / lanes;
    for (Index next = 0; next < run.count; next += L::pixels) {
        const Index i = least(next, run.count - L::pixels);
        Words x[vectors], y[vectors];
        int offsets[L::pixels];
        DUNNOCK_UNROLL
        for (Index k = 0; k < vectors; ++k) {
            x[k] = read<Words>(run.dx + i + k * lanes) + static_cast<std::uint32_t>(run.x);
            y[k] = read<Words>(run.dy + i + k * lanes) + static_cast<std::uint32_t>(run.y);
            write(offsets + k * lanes, (y[k] >> 10) * static_cast<std::uint32_t>(run.stride) + (x[k] >> 10) * Channels);
        }
        const Shorts fx = fractions(x), fy = fractions(y);
        const auto above = neighbours<Channels>(run.image, offsets);
        const auto below = neighbours<Channels>(run.image + run.stride, offsets);
        // Each blend is written as the first value plus a part of the difference, which fits 16 bits.
        const auto across = [&](Shorts left, Shorts right)
                                DUNNOCK_INLINE_LAMBDA { return left * 32 + high_product((right - left) * 64, fx); };
        Shorts parts[L::parts];
        DUNNOCK_UNROLL
        for (int k = 0; k < L::parts; ++k) {
            const Shorts top = across(above.left[k], above.right[k]), bottom = across(below.left[k], below.right[k]);
            parts[k] = (top + high_product((bottom - top) * 2, fy)) >> 5;
        }
        store_parts<Channels>(pixels + i * Channels, parts, run.count - i);
    }
}

}  // namespace

void add_blends(image::Kernels& kernels) {
    kernels.blend_across = [](int channels, const RowTaps& taps, const Byte* row, std::uint16_t* line) {
        with_constant<1, 2, 3, 4>(channels, [&](auto c) { blend_across<c.value>(taps, row, line); });
    };
    kernels.blend_down = [](int channels, const std::uint16_t* first, const std::uint16_t* second, Weights weights,
                            Index count, Byte* pixels) {
        with_constant<1, 2, 3, 4>(channels,
                                  [&](auto c) { blend_down<c.value>(first, second, weights, count, pixels); });
    };
    kernels.blend_sideways = [](int channels, const RowTaps& taps, const Byte* first, const Byte* second,
                                Weights weights, Byte* pixels) {
        with_constant<1, 3, 4>(channels,
                               [&](auto c) { blend_sideways<c.value>(taps, first, second, weights, pixels); });
    };
#if defined(__AVX2__) || defined(__ARM_NEON)
    kernels.sample_frame = [](const image::FrameLine& line, Byte* pixels) {
        line.sideways ? sample_frame<true>(line, pixels) : sample_frame<false>(line, pixels);
    };
#endif
    kernels.warp = [](int channels, const image::WarpRun& run, Byte* pixels) {
        with_constant<1, 2, 3, 4>(channels, [&](auto c) { warp<c.value>(run, pixels); });
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
