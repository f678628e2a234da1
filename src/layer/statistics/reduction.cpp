#include <cfloat>
#include <cmath>

#include "layer/statistics/statistics.h"

namespace dunnock {
namespace {

using graph::ReduceKind;

float largest(const float* first, std::span<const int> members) {
    float result = -FLT_MAX;
    for (const int member : members) result = std::max(result, first[member]);
    return result;
}

double sum_of_exponentials(const float* first, std::span<const int> members, float shift) {
    double sum = 0;
    for (const int member : members) sum += std::exp(first[member] - shift);
    return sum;
}

// Old converters numbered axes differently, and only newer ones set this flag.
void require_current_axes(const ParamDict& params, int id) {
    require(params.flag(id),
            "it names an axis without fixbug0 (id {}), so it comes from an old converter that numbered axes "
            "differently; convert the model again, or check the axis and add {}=1",
            id, id);
}

class Reduction final : public UnaryOperator {
    enum class Operation { sum, sum_abs, sum_squares, mean, max, min, product, l1, l2, log_sum, log_sum_exp };

    Operation operation_ = Operation::sum;
    bool all_axes_ = true, keep_axes_ = false;
    float coefficient_ = 1;
    std::vector<int> axes_;

    void load_param(const ParamDict& params) override {
        operation_ = load_choice(params, 0, "operation", Operation::sum, Operation::log_sum_exp);
        all_axes_ = params.flag(1, true);
        coefficient_ = params.get(2, 1.0F);
        axes_ = params.ints(3);
        keep_axes_ = params.flag(4);
        if (!axes_.empty()) require_current_axes(params, 5);
    }

    AxisSet axes(const Shape& in) const { return all_axes_ || in.rank() == 1 ? axes_from(in, 0) : axis_set(in, axes_); }

    Shape infer(const Shape& in) const override {
        require(axes(in) != 0, "reduce_all (id 1) is 0, but no axes (id 3) are given");
        return keep_axes_ ? keeping(in, ~axes(in)) : dropping(in, axes(in));
    }

    double reduce(const float* first, std::span<const int> members) const {
        double sum = 0, sum_abs = 0, sum_squares = 0, product = 1, least = FLT_MAX;
        for (const int member : members) {
            const double x = first[member];
            sum += x;
            sum_abs += std::abs(x);
            sum_squares += x * x;
            product *= x;
            least = std::min(least, x);
        }
        const float most = largest(first, members);
        switch (operation_) {
            case Operation::sum: return sum;
            case Operation::sum_abs:
            case Operation::l1: return sum_abs;
            case Operation::sum_squares: return sum_squares;
            case Operation::mean: return sum / static_cast<double>(members.size());
            case Operation::max: return most;
            case Operation::min: return least;
            case Operation::product: return product;
            case Operation::l2: return std::sqrt(sum_squares);
            case Operation::log_sum: return std::log(sum);
            case Operation::log_sum_exp: return most + std::log(sum_of_exponentials(first, members, most));
        }
        return 0;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Groups groups(Shape::of(in), axes(Shape::of(in)));
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t i = 0; i < groups.starts.size(); ++i) {
            out[i] = static_cast<float>(reduce(&elements(in)[groups.starts[i]], groups.members) * coefficient_);
        }
    }

    Value reduce(Builder& b, const Value& x, AxisSet set) const {
        switch (operation_) {
            case Operation::sum: return b.reduce(x, ReduceKind::sum, set);
            case Operation::sum_abs:
            case Operation::l1: return b.reduce(x, ReduceKind::sum_abs, set);
            case Operation::sum_squares: return b.reduce(x, ReduceKind::sum_squares, set);
            case Operation::mean: return b.mean(x, set);
            case Operation::max: return b.reduce(x, ReduceKind::max, set);
            case Operation::min: return b.reduce(x, ReduceKind::min, set);
            case Operation::product: return b.reduce(x, ReduceKind::product, set);
            case Operation::l2: return b.map(b.reduce(x, ReduceKind::sum_squares, set), {Op::sqrt});
            case Operation::log_sum: return b.map(b.reduce(x, ReduceKind::sum, set), {Op::log});
            case Operation::log_sum_exp: break;
        }
        const Value most = b.reduce(x, ReduceKind::max, set);
        return b.add(b.map(b.reduce(b.map(b.sub(x, most), {Op::exp}), ReduceKind::sum, set), {Op::log}), most);
    }

    Value lower(Builder& b, const Value& in) const override {
        return b.reshape(b.mul(reduce(b, in, axes(in.shape())), coefficient_), infer(in.shape()));
    }
};

// A layer that keeps the shape and works on each line along the axis that id 0 names.
class AlongAxis : public UnaryOperator {
protected:
    int axis_ = 0;

    void load_param(const ParamDict& params) override { axis_ = params.get(0, 0); }
    virtual void forward_line(const float* in, float* out, std::span<const int> members) const = 0;

private:
    Shape infer(const Shape& in) const override {
        axis_in(in, axis_);
        return in;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Groups lines(Shape::of(in), 1U << axis_in(Shape::of(in), axis_));
#pragma omp parallel for num_threads(opt.num_threads)
        for (const int start : lines.starts) forward_line(&elements(in)[start], &elements(out)[start], lines.members);
    }
};

class Softmax final : public AlongAxis {
    void load_param(const ParamDict& params) override {
        AlongAxis::load_param(params);
        if (axis_ != 0) require_current_axes(params, 1);
    }

    void forward_line(const float* in, float* out, std::span<const int> members) const override {
        const float most = largest(in, members);
        const double sum = sum_of_exponentials(in, members, most);
        for (const int member : members) out[member] = static_cast<float>(std::exp(in[member] - most) / sum);
    }

    Value lower(Builder& b, const Value& in) const override { return b.softmax(in, axis_in(in.shape(), axis_)); }
};

class CumulativeSum final : public AlongAxis {
    void forward_line(const float* in, float* out, std::span<const int> members) const override {
        float sum = 0;
        for (const int member : members) out[member] = sum += in[member];
    }

    Value lower(Builder& b, const Value& in) const override { return b.scan(in, axis_in(in.shape(), axis_)); }
};

// The mean of each channel and then, optionally, the standard deviation of each.
class StatisticsPooling final : public UnaryOperator {
    bool with_deviation_ = false;

    void load_param(const ParamDict& params) override { with_deviation_ = params.flag(0); }

    Shape infer(const Shape& in) const override { return {std::int64_t{in.c()} * (with_deviation_ ? 2 : 1)}; }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Groups channels(Shape::of(in), spatial_axes(Shape::of(in)));
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t c = 0; c < channels.starts.size(); ++c) {
            const Moments moments = moments_of(&elements(in)[channels.starts[c]], channels.members);
            out[c] = static_cast<float>(moments.mean);
            if (with_deviation_) out[in.c + c] = static_cast<float>(std::sqrt(moments.variance));
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape flat{in.shape().c()};
        const AxisSet axes = spatial_axes(in.shape());
        const Value mean = b.mean(in, axes);
        if (!with_deviation_) return b.reshape(mean, flat);
        const Value deviation = b.map(b.variance(in, mean, axes), {Op::sqrt});
        return b.concat(std::array{b.reshape(mean, flat), b.reshape(deviation, flat)}, 0);
    }
};

}  // namespace

void add_reduction_layers(Registry& registry) {
    registry.add<Reduction>("Reduction");
    registry.add<Softmax>("Softmax");
    registry.add<CumulativeSum>("CumulativeSum");
    registry.add<StatisticsPooling>("StatisticsPooling");
}

}  // namespace dunnock
