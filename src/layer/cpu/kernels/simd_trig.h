#pragma once

#include "layer/cpu/kernels/simd_math.h"

// The circular and hyperbolic part of graph/elementwise.def's vocabulary.
namespace dunnock::cpu::DUNNOCK_TIER {

constexpr float pi = 3.14159265F;

// sin(x + phase * pi) for a phase of 0 or 1/2.
DUNNOCK_INLINE Vec shifted_sine(Vec x, float phase) {
    // Beyond this, pi in three parts no longer leaves an accurate remainder.
    if (across_lanes(select(abs(x) < 8192.0F, 0.0F, 1.0F), [](Vec a, Vec b) { return a + b; }).v[0] > 0) {
        return by_lane(x, phase, [](float a, float b) { return b == 0 ? __builtin_sinf(a) : __builtin_cosf(a); });
    }
    const Vec turns = round_even(x * (1 / pi) + phase), n = turns - phase;
    const Vec r = x - n * 3.140625F - n * 9.67502593994140625e-4F - n * 1.50995799e-7F, s = r * r;
    const Vec series =
        r + r * s * (-1.0F / 6 + s * (1.0F / 120 + s * (-1.0F / 5040 + s * (1.0F / 362880 + s * (-1.0F / 39916800)))));
    return from_bits(bits_of(series) ^ reinterpret_cast<Words>(truncated(turns)) << 31);
}

inline Vec sin(Vec x) { return shifted_sine(x, 0); }
inline Vec cos(Vec x) { return shifted_sine(x, 0.5F); }
inline Vec tan(Vec x) { return sin(x) / cos(x); }

inline Vec atan2(Vec y, Vec x) {
    // The angle within an octant, which is halved again so that the power series is short.
    const Vec small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
    const Vec ratio = select(large == 0.0F, 0.0F, select(abs(x) == abs(y), 1.0F, small / large));
    const Ints upper = ratio > 0.414213562F;
    const Vec t = select(upper, (ratio - 1.0F) / (ratio + 1.0F), ratio), s = t * t;
    const Vec tail = 1.0F / 9 + s * (-1.0F / 11 + s * (1.0F / 13 + s * (-1.0F / 15)));
    Vec angle = select(upper, pi / 4, 0.0F) + (t + t * s * (-1.0F / 3 + s * (1.0F / 5 + s * (-1.0F / 7 + s * tail))));
    angle = select(abs(y) > abs(x), pi / 2 - angle, angle);
    angle = select(reinterpret_cast<Ints>(x.v) < 0, pi - angle, angle);
    return select(y == y, with_sign_of(angle, y), y);
}

inline Vec atan(Vec x) { return atan2(x, 1.0F); }
// asin(a) for a up to 1/2, and above that the angle t for which asin(a) = pi / 2 - 2 * t.
DUNNOCK_INLINE Vec small_arcsine(Vec a) {
    const Vec s = select(a > 0.5F, 0.5F - 0.5F * a, a * a), t = select(a > 0.5F, sqrt(s), a);
    return t +
           t * s * (0.16666753F + s * (0.074952933F + s * (0.0454698252F + s * (0.0241852489F + s * 0.0421535524F))));
}
inline Vec asin(Vec x) {
    const Vec t = small_arcsine(abs(x));
    return with_sign_of(abs(select(abs(x) > 0.5F, pi / 2 - 2.0F * t, t)), x);
}
inline Vec acos(Vec x) {
    const Vec t = small_arcsine(abs(x));
    return select(x > 0.5F, 2.0F * t, select(x < -0.5F, pi - 2.0F * t, pi / 2 - with_sign_of(abs(t), x)));
}

inline Vec cosh(Vec x) {
    const Vec root = exp(0.5F * abs(x));  // so that nothing overflows before the result does
    return 0.5F * root * root + 0.5F / (root * root);
}
inline Vec sinh(Vec x) { return tanh(x) * cosh(x); }

// Past this the square's neighbour adds nothing, and the square could overflow.
constexpr float huge_argument = 1e9F, log_of_two = 0.693147181F;

inline Vec asinh(Vec x) {
    const Vec a = abs(x);
    return with_sign_of(select(a > huge_argument, log(a) + log_of_two, log1p(a + a * a / (1.0F + sqrt(1.0F + a * a)))),
                        x);
}
inline Vec acosh(Vec x) {
    return select(x > huge_argument, log(x) + log_of_two, log1p(x - 1.0F + sqrt(x - 1.0F) * sqrt(x + 1.0F)));
}
inline Vec atanh(Vec x) { return with_sign_of(abs(0.5F * log1p(2.0F * abs(x) / (1.0F - abs(x)))), x); }

}  // namespace dunnock::cpu::DUNNOCK_TIER
