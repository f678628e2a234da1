#include "image/kernels/bytes.h"

// Between pixels and planes of floats.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using image::PlaneRow;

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

}  // namespace

void add_planes(image::Kernels& kernels) {
    kernels.to_plane = [](int channels, const Byte* pixels, Index count, const PlaneRow& plane) {
        with_constant<1, 3, 4>(channels, [&](auto c) { to_plane<c.value>(pixels, count, plane); });
    };
    kernels.from_planes = [](int channels, const float* const* planes, Index count, Byte* pixels) {
        with_constant<1, 3, 4>(channels, [&](auto c) { from_planes<c.value>(planes, count, pixels); });
    };
}

image::Kernels pixel_kernels() {
    image::Kernels kernels{};
    add_planes(kernels);
    add_floats(kernels);
    add_yuv(kernels);
    add_blends(kernels);
    add_turns(kernels);
    return kernels;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
