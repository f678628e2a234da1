#include "layer/pointwise/pointwise.h"

namespace dunnock {
namespace {

// ncnn's broadcasting lines the operand of lower rank up with the outer axes of the other. Only a vector that does
// not fit axis 0 goes with the innermost one.
Shape lined_up(const Shape& operand, const Shape& other) {
    if (operand.rank() == 1 && operand[0] != other[0]) return raised(operand, other.rank());
    Shape result = operand;
    while (result.rank() < other.rank()) result = result.appending(1);
    return result;
}

class BinaryOp final : public Operator {
    Function function_{Op::add};
    bool with_scalar_ = false;

    void load_param(const ParamDict& params) override {
        constexpr std::array by_code{Op::add,       Op::sub,        Op::mul,       Op::div,       Op::max,
                                     Op::min,       Op::pow,        Op::rsub,      Op::rdiv,      Op::rpow,
                                     Op::atan2,     Op::ratan2,     Op::fmod,      Op::rfmod,     Op::logaddexp,
                                     Op::floor_div, Op::rfloor_div, Op::remainder, Op::rremainder};
        function_ = {by_code[load_bounded(params, 0, "op_type", 0, 0, by_code.size() - 1)], params.get(2, 0.0F)};
        with_scalar_ = params.flag(1);
    }

    Arity arity() const override { return {with_scalar_ ? 1 : 2, Arity::any, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        out[0] = with_scalar_ ? in[0] : broadcast(lined_up(in[0], in[1]), lined_up(in[1], in[0]));
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        if (with_scalar_) return apply_functions({&function_, 1}, in[0], out[0], opt);
        const Shape x = Shape::of(in[0]), y = Shape::of(in[1]);
        combine(function_.op, reshaped(in[0], lined_up(x, y)), reshaped(in[1], lined_up(y, x)), out[0], opt);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        if (with_scalar_) {
            out[0] = lower_functions(b, {&function_, 1}, in[0]);
        } else if (in[0].rank() == in[1].rank()) {
            out[0] = b.map(function_.op, in[0], in[1]);
        } else {
            const Shape x = in[0].shape(), y = in[1].shape();
            out[0] = b.map(function_.op, b.reshape(in[0], lined_up(x, y)), b.reshape(in[1], lined_up(y, x)));
        }
    }
};

// The product, weighted sum or maximum of inputs of one shape.
class Eltwise final : public Operator {
    Op op_ = Op::mul;
    std::vector<float> coefficients_;

    void load_param(const ParamDict& params) override {
        constexpr std::array by_code{Op::mul, Op::add, Op::max};
        op_ = by_code[load_bounded(params, 0, "op_type", 0, 0, by_code.size() - 1)];
        if (op_ == Op::add) coefficients_ = params.floats(1);
        if (coefficients_.empty()) coefficients_.assign(input_count, 1);
        require(std::ssize(coefficients_) >= input_count, "it has {} inputs but {} coeffs (id 1)", input_count,
                coefficients_.size());
    }

    Arity arity() const override { return {2, Arity::any, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        for (const Shape& shape : in) {
            require(by_name(shape, in[0].rank()) == in[0], "its inputs must have one shape, but {} follows {}", shape,
                    in[0]);
        }
        out[0] = in[0];
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t i = 0; i < out[0].total(); ++i) {
            float result = in[0][i] * coefficients_[0];
            for (std::size_t k = 1; k < in.size(); ++k) result = evaluate(op_, result, in[k][i] * coefficients_[k]);
            out[0][i] = result;
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = b.mul(in[0], coefficients_[0]);
        for (std::size_t k = 1; k < in.size(); ++k) {
            out[0] = b.map(op_, out[0], b.mul(b.reshape(in[k], in[0].shape()), coefficients_[k]));
        }
    }
};

}  // namespace

void add_arithmetic_layers(Registry& registry) {
    registry.add<BinaryOp>("BinaryOp");
    registry.add<Eltwise>("Eltwise");
}

}  // namespace dunnock
