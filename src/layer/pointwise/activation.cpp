#include <cfloat>
#include <cmath>

#include "layer/pointwise/pointwise.h"

namespace dunnock {
namespace {

using Functions = std::vector<Function>;
using Recipe = Functions (*)(const ParamDict& params);

// A layer that passes each element through a few functions, which its parameters choose.
class Activation final : public UnaryOperator {
public:
    explicit Activation(Recipe recipe) : recipe_(recipe) {}
    explicit Activation(Op op) : functions_{{op}} {}

private:
    Recipe recipe_ = nullptr;
    Functions functions_;

    void load_param(const ParamDict& params) override {
        if (recipe_ != nullptr) functions_ = recipe_(params);
    }
    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        apply_functions(functions_, in, out, opt);
    }
    Value lower(Builder& b, const Value& in) const override { return lower_functions(b, functions_, in); }
};

// Exp, Log and Power first compute x * scale + shift.
Functions after_scale_and_shift(const ParamDict& p, Function function, float factor = 1) {
    return {{Op::mul, p.get(1, 1.0F)}, {Op::add, p.get(2, 0.0F)}, function, {Op::mul, factor}};
}

constexpr float natural_base = -1;

Functions exponential(const ParamDict& p) {
    const float base = p.get(0, natural_base);
    return after_scale_and_shift(p, base == natural_base ? Function{Op::exp} : Function{Op::rpow, base});
}

Functions logarithm(const ParamDict& p) {
    const float base = p.get(0, natural_base);
    return after_scale_and_shift(p, {Op::log}, base == natural_base ? 1 : 1 / std::log(base));
}

Functions scaled_elu(float alpha, float lambda) { return {{Op::elu, alpha, 1}, {Op::mul, lambda}}; }

Functions relu(const ParamDict& p) {
    const float slope = p.get(0, 0.0F);
    return {slope == 0 ? Function{Op::clip, 0, INFINITY} : Function{Op::leaky_relu, slope}};
}

Functions unary_op(const ParamDict& p) {
    constexpr std::array by_code{Op::abs,   Op::neg,  Op::floor, Op::ceil,  Op::square, Op::sqrt,  Op::rsqrt,
                                 Op::exp,   Op::log,  Op::sin,   Op::cos,   Op::tan,    Op::asin,  Op::acos,
                                 Op::atan,  Op::rdiv, Op::tanh,  Op::log10, Op::round,  Op::trunc, Op::sign,
                                 Op::expm1, Op::sinh, Op::asinh, Op::cosh,  Op::acosh,  Op::atanh, Op::log1p};
    const Op op = by_code[load_bounded(p, 0, "op_type", 0, 0, by_code.size() - 1)];
    return {{op, op == Op::rdiv ? 1.0F : 0.0F}};
}

using Params = const ParamDict&;

// clang-format off
constexpr std::pair<const char*, Recipe> with_parameters[] = {
    {"CELU",        [](Params p) { return Functions{{Op::elu, p.get(0, 1.0F), 1 / p.get(0, 1.0F)}}; }},
    {"Clip",        [](Params p) { return Functions{{Op::clip, p.get(0, -FLT_MAX), p.get(1, FLT_MAX)}}; }},
    {"Dropout",     [](Params p) { return Functions{{Op::mul, p.get(0, 1.0F)}}; }},
    {"ELU",         [](Params p) { return scaled_elu(p.get(0, 0.1F), p.get(1, 1.0F)); }},
    {"Exp",         exponential},
    {"GELU",        [](Params p) { return Functions{{p.flag(0) ? Op::gelu_tanh : Op::gelu}}; }},
    {"HardSigmoid", [](Params p) { return Functions{{Op::hard_sigmoid, p.get(0, 0.2F), p.get(1, 0.5F)}}; }},
    {"HardSwish",   [](Params p) { return Functions{{Op::hard_swish, p.get(0, 0.2F), p.get(1, 0.5F)}}; }},
    {"Log",         logarithm},
    {"Power",       [](Params p) { return after_scale_and_shift(p, {Op::pow, p.get(0, 1.0F)}); }},
    {"ReLU",        relu},
    {"SELU",        [](Params p) { return scaled_elu(p.get(0, 1.67326324F), p.get(1, 1.050700987F)); }},
    {"Shrink",      [](Params p) { return Functions{{Op::shrink, p.get(0, 0.0F), p.get(1, 0.5F)}}; }},
    {"Swish",       [](Params p) { return Functions{{Op::swish, p.get(0, 1.0F)}}; }},
    {"Threshold",   [](Params p) { return Functions{{Op::greater, p.get(0, 0.0F)}}; }},
    {"UnaryOp",     unary_op},
};

constexpr std::pair<const char*, Op> without_parameters[] = {
    {"AbsVal", Op::abs},
    {"BNLL", Op::softplus},
    {"Erf", Op::erf},
    {"Mish", Op::mish},
    {"Sigmoid", Op::sigmoid},
    {"Softplus", Op::softplus},
    {"Softsign", Op::softsign},
    {"TanH", Op::tanh},
    // What pnnx leaves under PyTorch's names. The second operand is 0.
    {"F.softsign", Op::softsign},
    {"nn.Softsign", Op::softsign},
    {"F.tanhshrink", Op::tanhshrink},
    {"nn.Tanhshrink", Op::tanhshrink},
    {"torch.lgamma", Op::lgamma},
    {"torch.logical_not", Op::equal},
    {"torch.positive", Op::add},
};
// clang-format on

// Gated linear unit: the first half of an axis times the sigmoid of the second. An odd last element is dropped.
class Glu final : public UnaryOperator {
    int axis_ = 0;

    void load_param(const ParamDict& params) override { axis_ = params.get(0, 0); }

    Shape infer(const Shape& in) const override {
        const int axis = axis_in(in, axis_);
        require(in[axis] >= 2, "axis {} of {} is too short to halve", axis, in);
        return in.with(axis, in[axis] / 2);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = Shape::of(in);
        const AxisSplit whole = shape.split(axis_in(shape, axis_));
        const std::int64_t half = whole.length / 2 * whole.inner;
        const Function sigmoid{Op::sigmoid};
#pragma omp parallel for collapse(2) num_threads(opt.num_threads)
        for (std::int64_t o = 0; o < whole.outer; ++o) {
            for (std::int64_t i = 0; i < half; ++i) {
                const std::size_t at = whole.index(o, 0, i);
                elements(out)[o * half + i] = in[at] * sigmoid(in[at + half]);
            }
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const int axis = axis_in(in.shape(), axis_), half = in[axis] / 2;
        return b.mul(b.map(in.slice(axis, half, half), {Op::sigmoid}), in.slice(axis, 0, half));
    }
};

}  // namespace

void add_activation_layers(Registry& registry) {
    for (const auto& [type, recipe] : with_parameters) registry.add<Activation>(type, recipe);
    for (const auto& [type, op] : without_parameters) registry.add<Activation>(type, op);
    registry.add<Glu>("GLU");
}

}  // namespace dunnock
