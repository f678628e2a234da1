#pragma once

#include <cmath>

#include "core/convert.h"

// The vocabulary of elementwise.def, for one float.
namespace dunnock::graph::scalar {

using std::abs, std::ceil, std::floor, std::fmod, std::trunc;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::erf, std::exp, std::exp2, std::expm1, std::lgamma, std::log, std::log1p, std::pow, std::sqrt;

inline float select(bool condition, float yes, float no) { return condition ? yes : no; }
// A NaN in the first operand survives, so that a fault upstream stays visible.
inline float max(float a, float b) { return a < b ? b : a; }
inline float min(float a, float b) { return a > b ? b : a; }
inline float round_even(float x) { return std::nearbyint(x); }
using dunnock::round_away;
// tanh(ln(1 + e)).
inline float tanh_of_softplus(float e) { return e * (e + 2.0F) / (e * (e + 2.0F) + 2.0F); }

}  // namespace dunnock::graph::scalar
