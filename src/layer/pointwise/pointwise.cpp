#include "layer/pointwise/pointwise.h"

#include <cmath>

#include "core/convert.h"

namespace dunnock {
namespace {

Value lower_power(Builder& b, const Value& x, float power) {
    if (power == 1) return x;
    if (power == 0.5F) return b.map(b.map(x, {Op::power_base}), {Op::sqrt});
    if (power == -0.5F) return b.map(b.map(x, {Op::power_base}), {Op::rsqrt});
    if (power == -0.75F) return b.map(b.map(lower_power(b, x, -0.5F), {Op::sqrt}), {Op::cube});
    if (power == 2 || power == 4) return b.map(lower_power(b, x, power / 2), {Op::square});
    if (power == 3) return b.map(x, {Op::cube});
    if (power == -1 || power == -2) return b.map(lower_power(b, x, -power), {Op::rdiv, 1});
    return b.map(x, {Op::pow, power});
}

bool has_exact_reciprocal(float value) {
    int exponent = 0;
    return std::abs(std::frexp(value, &exponent)) == 0.5F && std::isnormal(1 / value);
}

Value lower_function(Builder& b, const Function& function, const Value& x) {
    switch (function.op) {
        case Op::add: return b.add(x, function.y);
        case Op::sub: return b.add(x, -function.y);
        case Op::mul: return b.mul(x, function.y);
        case Op::div: return has_exact_reciprocal(function.y) ? b.mul(x, 1 / function.y) : b.map(x, function);
        case Op::pow: return lower_power(b, x, function.y);
        default: return b.map(x, function);
    }
}

}  // namespace

void apply_functions(std::span<const Function> functions, const Mat& in, Mat& out, const Option& opt) {
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t i = 0; i < out.total(); ++i) {
        float value = in[i];
        for (const Function& function : functions) value = function(value);
        out[i] = value;
    }
}

Value lower_functions(Builder& b, std::span<const Function> functions, const Value& in) {
    Value x = in;
    for (const Function& function : functions) x = lower_function(b, function, x);
    return x;
}

void combine(Op op, const Mat& x, const Mat& y, Mat& out, const Option& opt) {
    const Mat left = stretched(converted(x), Shape::of(out), opt), right = stretched(converted(y), Shape::of(out), opt);
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t i = 0; i < out.total(); ++i) out[i] = graph::evaluate(op, left[i], right[i]);
}

void add_pointwise_layers(Registry& registry) {
    add_activation_layers(registry);
    add_arithmetic_layers(registry);
    add_affine_layers(registry);
    add_leftover_layers(registry);
}

}  // namespace dunnock
