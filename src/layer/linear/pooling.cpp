#include <cfloat>
#include <cmath>

#include "layer/linear/geometry.h"
#include "layer/linear/linear.h"

namespace dunnock {
namespace {

using graph::PoolKind;
using graph::PoolSpan;

enum class PadMode { ceil, floor, same_upper, same_lower };

// An adaptive output size that keeps the input's.
constexpr int same_as_input = -233;

// The maximum or the mean of each window: sliding, adaptive or the whole plane.
class Pooling final : public UnaryOperator {
public:
    explicit Pooling(int dims) : dims_(dims) {}

private:
    void load_param(const ParamDict& params) override {
        const int type = params.get(0, 0);
        require(type == 0 || type == 1, "pooling_type (id 0) is {}, but must be 0 (max) or 1 (average)", type);
        kind_ = type == 0 ? PoolKind::max : PoolKind::mean;
        global_ = params.flag(4);
        adaptive_ = global_ || params.flag(7);
        if (global_) return;
        if (adaptive_) {
            adaptive_size_ = read_per_axis(params, dims_, {28, 18, 8}, 0, 1);
            for (const int size : adaptive_size_) {
                require(size > 0 || size == same_as_input,
                        "an adaptive output size is {}, but must be positive or -233", size);
            }
            return;
        }
        geometry_ = Geometry::of_pooling(params, dims_);
        geometry_.validate();
        mode_ = static_cast<PadMode>(params.get(5, 0));
        counts_padding_ = params.flag(6);
    }

    // How an axis is padded, and how much of the end is the tail that ceil mode adds.
    std::pair<Margin, std::int64_t> padding(const Shape& in, int axis, int length) const {
        if (!Geometry::can_pad(in, axis)) return {};
        const Margin given{geometry_.pad_begin[axis], geometry_.pad_end[axis]};
        switch (mode_) {
            case PadMode::same_upper: return {geometry_.same_margin(axis, length, same_upper), 0};
            case PadMode::same_lower: return {geometry_.same_margin(axis, length, same_lower), 0};
            case PadMode::ceil:
            case PadMode::floor: break;
            default: return {};
        }
        require(given.begin >= 0 && given.end >= 0,
                "it has pads of {} and {}, which must not be negative; pad_mode (id 5) 2 and 3 give SAME padding",
                given.begin, given.end);
        // The remainder is negative when the kernel is the larger, and ncnn's tail is then longer than a stride.
        const std::int64_t remainder =
            (length + given.begin + given.end - geometry_.kernel[axis]) % geometry_.stride[axis];
        const std::int64_t tail = mode_ == PadMode::ceil && remainder != 0 ? geometry_.stride[axis] - remainder : 0;
        return {{given.begin, given.end + tail}, tail};
    }

    int output_length(const Shape& in, int axis, int length) const {
        if (!adaptive_) return geometry_.window(axis, length, padding(in, axis, length).first).outputs;
        return adaptive_size_[axis] == same_as_input ? length : adaptive_size_[axis];
    }

    static PoolSpan adaptive_span(std::int64_t index, int count, int length) {
        const auto begin = static_cast<int>(index * length / count);
        const auto end = static_cast<int>(divide_up((index + 1) * length, count));
        return {begin, end, 1 / static_cast<float>(end - begin)};
    }

    PoolSpan sliding_span(const Shape& in, int axis, std::int64_t index, int length,
                          const std::pair<Margin, std::int64_t>& pads) const {
        const auto [margin, tail] = pads;
        std::int64_t begin = index * geometry_.stride[axis], end = begin + geometry_.kernel[axis];
        if (kind_ == PoolKind::mean && !counts_padding_ && Geometry::can_pad(in, axis)) {
            // It is the pads among the parameters that are left out, so SAME padding counts as zeros, as in ncnn.
            begin = std::max<std::int64_t>(begin, geometry_.pad_begin[axis]);
            end = std::max(begin, std::min(end, margin.begin + length + margin.end - tail - geometry_.pad_end[axis]));
        }
        const auto cell = [&, before = margin.begin](std::int64_t padded) {
            return static_cast<int>(std::clamp<std::int64_t>(padded - before, 0, length));
        };
        // With nothing counted the weight is infinite, and the mean is NaN.
        return {cell(begin), cell(end), end > begin ? 1 / static_cast<float>(end - begin) : INFINITY};
    }

    graph::Pool pool_of(const Shape& in) const {
        const Shape volume = to_volume(in, dims_);
        graph::Pool pool{kind_, {}};
        for (int axis = 0; axis < 3; ++axis) {
            const int length = volume[axis + 1], count = output_length(in, axis, length);
            const auto pads = adaptive_ ? std::pair<Margin, std::int64_t>() : padding(in, axis, length);
            pool.spans[axis].resize(count);
            for (int i = 0; i < count; ++i) {
                pool.spans[axis][i] =
                    adaptive_ ? adaptive_span(i, count, length) : sliding_span(in, axis, i, length, pads);
            }
        }
        return pool;
    }

    Shape infer(const Shape& in) const override {
        Shape volume = to_volume(in, dims_);
        if (global_) return {volume[0]};
        for (int axis = 0; axis < 3; ++axis) volume = volume.with(axis + 1, output_length(in, axis, volume[axis + 1]));
        return from_volume(volume, dims_);
    }

    float pool_window(const float* plane, const Shape& volume, const PoolSpan& z, const PoolSpan& y,
                      const PoolSpan& x) const {
        double sum = 0;
        float largest = -FLT_MAX;
        for (std::int64_t slice = z.begin; slice < z.end; ++slice) {
            for (std::int64_t row = y.begin; row < y.end; ++row) {
                const float* cells = plane + (slice * volume.h() + row) * volume.w();
                for (int i = x.begin; i < x.end; ++i) {
                    sum += cells[i];
                    largest = std::max(largest, cells[i]);
                }
            }
        }
        return kind_ == PoolKind::max ? largest : static_cast<float>(sum * z.weight * y.weight * x.weight);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape volume = to_volume(Shape::of(in), dims_);
        const graph::Pool pool = pool_of(Shape::of(in));
        const int channels = volume[0];
        const std::size_t in_plane = in.total() / channels, out_plane = out.total() / channels;
#pragma omp parallel for num_threads(opt.num_threads)
        for (int channel = 0; channel < channels; ++channel) {
            float* result = &out[channel * out_plane];
            for (const PoolSpan& z : pool.spans[0]) {
                for (const PoolSpan& y : pool.spans[1]) {
                    for (const PoolSpan& x : pool.spans[2])
                        *result++ = pool_window(&in[channel * in_plane], volume, z, y, x);
                }
            }
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const Value x = b.reshape(in, to_volume(in.shape(), dims_));
        const Shape result = infer(in.shape());
        if (!adaptive_ || result.count() > x[0]) return b.reshape(b.pool(x, pool_of(in.shape())), result);
        constexpr graph::AxisSet spatial = 0b1110;
        return b.reshape(kind_ == PoolKind::mean ? b.mean(x, spatial) : b.reduce(x, graph::ReduceKind::max, spatial),
                         result);
    }

    int dims_;
    PoolKind kind_ = PoolKind::max;
    bool global_ = false, adaptive_ = false;  // global pooling is adaptive, to one cell
    PerAxis adaptive_size_{1, 1, 1};
    Geometry geometry_;
    PadMode mode_ = PadMode::ceil;
    bool counts_padding_ = false;
};

}  // namespace

void add_pooling_layers(Registry& registry) {
    registry.add<Pooling>("Pooling1D", 1);
    registry.add<Pooling>("Pooling", 2);
    registry.add<Pooling>("Pooling3D", 3);
}

}  // namespace dunnock
