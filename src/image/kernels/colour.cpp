#include "image/kernels/bytes.h"

// Between pixels, planes of floats and YUV.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using image::PlaneRow;
using image::YuvRow;

template <int Channels, typename Value>
DUNNOCK_INLINE void fill_plane(const Byte* pixels, Index count, const PlaneRow plane, Value value_of) {
    const auto values = [&](Index i, Index left) DUNNOCK_INLINE_LAMBDA {
        return to_floats(as<Ints>(value_of(load_pixels<Channels>(pixels + i * Channels, left)))) * plane.scale +
               plane.shift;
    };
    Index i = 0;
    for (; i + 2 * lanes <= count; i += lanes) store(plane.out + i, values(i, 2 * lanes));
    for (; i < count; i += lanes) store_within(plane.out + i, values(i, count - i).v, (count - i) * 4);
}

template <int Channels>
void to_plane(const Byte* pixels, Index count, const PlaneRow& plane) {
    if (Channels == 1 || plane.channel >= 0) {
        const Words shift = Words{} + 8U * plane.channel;
        return fill_plane<Channels>(pixels, count, plane, [&](Words x) DUNNOCK_INLINE_LAMBDA {
            return Channels == 1 ? x : (lanes > 4 ? x >> shift : x >> shift[0]) & 255;
        });
    }
    const auto red_and_blue =
        as<UnsignedShorts>(Words{} + (plane.channel == PlaneRow::gray_of_rgb ? 77 | 29 << 16 : 29 | 77 << 16));
    const auto green = as<UnsignedShorts>(Words{} + 150);
    fill_plane<Channels>(pixels, count, plane, [&](Words x) DUNNOCK_INLINE_LAMBDA {
        const auto pairs = as<UnsignedShorts>(x);
        const auto sums = as<Words>((pairs & 255) * red_and_blue + (pairs >> 8) * green);
        return (sums + (sums << 16)) >> 24;
    });
}

template <int Channels>
void from_planes(const float* const* planes, Index count, Byte* pixels) {
    const float* from[Channels];
    for (int c = 0; c < Channels; ++c) from[c] = planes[c];
    for (Index i = 0; i < count; i += lanes) {
        Words x{};
        DUNNOCK_UNROLL
        for (int c = 0; c < Channels; ++c) {
            const Vec value =
                c == 3 && from[c] == nullptr ? Vec(255.0F) : load_within<Floats>(from[c] + i, (count - i) * 4);
            x |= as<Words>(truncated(min(max(0.0F, value), 255.0F))) << 8 * c;
        }
        store_pixels<Channels>(pixels + i * Channels, x, count - i);
    }
}

void scale_shift(float* values, Index count, float scale, float shift) {
    const auto apply = [&](Index i, auto part)
                           DUNNOCK_INLINE_LAMBDA { store(values + i, load(values + i, part) * scale + shift, part); };
    // A store that straddles two cache lines costs as much as two.
    const Index head = least<Index>(count, -reinterpret_cast<std::uintptr_t>(values) % vector_bytes / 4);
    if (head > 0) apply(0, Part(head));
    Index i = head;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        DUNNOCK_UNROLL
        for (int k = 0; k < 4; ++k) apply(i + k * lanes, Whole{});
    }
    for (; i < count; i += lanes) apply(i, Part(count - i));
}

// Clamps both to 0..255, and takes a byte from each in turn.
DUNNOCK_INLINE Octets clamped(Shorts even, Shorts odd) {
#if defined(__ARM_NEON)
    return as<Octets>(vsriq_n_u16(vqshluq_n_s16(as<int16x8_t>(odd), 8), vqshluq_n_s16(as<int16x8_t>(even), 8), 8));
#else
    const auto clamp = [](Shorts x) DUNNOCK_INLINE_LAMBDA {
        x = x < 0 ? 0 : x;
        return x > 255 ? 255 : x;
    };
    return as<Octets>(joined_bytes(clamp(even), clamp(odd)));
#endif
}

// A vector of each of red, green and blue, as pixels.
template <int Channels>
DUNNOCK_INLINE void store_colours(Byte* to, const Octets (&rgb)[3], Index left) {
    const Octets alpha = ~Octets{};
#if defined(__ARM_NEON)
    if (left >= vector_bytes) [[likely]] {
        const auto r = as<uint8x16_t>(rgb[0]), g = as<uint8x16_t>(rgb[1]), b = as<uint8x16_t>(rgb[2]);
        return Channels == 3 ? vst3q_u8(to, (uint8x16x3_t{{r, g, b}}))
                             : vst4q_u8(to, (uint8x16x4_t{{r, g, b, as<uint8x16_t>(alpha)}}));
    }
#endif
    const Shorts rg[] = {as<Shorts>(pick<zipped<0>>(rgb[0], rgb[1])), as<Shorts>(pick<zipped<1>>(rgb[0], rgb[1]))};
    const Shorts ba[] = {as<Shorts>(pick<zipped<0>>(rgb[2], alpha)), as<Shorts>(pick<zipped<1>>(rgb[2], alpha))};
    DUNNOCK_UNROLL
    for (Index k = 0; k < 4; ++k) {
        const Shorts x = k % 2 == 0 ? pick<zipped<0>>(rg[k / 2], ba[k / 2]) : pick<zipped<1>>(rg[k / 2], ba[k / 2]);
        if (left > k * lanes) store_pixels<Channels>(to + k * lanes * Channels, as<Words>(x), left - k * lanes);
    }
}

// What a vector of chroma samples adds to red, green and blue, in 64ths. `left` samples remain in the row.
DUNNOCK_INLINE void chroma_terms(const YuvRow& row, Index first, Index left, Shorts (&terms)[3]) {
    const auto centred = [&](const Byte* plane) DUNNOCK_INLINE_LAMBDA {
        if (row.chroma_step == 2) return low_bytes(load_within<Shorts>(plane + 2 * first, 2 * left - 1)) - 128;
        return __builtin_convertvector(load_within<HalfOctets>(plane + first, left), Shorts) - 128;
    };
    const Shorts u = centred(row.u), v = centred(row.v);
    terms[0] = v * 90, terms[1] = v * -46 - u * 22, terms[2] = u * 113;
}

template <int Channels>
void yuv_to_rgb(const YuvRow row, Byte* pixels) {
    for (Index i = 0; i < row.count; i += vector_bytes) {
        const Index left = row.count - i;
        const auto y = load_within<Shorts>(row.y + i, left);
        Shorts terms[3];
        chroma_terms(row, i >> 1, (left + 1) >> 1, terms);
        Octets rgb[3];
        DUNNOCK_UNROLL
        for (int c = 0; c < 3; ++c) rgb[c] = clamped(low_bytes(y) + (terms[c] >> 6), high_bytes(y) + (terms[c] >> 6));
        store_colours<Channels>(pixels + i * Channels, rgb, left);
    }
}

// From a byte of each of two halves in turn, to one half and then the other.
constexpr int unzipped_byte(int lane, int count) { return lane % (count / 2) * 2 + lane / (count / 2); }

void yuv_to_half_rgb(const YuvRow row, Byte* pixels) {
    for (Index i = 0; i < row.count; i += vector_bytes) {
        Shorts terms[2][3] = {};
        DUNNOCK_UNROLL
        for (int half = 0; half < 2; ++half) {
            const Index first = i + half * (vector_bytes / 2), left = row.count - first;
            if (left <= 0) break;
            const auto above = load_within<Shorts>(row.y + 2 * first, 2 * left);
            const auto below = load_within<Shorts>(row.y_below + 2 * first, 2 * left);
            const Shorts y = (low_bytes(above) + high_bytes(above) + low_bytes(below) + high_bytes(below)) * 16;
            chroma_terms(row, first, left, terms[half]);
            DUNNOCK_UNROLL
            for (Shorts& term : terms[half]) term = (y + term) >> 6;
        }
        Octets rgb[3];
        DUNNOCK_UNROLL
        for (int c = 0; c < 3; ++c) rgb[c] = pick<unzipped_byte>(clamped(terms[0][c], terms[1][c]), Octets{});
        store_colours<3>(pixels + i * 3, rgb, row.count - i);
    }
}

}  // namespace

void add_colour(image::Kernels& kernels) {
    kernels.to_plane = [](int channels, const Byte* pixels, Index count, const PlaneRow& plane) {
        with_constant<1, 3, 4>(channels, [&](auto c) { to_plane<c.value>(pixels, count, plane); });
    };
    kernels.from_planes = [](int channels, const float* const* planes, Index count, Byte* pixels) {
        with_constant<1, 3, 4>(channels, [&](auto c) { from_planes<c.value>(planes, count, pixels); });
    };
    kernels.scale_shift = scale_shift;
    kernels.yuv_to_rgb = [](int channels, const YuvRow& row, Byte* pixels) {
        (row.y_below != nullptr ? yuv_to_half_rgb : channels == 3 ? yuv_to_rgb<3> : yuv_to_rgb<4>)(row, pixels);
    };
}

image::Kernels pixel_kernels() {
    image::Kernels kernels{};
    add_colour(kernels);
    add_blends(kernels);
    add_turns(kernels);
    return kernels;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
