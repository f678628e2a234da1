#include "layer/cpu/kernels/interleave.h"
#include "layer/cpu/kernels/simd_math.h"

// Where sampled pixels read, a vector of pixels at a time.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

DUNNOCK_INLINE Vec inside_border(const SampleTaps& s, Vec p, float length) {
    if (const float span = length - 1 + 2 * s.mirror_margin; s.reflects && span > 0) {
        const Vec distance = abs(p + s.mirror_margin), within = distance - floor(distance / (2 * span)) * (2 * span);
        p = span - abs(within - span) - s.mirror_margin;
    }
    return s.clamps ? min(max(p, 0.0F), length - 1) : p;
}

// Keys' cubic with A = -0.75, for the input `tap - 1` whole steps on from a position's floor.
DUNNOCK_INLINE Vec cubic_weight(Vec fraction, int tap) {
    const Vec u = abs(fraction - static_cast<float>(tap - 1));
    return tap == 1 || tap == 2 ? (1.25F * u - 2.25F) * u * u + 1.0F : -0.75F * (((u - 5.0F) * u + 8.0F) * u - 4.0F);
}

// The taps along one axis. One that is outside has no weight, and an offset that can be read.
template <int Count>
struct Taps {
    Ints offsets[Count];
    Vec weights[Count];
    Ints all_inside;

    DUNNOCK_INLINE void place(const SampleTaps& s, int axis, Vec p) {
        const auto length = static_cast<float>(s.extents[axis]);
        const Ints finite = abs(p) < infinity;
        all_inside = finite;
        if (Count < 4) p = inside_border(s, p, length);
        const Vec below = floor(Count == 1 ? p + 0.5F : p), fraction = p - below;
        DUNNOCK_UNROLL
        for (int i = 0; i < Count; ++i) {
            const Vec position = Count == 4 ? inside_border(s, below + static_cast<float>(i - 1), length)
                                 : i == 0   ? below
                                            : below + 1.0F;
            const Vec weight = Count == 4   ? cubic_weight(fraction, i)
                               : Count == 1 ? 1.0F
                               : i == 0     ? 1.0F - fraction
                                            : fraction;
            const Ints nearest = truncated(min(0x1.fffffep30F, max(0.0F, position))),
                       last = Ints{} + (s.extents[axis] - 1);
            offsets[i] = (nearest < last ? nearest : last) * s.strides[axis];
            const Ints inside = finite & (position >= 0.0F) & (position < length);
            weights[i] = select(inside, weight, 0.0F);
            all_inside &= inside;
        }
    }
};

template <int Axes>
DUNNOCK_INLINE void load_positions(const SampleTaps& s, Index first, Vec (&v)[Axes]) {
    const float* from = s.positions.data + first * s.positions.pitch;
    const Part part(s.pixels - first);
    const bool alternate = s.positions.pitch == Axes && s.positions.stride == 1;
    DUNNOCK_UNROLL
    for (int axis = 0; axis < Axes; ++axis) {
        v[axis] = alternate ? load(from + axis * lanes, Part(part.count * Axes - axis * lanes))
                            : load(from + axis * s.positions.stride, s.positions.pitch, part);
    }
    if (alternate) regroup<false>(v);
}

template <int Count, int Axes>
int sample_taps_of(const SampleTaps s) {
    constexpr int taps = Count * Count * (Axes == 3 ? Count : 1);
    for (Index first = 0; first < s.pixels; first += lanes) {
        Vec positions[Axes];
        load_positions(s, first, positions);
        Taps<Count> axes[Axes];
        DUNNOCK_UNROLL
        for (int axis = 0; axis < Axes; ++axis)
            axes[axis].place(s, axis, (positions[axis] + s.origin) * s.spans[axis] + s.shift);
        write(s.inside + first, axes[0].all_inside & axes[1].all_inside & axes[Axes - 1].all_inside);
        DUNNOCK_UNROLL
        for (int t = 0; t < taps; ++t) {
            const int x = t % Count, y = t / Count % Count, z = t / Count / Count;
            const Ints source = axes[0].offsets[x] + axes[1].offsets[y];
            const Vec weight = axes[0].weights[x] * axes[1].weights[y];
            write(s.sources + t * SampleTaps::most_pixels + first,
                  Axes == 3 ? source + axes[Axes - 1].offsets[z] : source);
            store(s.weights + t * SampleTaps::most_pixels + first,
                  Axes == 3 ? weight * axes[Axes - 1].weights[z] : weight);
        }
    }
    return taps;
}

int sample_taps(const SampleTaps& s) {
    if (s.axis_taps == 4) return sample_taps_of<4, 2>(s);
    if (s.axis_taps == 2) return s.axes == 2 ? sample_taps_of<2, 2>(s) : sample_taps_of<2, 3>(s);
    return s.axes == 2 ? sample_taps_of<1, 2>(s) : sample_taps_of<1, 3>(s);
}

}  // namespace

void add_sample(Kernels& kernels) { kernels.sample_taps = sample_taps; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
