#include "image/kernels/bytes.h"

// Mirrors and transposes, 16 bytes at a time. The last run of a row or column overlaps the one before it.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using image::Turn;

// A few neighbouring pixels, one to a lane.
template <int Channels>
struct Run {
    using Lane =
        std::conditional_t<Channels == 1, Byte, std::conditional_t<Channels == 2, std::uint16_t, std::uint32_t>>;
    using Vector = typename VectorOf<Lane, 16>::Type;
    using Pair = VectorOf<std::uint64_t, 16>::Type;
    static constexpr int pixels = 16 / sizeof(Lane);

    DUNNOCK_INLINE static Vector load(const Byte* from) {
        if constexpr (Channels != 3) return read<Vector>(from);
        return as<Vector>(spread_triples(Pair{read<std::uint64_t>(from), read<std::uint32_t>(from + 8)}));
    }
    DUNNOCK_INLINE static void store(Byte* to, Vector x) {
        if constexpr (Channels != 3) return write(to, x);
        const auto words = pack_triples(as<VectorOf<std::uint32_t, 16>::Type>(x));
        write(to, as<Pair>(words)[0]);
        write(to + 8, words[2]);
    }
};

// For images that are smaller than a run. `step` goes from one pixel of the source to the next along an output row.
void turn_by_pixel(int channels, const Turn t, Index step) {
    for (Index y = 0; y < t.h; ++y) {
        for (Index x = 0; x < t.w; ++x)
            copy_few(t.out + y * t.out_stride + x * channels, t.in + y * t.in_stride + x * step, channels);
    }
}

constexpr int opposite_lane(int lane, int count) { return count - 1 - lane; }

// Narrow lanes swap within wider ones where bytes cannot be shuffled.
template <typename Vector>
DUNNOCK_INLINE Vector reversed(Vector x) {
#if defined(__SSE2__) && !defined(__SSSE3__)
    if constexpr (sizeof x[0] < 4) {
        constexpr int bits = 8 * sizeof x[0];
        const auto pairs = as<std::conditional_t<bits == 8, UnsignedShorts, Words>>(x);
        return as<Vector>(reversed(pairs << bits | pairs >> bits));
    }
#endif
    return pick<opposite_lane>(x, x);
}

template <int Channels>
void mirror(const Turn t) {
    using R = Run<Channels>;
    if (t.w < R::pixels) {
        return turn_by_pixel(Channels, {t.in + (t.w - 1) * Channels, t.in_stride, t.out, t.out_stride, t.w, t.h},
                             -Channels);
    }
    const Index last = (t.w - R::pixels) * Channels;
    for (Index y = 0; y < t.h; ++y) {
        const auto flip = [&](Index at) DUNNOCK_INLINE_LAMBDA {
            const auto run = R::load(t.in + y * t.in_stride + last - at);
            R::store(t.out + y * t.out_stride + at, reversed(run));
        };
        for (Index at = 0; at < last; at += R::pixels * Channels) flip(at);
        flip(last);
    }
}

template <int Channels>
DUNNOCK_INLINE void transpose_square(const Byte* in, Index in_stride, Byte* out, Index out_stride) {
    using R = Run<Channels>;
    constexpr int side = R::pixels;
    typename R::Vector rows[side], next[side];
    DUNNOCK_UNROLL
    for (int k = 0; k < side; ++k) rows[k] = R::load(in + k * in_stride);
    DUNNOCK_UNROLL
    for (int round = 1; round < side; round *= 2) {
        DUNNOCK_UNROLL
        for (int k = 0; k < side / 2; ++k) {
            next[2 * k] = pick<zipped<0>>(rows[k], rows[k + side / 2]);
            next[2 * k + 1] = pick<zipped<1>>(rows[k], rows[k + side / 2]);
        }
        DUNNOCK_UNROLL
        for (int k = 0; k < side; ++k) rows[k] = next[k];
    }
    DUNNOCK_UNROLL
    for (int k = 0; k < side; ++k) R::store(out + k * out_stride, rows[k]);
}

template <int Channels>
void transpose(const Turn t) {
    constexpr Index side = Run<Channels>::pixels;
    constexpr Index band = 64;  // source rows at a time, so that their lines are used up while in cache
    if (t.w < side || t.h < side)
        return turn_by_pixel(Channels, {t.in, Channels, t.out, t.out_stride, t.w, t.h}, t.in_stride);
    for (Index first = 0; first < t.w; first += band) {
        for (Index row = 0; row < t.h; row += side) {
            const Index y = least(row, t.h - side);
            for (Index column = first; column < least(t.w, first + band); column += side) {
                const Index x = least(column, t.w - side);
                transpose_square<Channels>(t.in + x * t.in_stride + y * Channels, t.in_stride,
                                           t.out + y * t.out_stride + x * Channels, t.out_stride);
            }
        }
    }
}

}  // namespace

void add_turns(image::Kernels& kernels) {
    kernels.mirror = [](int channels, const Turn& turn) {
        with_constant<1, 2, 3, 4>(channels, [&](auto c) { mirror<c.value>(turn); });
    };
    kernels.transpose = [](int channels, const Turn& turn) {
        with_constant<1, 2, 3, 4>(channels, [&](auto c) { transpose<c.value>(turn); });
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
