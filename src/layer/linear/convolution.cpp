#include <cmath>

#include "core/convert.h"
#include "layer/linear/convolution_base.h"
#include "layer/linear/linear.h"
#include "layer/linear/patches.h"
#include "layer/linear/scratch.h"

namespace dunnock {
namespace {

// A convolution's sizes for one input.
struct Layout {
    FilterShape filter;
    Windows windows;
    Shape in, out;  // volumes
    Shape result;
};

// Adds to `sums` what one filter row makes of its group's planes.
void correlate(const float* planes, std::span<const float> row, const Layout& layout, float pad_value,
               std::span<double> sums) {
    const std::int64_t taps = layout.filter.taps, plane = plane_of(layout.in);
    for (int tap = 0; tap < taps; ++tap) {
        const Footprint footprint(layout.windows, layout.in, tap);
        const std::int64_t length = footprint.length(), step = footprint.step();
        double outside = 0;
        for (int input = 0; input < layout.filter.inputs; ++input) {
            const double weight = row[input * taps + tap];
            outside += weight * pad_value;
            footprint.for_each_run([&](std::int64_t position, std::int64_t cell) {
                const float* x = planes + input * plane + cell;
                double* sum = &sums[position];
#pragma omp simd
                for (std::int64_t i = 0; i < length; ++i) sum[i] += weight * x[i * step];
            });
        }
        if (pad_value == 0) continue;
        // The positions between the runs see the padding.
        std::int64_t next = 0;
        const auto pad_until = [&](std::int64_t position, std::int64_t /*cell*/) {
            for (; next < position; ++next) sums[next] += outside;
            next += length;
        };
        footprint.for_each_run(pad_until);
        pad_until(std::ssize(sums), 0);
    }
}

// Correlates the input with a filter, over one to three axes and in any number of groups.
class Convolution final : public ConvolutionBase {
public:
    using ConvolutionBase::ConvolutionBase;

private:
    void load_param(const ParamDict& params) override {
        load_shared(params, dims_ < 3 && params.flag(19));
        pad_value_ = params.get(18, 0.0F);
        const int term = dims_ == 2 && !dynamic_ ? params.get(8, 0) : 0;
        if (term == 0) return;
        int8_output_ = term > 100;
        const int kind = int8_output_ ? term - 100 : term;
        require(!grouped_ || kind == 1 || kind == 2, "int8_scale_term (id 8) is {}, but must be 0, 1, 2, 101 or 102",
                term);
        weight_scales_ = !grouped_ ? shape_.outputs : kind == 1 ? shape_.groups : 1;
        pad_value_ = to_int8(std::trunc(pad_value_));
    }

    void load_model(WeightReader& reader) override {
        if (dynamic_) return;
        weights_ = Weights(reader.filter(shape_));
        if (has_bias_) weights_.set_bias(reader.raw(shape_.outputs));
        if (weight_scales_ == 0) return require_float_weights(weights_.filter()->type());
        weights_.read_static_scales(reader, weight_scales_);
        if (int8_output_) output_scale_ = reader.raw(1)[0];
    }

    bool accepts(int /*input*/, DataType type) const override {
        return type == DataType::float32 || (type == DataType::int8 && weight_scales_ != 0);
    }

    // ncnn's own tests count the weights of a grouped 1-D layer as if its kernel were square. Only the first are used.
    FilterShape stored_filter(const Shape& in) const {
        FilterShape filter = shape_;
        if (dims_ == 1 && grouped_ && filter.inputs % filter.taps == 0 &&
            in.h() == filter.inputs / filter.taps * filter.groups) {
            filter.inputs /= filter.taps;
        }
        return filter;
    }

    bool uses_stored_filter(const FilterShape& filter) const { return !dynamic_ && filter.inputs == shape_.inputs; }

    Mat first_weights(const FilterShape& filter) const {
        Mat rows = allocate({shape_.outputs, shape_.row_length()});
        for (int output = 0; output < shape_.outputs; ++output) {
            weights_.filter()->read_row(output, {rows.row(output), static_cast<std::size_t>(rows.w)});
        }
        return rows.range(0, filter.outputs * filter.row_length());
    }

    // `weights` matters only when they are dynamic.
    Layout layout_of(const Shape& in, const Shape& weights) const {
        const Geometry geometry = dynamic_ ? geometry_.with_kernel_of(weights) : geometry_;
        Layout layout;
        layout.filter =
            dynamic_ ? filter_shape(static_cast<int>(weights.count()), weights[0], geometry.taps(), shape_.groups)
                     : stored_filter(in);
        const int outputs = layout.filter.outputs;
        // Old classifiers give a 1x1 convolution the vector that global pooling makes.
        if (dims_ == 2 && !grouped_ && geometry.taps() == 1 && in.rank() == 1 && in[0] == layout.filter.inputs) {
            layout.in = {in[0], 1, 1, 1};
            layout.out = {outputs, 1, 1, 1};
            layout.result = {outputs};
            return layout;
        }
        require_channels(in, dims_, std::int64_t{layout.filter.inputs} * layout.filter.groups);
        layout.in = to_volume(in, dims_);
        layout.windows = geometry.padded_windows(in);
        layout.out = volume_of(outputs, layout.windows);
        layout.result = from_volume(layout.out, dims_);
        return layout;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Layout layout = layout_of(in[0], in[dynamic_ ? 1 : 0]);
        check_bias(in, layout.filter);
        out[0] = layout.result.as(int8_output_ ? DataType::int8 : DataType::float32);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Layout layout = layout_of(Shape::of(in[0]), Shape::of(in[dynamic_ ? 1 : 0]));
        const FilterShape& filter = layout.filter;
        Weights weights = weights_;
        if (!uses_stored_filter(filter)) {
            weights = Weights(Filter::of(filter, dynamic_ ? in[1] : first_weights(filter)));
            if (has_bias_) weights.set_bias(dynamic_ ? in[2] : weights_.bias());
        }

        const Mat x = weights.static_input(in[0]);
        Mat y = int8_output_ ? allocate(layout.out) : out[0];
        const std::int64_t positions = plane_of(layout.out), group_cells = plane_of(layout.in) * filter.inputs;
        const int threads = threads_for(filter.outputs, opt);
        Scratch<float> rows(filter.row_length(), threads);
        Scratch<double> all_sums(positions, threads);
#pragma omp parallel for num_threads(threads)
        for (int output = 0; output < filter.outputs; ++output) {
            const std::span<double> sums = all_sums.mine();
            std::fill(sums.begin(), sums.end(), 0);
            weights.filter()->read_row(output, rows.mine());
            correlate(&x[output / filter.group_outputs() * group_cells], rows.mine(), layout, pad_value_, sums);
            const std::span<float> plane = elements(y).subspan(output * positions, positions);
            for (std::int64_t i = 0; i < positions; ++i) plane[i] = weights.finish(sums[i], output);
            activation_.apply(plane);
        }
        if (!int8_output_) return;
        for (std::size_t i = 0; i < y.total(); ++i) elements<std::int8_t>(out[0])[i] = to_int8(y[i] * output_scale_);
    }

    Value convolve(Builder& b, const Value& x, const Windows& windows) const {
        graph::Conv conv = weights_.conv();
        conv.windows = windows;
        conv.pad_value = pad_value_;
        return b.conv(x, std::move(conv));
    }

    Value lower_sums(Builder& b, std::span<const Value> in) const {
        const Shape shape = in[0].shape();
        // An input of the usual rank goes as it is, so that the builder can recognise a Padding layer's result.
        if (shape.rank() == dims_ + 1 && uses_stored_filter(stored_filter(shape)))
            return convolve(b, in[0], geometry_.padded_windows(shape));
        const Layout layout = layout_of(shape, in[dynamic_ ? 1 : 0].shape());
        const FilterShape& filter = layout.filter;
        const Value x = b.reshape(in[0], layout.in);
        if (uses_stored_filter(filter)) return convolve(b, x, layout.windows);
        const Value rows = dynamic_ ? in[1] : b.constant(first_weights(filter));
        const Value patches = unfold(b, x, layout.windows, pad_value_);
        const Value product = b.matmul(b.reshape(rows, {filter.groups, filter.group_outputs(), filter.row_length()}),
                                       b.reshape(patches, {filter.groups, filter.row_length(), patches[1]}));
        const Value y = b.reshape(product, layout.out);
        return has_bias_ ? add_bias(b, y, dynamic_ ? in[2] : b.constant(weights_.bias())) : y;
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        Value y = activation_.lower(b, lower_sums(b, in));
        if (int8_output_) y = b.cast(b.map(y, {Op::quantize, output_scale_}), DataType::int8);
        out[0] = b.reshape(y, shapes[0]);
    }

    Weights weights_;
    float pad_value_ = 0;
    int weight_scales_ = 0;  // 0 unless the layer is int8
    bool int8_output_ = false;
    float output_scale_ = 1;
};

}  // namespace

void add_convolution_layers(Registry& registry) {
    registry.add<Convolution>("Convolution1D", 1, false);
    registry.add<Convolution>("Convolution", 2, false);
    registry.add<Convolution>("Convolution3D", 3, false);
    registry.add<Convolution>("ConvolutionDepthWise1D", 1, true);
    registry.add<Convolution>("ConvolutionDepthWise", 2, true);
    registry.add<Convolution>("ConvolutionDepthWise3D", 3, true);
}

}  // namespace dunnock
