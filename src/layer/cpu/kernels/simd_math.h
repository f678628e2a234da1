#pragma once

#include "layer/cpu/kernels/simd.h"

// The vocabulary of graph/elementwise.def, for vectors. Each is within a few units in the last place.
namespace dunnock::cpu::DUNNOCK_TIER {

constexpr float infinity = __builtin_inff(), largest_float = __FLT_MAX__, log2_of_e = 1.44269504F;

// For functions that networks rarely use.
template <typename Function>
DUNNOCK_INLINE Vec by_lane(Vec x, Vec y, Function function) {
    for (int lane = 0; lane < lanes; ++lane) x.v[lane] = function(x.v[lane], y.v[lane]);
    return x;
}
inline Vec lgamma(Vec x) {
    return by_lane(x, x, [](float a, float) { return __builtin_lgammaf(a); });
}
inline Vec fmod(Vec x, Vec y) {
    return by_lane(x, y, [](float a, float b) { return __builtin_fmodf(a, b); });
}

#if defined(__SSE2__)
DUNNOCK_INLINE Vec sqrt(Vec x) { return DUNNOCK_X86(sqrt_ps)(x.v); }
#elif defined(__aarch64__)
DUNNOCK_INLINE Vec sqrt(Vec x) { return vsqrtq_f32(x.v); }
#else
inline Vec sqrt(Vec x) {
    return by_lane(x, x, [](float a, float) { return __builtin_sqrtf(a); });
}
#endif

DUNNOCK_INLINE Vec round_even(Vec x) {
#if defined(__AVX512F__)
    return _mm512_roundscale_ps(x.v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(__AVX2__)
    return _mm256_round_ps(x.v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(__aarch64__)
    return vrndnq_f32(x.v);
#else
    return select(abs(x) < 0x1p23F, with_sign_of(abs(x) + 0x1p23F - 0x1p23F, x), x);
#endif
}
DUNNOCK_INLINE Vec floor(Vec x) {
#if defined(__AVX512F__)
    return _mm512_roundscale_ps(x.v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#elif defined(__AVX2__)
    return _mm256_round_ps(x.v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#elif defined(__aarch64__)
    return vrndmq_f32(x.v);
#else
    return select(round_even(x) > x, round_even(x) - 1.0F, round_even(x));
#endif
}
DUNNOCK_INLINE Vec ceil(Vec x) { return -floor(-x); }
DUNNOCK_INLINE Vec trunc(Vec x) { return with_sign_of(floor(abs(x)), x); }

// Adding a true half would carry the float just below 0.5 up to 1.
DUNNOCK_INLINE Vec nudged_away(Vec x) { return x + with_sign_of(0.49999997F, x); }
DUNNOCK_INLINE Vec round_away(Vec x) { return trunc(nudged_away(x)); }
// The format's Q, within bounds. NaN gives the lower one, or 0 on Arm.
DUNNOCK_INLINE Ints codes_of(Vec x, Vec low = -127.0F, Vec high = 127.0F) {
#if defined(__aarch64__)
    return vcvtaq_s32_f32(min(high, max(low, x)).v);
#else
    return truncated(nudged_away(min(high, max(low, x))));
#endif
}

// x * 2^n for a whole n from -252 to 254.
DUNNOCK_INLINE Vec times_power_of_two(Vec x, Vec n) {
#if defined(__AVX512F__)
    return _mm512_scalef_ps(x.v, n.v);
#else
    const Words exponent = bits_of(n + (0x1.8p23F + 254.0F)), half = (exponent & 0x1ffU) >> 1;
    return x * from_bits(half << 23) * from_bits((exponent - half) << 23);
#endif
}

// (e^r - 1) / r for |r| up to ln(2) / 2, fitted for the least relative error in e^r.
DUNNOCK_INLINE Vec exp_slope(Vec r) {
    return 0.999999707F + r * (0.499991495F + r * (0.166676363F + r * (0.0418979392F + r * 0.00829031325F)));
}

DUNNOCK_INLINE Vec exp(Vec x) {
    x = min(max(x, -104.0F), 89.0F);
    const Vec n = round_even(x * log2_of_e);
    const Vec r = x - n * 0.693359375F + n * 2.12194440e-4F;  // ln(2) in two parts, the first exact times any n
    return times_power_of_two(1.0F + r * exp_slope(r), n);
}

// Quicker than exp, as no product needs splitting.
DUNNOCK_INLINE Vec exp2(Vec x) {
#if defined(__AVX512F__)
    const Vec n = x;  // the scaling rounds it down, and copes with any size
    const Vec f = _mm512_reduce_ps(x.v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#else
    x = min(max(x, -150.0F), 129.0F);
    const Vec n = round_even(x - 0.5F), f = x - n;
#endif
    return times_power_of_two(
        1.0F + f * (0.693151312F + f * (0.24016445F + f * (0.0557999146F + f * (0.00901702829F + f * 0.00186713102F)))),
        n);
}

DUNNOCK_INLINE Vec expm1(Vec x) { return select(abs(x) < 0.34F, x * exp_slope(x), exp(x) - 1.0F); }

DUNNOCK_INLINE Vec log(Vec x) {
    // x = m * 2^e with m from sqrt(1/2) to sqrt(2); then ln(m) = 2 * atanh((m - 1) / (m + 1)).
    const Ints e = reinterpret_cast<Ints>(bits_of(x) - 0x3f3504f3U) >> 23;
    const Vec m = from_bits(bits_of(x) - (reinterpret_cast<Words>(e) << 23));
    const Vec s = (m - 1.0F) / (m + 1.0F), t = s * s;
    const Vec series = 2.0F + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
    const Vec finite = to_floats(e) * 0.693147181F + s * series;
    return select(x > 0.0F, select(x < infinity, finite, x), select(x == 0.0F, -infinity, __builtin_nanf("")));
}

DUNNOCK_INLINE Vec log1p(Vec x) {
    const Vec sum = 1.0F + x;  // the quotient undoes this sum's rounding
    return select(sum == 1.0F, x, select(x > 1.0F, log(sum), log(sum) * x / (sum - 1.0F)));
}

DUNNOCK_INLINE Vec tanh(Vec x) {
    const Vec e = expm1(min(2.0F * abs(x), 40.0F));
    return with_sign_of(e / (e + 2.0F), x);
}

DUNNOCK_INLINE Vec tanh_of_softplus(Vec e) { return e * (e + 2.0F) / (e * (e + 2.0F) + 2.0F); }

// Abramowitz and Stegun 7.1.26, with the power series near zero, where that formula's relative error is large.
DUNNOCK_INLINE Vec erf(Vec x) {
    const Vec t = 1.0F / (1.0F + 0.3275911F * abs(x)), square = x * x;
    const Vec tail =
        t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    const Vec series = x * (1.128379167F + square * (-0.376126389F + square * 0.112837917F));
    return select(abs(x) < 0.125F, series, with_sign_of(abs(1.0F - tail * exp(-square)), x));
}

inline Vec pow(Vec x, Vec y) {
    const Vec magnitude = select((y == 0.0F) | (abs(x) == 1.0F), 1.0F, exp(y * log(abs(x))));
    const Ints whole = round_even(y) == y, even = round_even(0.5F * y) == 0.5F * y;
    return select(whole, select(even, magnitude, with_sign_of(magnitude, x)),
                  select((x < 0.0F) & (x > -infinity), __builtin_nanf(""), magnitude));
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
