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
struct Taps {
    int count = 0;
    Ints offsets[4];
    Vec weights[4];

    DUNNOCK_INLINE Taps(const SampleTaps& s, int axis, Vec p) {
        const auto length = static_cast<float>(s.extents[axis]);
        const Ints finite = abs(p) < infinity;
        const auto add = [&](Vec position, Vec weight) DUNNOCK_INLINE_LAMBDA {
            const Ints inside = finite & (position >= 0.0F) & (position < length);
            const Ints nearest = truncated(min(0x1.fffffep30F, max(0.0F, position))),
                       last = Ints{} + (s.extents[axis] - 1);
            offsets[count] = (nearest < last ? nearest : last) * s.strides[axis];
            weights[count++] = select(inside, weight, 0.0F);
        };
        if (s.axis_taps == 4) {
            for (int i = 0; i < 4; ++i)
                add(inside_border(s, floor(p) + static_cast<float>(i - 1), length), cubic_weight(p - floor(p), i));
            return;
        }
        p = inside_border(s, p, length);
        if (s.axis_taps == 1) {
            add(floor(p + 0.5F), 1.0F);
        } else {
            add(floor(p), 1.0F - (p - floor(p)));
            add(floor(p) + 1.0F, p - floor(p));
        }
    }
};

int sample_taps(const SampleTaps& s) {
    int count = 1;
    for (Index first = 0; first < s.pixels; first += lanes) {
        const Part part(s.pixels - first);
        write(s.sources + first, Ints{});
        store(s.weights + first, 1.0F);
        count = 1;
        // Each axis multiplies the taps so far by its own, the first of which replace them.
        for (int axis = 0; axis < s.axes; ++axis) {
            const Taps taps(s, axis,
                            load(s.positions.data + first * s.positions.pitch + axis * s.positions.stride,
                                 s.positions.pitch, part));
            for (Index t = taps.count - 1; t >= 0; --t) {
                for (Index i = 0; i < count; ++i) {
                    const Index from = i * SampleTaps::most_pixels + first,
                                to = from + t * count * SampleTaps::most_pixels;
                    write(s.sources + to, read<Ints>(s.sources + from) + taps.offsets[t]);
                    store(s.weights + to, load(s.weights + from) * taps.weights[t]);
                }
            }
            count *= taps.count;
        }
    }
    return count;
}

}  // namespace

void add_sample(Kernels& kernels) { kernels.sample_taps = sample_taps; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
