// The vocabulary of graph/elementwise.def. Vulkan asks only 11 bits of the built-in trigonometry, lets tanh overflow and
// leaves pow and log undefined below zero, so those are written out here and take the built-in names at the end.

const float pi = 3.14159265F;
#define INFINITY uintBitsToFloat(0x7f800000U)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000U)

uint multiply_high(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

float from_half(uint bits) { return unpackHalf2x16(bits).x; }

// To the nearest, which packHalf2x16 does not promise.
uint to_half(float x) {
    uint bits = floatBitsToUint(x) & 0x7fffffffU;
    uint normal = min((bits - (112U << 23) + 0xfffU + (bits >> 13 & 1U)) >> 13, 0x7c00U);
    uint magnitude = bits < 113U << 23 ? uint(roundEven(abs(x) * 16777216.0F)) : bits > 0x7f800000U ? 0x7e00U : normal;
    return magnitude | (floatBitsToUint(x) >> 16 & 0x8000U);
}

float select(bool condition, float yes, float no) { return condition ? yes : no; }
bool is_negative(float x) { return floatBitsToInt(x) < 0; }
float times_sign(float x, float by) { return uintBitsToFloat(floatBitsToUint(x) ^ (floatBitsToUint(by) & 0x80000000U)); }

// A NaN in the first operand survives, where the device keeps NaNs at all.
float own_max(float a, float b) { return a < b ? b : a; }
float own_min(float a, float b) { return a > b ? b : a; }
int own_max(int a, int b) { return max(a, b); }
int own_min(int a, int b) { return min(a, b); }

float round_even(float x) { return roundEven(x); }
// Adding a true half would carry the float just below 0.5 up to 1.
float round_away(float x) { return trunc(x + times_sign(0.49999997F, x)); }

// Exact, as C's is: each turn takes away the largest y * 2^n that fits.
float fmod(float x, float y) {
    uint rest = floatBitsToUint(abs(x)), unit = floatBitsToUint(abs(y));
    if (rest >= 0x7f800000U || unit > 0x7f800000U || unit < 0x800000U) return NOT_A_NUMBER;
    while (rest >= unit) {
        rest = floatBitsToUint(uintBitsToFloat(rest) - uintBitsToFloat(unit + ((rest - unit) & 0x7f800000U)));
    }
    return times_sign(uintBitsToFloat(rest), x);
}

float own_sqrt(float x) { return x < 0.0F ? NOT_A_NUMBER : sqrt(x); }

float expm1(float x) {
    float series = 1.0F + x * (1.0F / 2 + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720)))));
    return abs(x) < 0.25F ? x * series : exp(x) - 1.0F;
}

// ln(1 + x) = 2 * atanh(x / (2 + x)), for small x.
float log_near_one(float x) {
    float s = x / (2.0F + x), t = s * s;
    return s * (2.0F + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7))));
}

float own_log(float x) {
    if (abs(x - 1.0F) < 0.25F) return log_near_one(x - 1.0F);
    return x > 0.0F ? log(x) : x == 0.0F ? -INFINITY : NOT_A_NUMBER;
}

float log1p(float x) { return abs(x) < 0.25F ? log_near_one(x) : own_log(1.0F + x); }

float own_pow(float x, float y) {
    float magnitude = y == 0.0F || abs(x) == 1.0F ? 1.0F : exp(y * own_log(abs(x)));
    if (roundEven(y) != y) return x < 0.0F && x > -INFINITY ? NOT_A_NUMBER : magnitude;
    return roundEven(0.5F * y) == 0.5F * y ? magnitude : times_sign(magnitude, x);
}

float own_tanh(float x) {
    float e = expm1(own_min(2.0F * abs(x), 40.0F));
    return times_sign(e / (e + 2.0F), x);
}

float tanh_of_softplus(float e) { return e * (e + 2.0F) / (e * (e + 2.0F) + 2.0F); }
float own_cosh(float x) { return exp(x - 0.693147181F) + exp(-x - 0.693147181F); }
float own_sinh(float x) { return own_cosh(x) * own_tanh(x); }
float own_atanh(float x) { return times_sign(0.5F * log1p(2.0F * abs(x) / (1.0F - abs(x))), x); }

float own_asinh(float x) {
    float a = abs(x);
    return times_sign(a > 1e4F ? log(a) + 0.693147181F : log1p(a + a * a / (1.0F + sqrt(1.0F + a * a))), x);
}

float own_acosh(float x) { return x < 1.0F ? NOT_A_NUMBER : 2.0F * own_asinh(sqrt(0.5F * (x - 1.0F))); }

// Abramowitz and Stegun 7.1.26, with the power series near zero.
float erf(float x) {
    float t = 1.0F / (1.0F + 0.3275911F * abs(x)), square = x * x;
    float tail = t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    float series = x * (1.128379167F + square * (-0.376126389F + square * 0.112837917F));
    return abs(x) < 0.125F ? series : times_sign(1.0F - tail * exp(-square), x);
}

// sin(x + quarters * pi / 2). The parts of pi / 2 give exact products while |x| is below 10^5.
float shifted_sine(float x, int quarters) {
    float n = roundEven(x * (2.0F / pi));
    precise float rest = x - n * 1.5703125F - n * 4.825592041015625e-4F - n * 1.26659870147705e-6F - n * 9.92093629e-10F;
    float r = own_min(own_max(rest, -1.0F), 1.0F), t = r * r;
    float sine = r * (1.0F - t * (1.0F / 6 - t * (1.0F / 120 - t * (1.0F / 5040 - t * (1.0F / 362880)))));
    float cosine = 1.0F - t * (1.0F / 2 - t * (1.0F / 24 - t * (1.0F / 720 - t * (1.0F / 40320))));
    int quadrant = int(n - 4.0F * floor(0.25F * n)) + quarters;
    float value = (quadrant & 1) == 0 ? sine : cosine;
    return (quadrant & 2) == 0 ? value : -value;
}

float own_sin(float x) { return shifted_sine(x, 0); }
float own_cos(float x) { return shifted_sine(x, 1); }
float own_tan(float x) { return own_sin(x) / own_cos(x); }

// The tangent is brought within tan(pi / 8), where the power series is short.
float atan2(float y, float x) {
    bool steep = abs(y) > abs(x);
    float ratio = steep ? abs(x / y) : y == 0.0F ? 0.0F : abs(y / x);
    float r = ratio > 0.41421356F ? (ratio - 1.0F) / (ratio + 1.0F) : ratio, series = 0.0F;
    UNROLL for (int k = 15; k > 0; k -= 2) series = 1.0F / float(k) - r * r * series;
    float angle = r * series + (ratio > 0.41421356F ? pi / 4 : 0.0F);
    if (steep) angle = pi / 2 - angle;
    return times_sign(is_negative(x) ? pi - angle : angle, y);
}

float own_atan(float x) { return atan2(x, 1.0F); }
float own_asin(float x) { return atan2(x, own_sqrt((1.0F - x) * (1.0F + x))); }
float own_acos(float x) { return atan2(own_sqrt((1.0F - x) * (1.0F + x)), x); }

// Stirling's series from 4 up, reached by the recurrence, and the reflection formula below 0.
float lgamma(float x) {
    float a = x < 0.0F ? 1.0F - x : x, product = 1.0F;
    if (a < 4.0F) {
        product = a * (a + 1.0F) * (a + 2.0F) * (a + 3.0F);
        a += 4.0F;
    }
    float series = (1.0F / 12 - (1.0F / 360 - 1.0F / 1260 / (a * a)) / (a * a)) / a;
    float value = (a - 0.5F) * log(a) - a + 0.918938533F + series - own_log(product);
    return x < 0.0F ? 1.14472989F - own_log(own_sin(pi * abs(x - roundEven(x)))) - value : value;
}

#define max own_max
#define min own_min
#define sqrt own_sqrt
#define log own_log
#define pow own_pow
#define sin own_sin
#define cos own_cos
#define tan own_tan
#define asin own_asin
#define acos own_acos
#define atan own_atan
#define sinh own_sinh
#define cosh own_cosh
#define tanh own_tanh
#define asinh own_asinh
#define acosh own_acosh
#define atanh own_atanh
