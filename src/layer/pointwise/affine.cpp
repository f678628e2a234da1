#include "layer/pointwise/affine.h"

#include <bit>
#include <cmath>

#include "layer/pointwise/pointwise.h"

namespace dunnock {

void AxisWeights::check(const Shape& shape, AxisSet axes) const {
    if (axes == 0 || steps_.empty()) return;
    const std::int64_t needed = keeping(shape, axes).count();
    const int held = steps_[0].second.w;
    require(held == needed, "it has weights for {} channels or positions, but the input {} has {}", held, shape,
            needed);
}

void AxisWeights::forward(const Mat& in, Mat& out, const Shape& shape, AxisSet axes, const Option& opt) const {
    const auto length = static_cast<std::size_t>(keeping(shape, axes).count());
    const auto inner = static_cast<std::size_t>(keeping(shape, axes_from(shape, std::bit_width(axes))).count());
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t run = 0; run < out.total() / inner; ++run) {
        for (std::size_t i = run * inner; i < (run + 1) * inner; ++i) {
            float value = in[i];
            for (const auto& step : steps_) value = evaluate(step.first, value, step.second[run % length]);
            out[i] = value;
        }
    }
}

Value AxisWeights::lower(Builder& b, const Value& in, AxisSet axes) const {
    const Shape lined = keeping(in.shape(), axes);
    Value x = in;
    for (const auto& [op, values] : steps_) {
        x = lined.count() == 1 ? b.map(x, {op, elements(values)[0]}) : b.map(op, x, b.constant(values, lined));
    }
    return x;
}

void normalise_batch(std::span<float> scale, std::span<const float> mean, std::span<const float> variance,
                     std::span<float> bias, float epsilon) {
    for (std::size_t i = 0; i < bias.size(); ++i) {
        const float deviation = std::sqrt(variance[i] + epsilon);
        // Pruned channels are all zeros, and must give zeros.
        scale[i] /= deviation == 0 ? 0.0001F : deviation;
        bias[i] -= scale[i] * mean[i];
    }
}

namespace {

constexpr AxisSet first_axis = 1;

// A layer that is nothing but AxisWeights, whose count is id 0.
class Weighted : public UnaryOperator {
protected:
    int count_ = 0;
    AxisWeights weights_;

    virtual AxisSet axes(const Shape& /*in*/) const { return first_axis; }
    void load_param(const ParamDict& params) override { count_ = params.get(0, 0); }

private:
    Shape infer(const Shape& in) const override {
        weights_.check(in, axes(in));
        return in;
    }
    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        weights_.forward(in, out, Shape::of(in), axes(Shape::of(in)), opt);
    }
    Value lower(Builder& b, const Value& in) const override { return weights_.lower(b, in, axes(in.shape())); }
};

class BatchNorm final : public Weighted {
    float epsilon_ = 0;

    void load_param(const ParamDict& params) override {
        Weighted::load_param(params);
        epsilon_ = params.get(1, 0.0F);
    }

    void load_model(WeightReader& weights) override {
        Mat scale = mat_of(elements(weights.raw(count_)));
        const Mat mean = weights.raw(count_), variance = weights.raw(count_);
        Mat bias = mat_of(elements(weights.raw(count_)));
        normalise_batch(elements(scale), elements(mean), elements(variance), elements(bias), epsilon_);
        weights_ = {{Op::mul, scale}, {Op::add, bias}};
    }
};

class Bias final : public Weighted {
    AxisSet axes(const Shape& in) const override { return channel_axis(in); }
    void load_model(WeightReader& weights) override { weights_ = {{Op::add, weights.raw(count_)}}; }
};

class PRelu final : public Weighted {
    AxisSet axes(const Shape& /*in*/) const override { return count_ > 1 ? first_axis : 0; }
    void load_model(WeightReader& weights) override { weights_ = {{Op::leaky_relu, weights.raw(count_)}}; }
};

// Scales along axis 0, by weights or by a second input. That input may be passed on as a second output.
class Scale final : public Operator {
    int count_ = 0;
    bool has_bias_ = false;
    AxisWeights weights_;

    bool by_input() const { return count_ == unset; }

    void load_param(const ParamDict& params) override {
        count_ = params.get(0, 0);
        has_bias_ = params.flag(1);
        require(!by_input() || !has_bias_, "bias_term (id 1) is set, but scales from a second input have no bias");
    }

    void load_model(WeightReader& weights) override {
        if (by_input()) return;
        weights_ = {{Op::mul, weights.raw(count_)}};
        if (has_bias_) weights_.append(Op::add, weights.raw(count_));
    }

    Arity arity() const override { return by_input() ? Arity{2, 2, 1, 2} : Arity{1, Arity::any, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        weights_.check(in[0], first_axis);
        if (by_input()) require(in[1].count() == in[0][0], "{} needs {} scales, not {}", in[0], in[0][0], in[1]);
        std::copy_n(in.begin(), out.size(), out.begin());
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Shape shape = Shape::of(in[0]);
        if (!by_input()) return weights_.forward(in[0], out[0], shape, first_axis, opt);
        combine(Op::mul, in[0], reshaped(in[1], keeping(shape, first_axis)), out[0], opt);
        if (out.size() > 1) out[1] = in[1];
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = by_input() ? b.mul(in[0], b.reshape(in[1], keeping(in[0].shape(), first_axis)))
                            : weights_.lower(b, in[0], first_axis);
        if (out.size() > 1) out[1] = in[1];
    }
};

}  // namespace

void add_affine_layers(Registry& registry) {
    registry.add<BatchNorm>("BatchNorm");
    registry.add<Bias>("Bias");
    registry.add<PRelu>("PReLU");
    registry.add<Scale>("Scale");
}

}  // namespace dunnock
