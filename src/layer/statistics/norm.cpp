#include <cmath>

#include "layer/pointwise/affine.h"
#include "layer/statistics/statistics.h"

namespace dunnock {
namespace {

// Cuts a tensor into blocks, and gives (x - mean) * factor within each, followed by weights.
class Normalization : public UnaryOperator {
protected:
    struct Blocks {
        Shape shape;  // how the input is seen
        AxisSet axes, weight_axes;
    };

    bool centred_ = true;
    float epsilon_ = 0;
    AxisWeights weights_;

    virtual Blocks blocks(const Shape& in) const = 0;
    virtual double factor(double variance, double /*count*/) const { return 1 / std::sqrt(variance + epsilon_); }
    virtual Value normalize(Builder& b, const Value& x, AxisSet axes) const {
        return b.normalize(x, axes, {centred_, epsilon_});
    }

    Shape infer(const Shape& in) const override {
        const Blocks cut = blocks(in);
        weights_.check(cut.shape, cut.weight_axes);
        return in;
    }

private:
    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Blocks cut = blocks(Shape::of(in));
        const Groups groups(cut.shape, cut.axes);
#pragma omp parallel for num_threads(opt.num_threads)
        for (const int start : groups.starts) {
            const float* x = &elements(in)[start];
            const Moments moments = moments_of(x, groups.members, centred_);
            const double scale = factor(moments.variance, static_cast<double>(groups.members.size()));
            for (const int k : groups.members)
                elements(out)[start + k] = static_cast<float>((x[k] - moments.mean) * scale);
        }
        weights_.forward(out, out, cut.shape, cut.weight_axes, opt);
    }

    Value lower(Builder& b, const Value& in) const override {
        const Blocks cut = blocks(in.shape());
        const Value normalized = normalize(b, b.reshape(in, cut.shape), cut.axes);
        return b.reshape(weights_.lower(b, normalized, cut.weight_axes), infer(in.shape()));
    }
};

// A norm with a count, an epsilon and an affine flag in consecutive ids. Only a centred one has a beta.
class AffineNorm : public Normalization {
protected:
    int count_ = 0;

    void load_ids_from(const ParamDict& params, int id) {
        count_ = params.get(id, 0);
        epsilon_ = params.get(id + 1, 0.001F);
        affine_ = params.flag(id + 2, true);
    }

private:
    bool affine_ = true;

    void load_param(const ParamDict& params) override { load_ids_from(params, 0); }

    void load_model(WeightReader& weights) override {
        if (!affine_) return;
        weights_ = {{Op::mul, weights.raw(count_)}};
        if (centred_) weights_.append(Op::add, weights.raw(count_));
    }
};

class InstanceNorm final : public AffineNorm {
    Blocks blocks(const Shape& in) const override { return {in, spatial_axes(in), channel_axis(in)}; }
};

class GroupNorm final : public AffineNorm {
    int groups_ = 1;

    void load_param(const ParamDict& params) override {
        load_ids_from(params, 1);
        groups_ = load_bounded(params, 0, "group", 1, 1, INT_MAX);
        require(count_ % groups_ == 0, "{} channels do not divide into {} groups", count_, groups_);
    }

    Blocks blocks(const Shape& in) const override {
        require(in[0] == count_, "it expects {} channels, but the input {} has {}", count_, in, in[0]);
        const Shape grouped = in.with(0, count_ / groups_).inserting(0, groups_);
        return {grouped, axes_from(grouped, 1), 0b11};
    }
};

// LayerNorm, and RMSNorm when not centred. A block is the fewest inner axes that hold `count_` elements, but never
// reaches the outermost axis of several.
class LayerNorm final : public AffineNorm {
public:
    explicit LayerNorm(bool centred) { centred_ = centred; }

private:
    Blocks blocks(const Shape& in) const override {
        int first = in.rank() - 1;
        while (first > 1 && keeping(in, axes_from(in, first)).count() != count_) --first;
        return {in, axes_from(in, first), axes_from(in, first)};
    }
};

// Caffe's mean-variance normalisation, whose epsilon is outside the root.
class Mvn final : public Normalization {
    bool divide_ = false, across_channels_ = false;

    void load_param(const ParamDict& params) override {
        divide_ = params.flag(0);
        across_channels_ = params.flag(1);
        epsilon_ = params.get(2, 0.0001F);
    }

    Shape infer(const Shape& in) const override { return raised(in, 3); }
    Blocks blocks(const Shape& in) const override {
        return {in, across_channels_ ? axes_from(in, 0) : spatial_axes(in), 0};
    }
    double factor(double variance, double /*count*/) const override {
        return divide_ ? 1 / (std::sqrt(variance) + epsilon_) : 1;
    }

    Value normalize(Builder& b, const Value& x, AxisSet axes) const override {
        const Value mean = b.mean(x, axes);
        if (!divide_) return b.sub(x, mean);
        const Value deviation = b.add(b.map(b.variance(x, mean, axes), {Op::sqrt}), epsilon_);
        return b.map(Op::div, b.sub(x, mean), deviation);
    }
};

// Divides by the L2 norm.
class Normalize final : public Normalization {
    enum class Guard { add_to_sum, floor_of_root, floor_of_sum };

    bool across_space_ = false, across_channels_ = true, shared_scale_ = false;
    int count_ = 0;
    Guard guard_ = Guard::add_to_sum;

    bool identity() const { return !across_space_ && !across_channels_; }

    void load_param(const ParamDict& params) override {
        centred_ = false;
        across_space_ = params.flag(0);
        shared_scale_ = params.flag(1);
        epsilon_ = params.get(2, 0.0001F);
        count_ = params.get(3, 0);
        across_channels_ = params.flag(4, true);
        guard_ = load_choice(params, 9, "eps_mode", Guard::add_to_sum, Guard::floor_of_sum);
    }

    void load_model(WeightReader& weights) override {
        const Mat scale = weights.raw(count_);
        if (!identity()) weights_ = {{Op::mul, scale}};
    }

    Blocks blocks(const Shape& in) const override {
        const Shape image = raised(in, 3);
        const AxisSet axes = (across_space_ ? spatial_axes(image) : 0) | (across_channels_ ? channel_axis(image) : 0);
        return {image, axes, shared_scale_ ? 0 : channel_axis(in)};
    }

    double factor(double mean_square, double count) const override {
        if (identity()) return 1;
        const double sum = mean_square * count;
        if (guard_ == Guard::floor_of_root) return 1 / std::max<double>(std::sqrt(sum), epsilon_);
        return 1 / std::sqrt(guard_ == Guard::add_to_sum ? sum + epsilon_ : std::max<double>(sum, epsilon_));
    }

    Value normalize(Builder& b, const Value& x, AxisSet axes) const override {
        if (identity()) return x;
        const Value sum = b.reduce(x, graph::ReduceKind::sum_squares, axes);
        if (guard_ == Guard::floor_of_root) {
            return b.mul(x, b.map(b.map(b.map(sum, {Op::sqrt}), {Op::max, epsilon_}), {Op::rdiv, 1}));
        }
        return b.mul(x, b.map(b.map(sum, {guard_ == Guard::add_to_sum ? Op::add : Op::max, epsilon_}), {Op::rsqrt}));
    }
};

}  // namespace

void add_norm_layers(Registry& registry) {
    registry.add<InstanceNorm>("InstanceNorm");
    registry.add<GroupNorm>("GroupNorm");
    registry.add<LayerNorm>("LayerNorm", true);
    registry.add<LayerNorm>("RMSNorm", false);
    registry.add<Mvn>("MVN");
    registry.add<Normalize>("Normalize");
}

}  // namespace dunnock
