#include <cmath>

#include "core/limits.h"
#include "layer/pointwise/pointwise.h"
#include "layer/statistics/statistics.h"

namespace dunnock {
namespace {

// Local response normalisation: x * (bias + alpha * the mean square of its neighbours) ^ -beta.
class Lrn final : public UnaryOperator {
    enum class Region { across_channels, within_channel };

    // How far a window reaches along one axis.
    struct Reach {
        int before = 0, after = 0;
    };

    Region region_ = Region::across_channels;
    int size_ = 5;
    float alpha_ = 1, beta_ = 0.75F, bias_ = 1;  // alpha is divided by the window's size

    void load_param(const ParamDict& params) override {
        region_ = load_choice(params, 0, "region_type", Region::across_channels, Region::within_channel);
        size_ = load_bounded(params, 1, "local_size", 5, 1, limits::lrn_size);
        alpha_ = params.get(2, 1.0F) / static_cast<float>(region_ == Region::across_channels ? size_ : size_ * size_);
        beta_ = params.get(3, 0.75F);
        bias_ = params.get(4, 1.0F);
    }

    Shape infer(const Shape& in) const override {
        require(in.rank() <= 3, "it takes [C,H,W], not {}", in);
        return in;
    }

    Reach reach(int axis) const {
        const bool spanned = (axis == 0) == (region_ == Region::across_channels);
        return spanned ? Reach{size_ / 2, size_ - 1 - size_ / 2} : Reach{};
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const ByAxis extents{in.c, in.h, in.w};
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t i = 0; i < in.total(); ++i) {
            const std::array at{i / in.cstep, i / in.w % in.h, i % in.w};
            std::array<std::size_t, 3> first{}, last{};
            for (int axis = 0; axis < 3; ++axis) {
                first[axis] = at[axis] - std::min<std::size_t>(at[axis], reach(axis).before);
                last[axis] = std::min<std::size_t>(at[axis] + reach(axis).after, extents[axis] - 1);
            }
            float sum = 0;
            for (std::size_t c = first[0]; c <= last[0]; ++c) {
                for (std::size_t y = first[1]; y <= last[1]; ++y) {
                    const float* row = &in[c * in.cstep + y * in.w];
                    for (std::size_t x = first[2]; x <= last[2]; ++x) sum += row[x] * row[x];
                }
            }
            out[i] = in[i] * std::pow(bias_ + alpha_ * sum, -beta_);
        }
    }

    // A sum of shifted views fuses with the maps that follow, which a reduction would not.
    Value window_sums(Builder& b, const Value& x, int axis) const {
        const int before = std::min(reach(axis).before, x[axis] - 1), after = std::min(reach(axis).after, x[axis] - 1);
        const Value padded = b.pad(x, axis, before, after);
        Value sums = padded.slice(axis, 0, x[axis]);
        for (int shift = 1; shift <= before + after; ++shift) sums = b.add(sums, padded.slice(axis, shift, x[axis]));
        return sums;
    }

    Value lower(Builder& b, const Value& in) const override {
        const Value x = b.reshape(in, raised(in.shape(), 3));
        Value sums = b.map(x, {Op::square});
        for (int axis = 0; axis < 3; ++axis) sums = window_sums(b, sums, axis);
        const Function factor[] = {{Op::mul, alpha_}, {Op::add, bias_}, {Op::pow, -beta_}};
        return b.reshape(b.mul(lower_functions(b, factor, sums), x), in.shape());
    }
};

}  // namespace

void add_lrn_layer(Registry& registry) { registry.add<Lrn>("LRN"); }

}  // namespace dunnock
