#include "core/limits.h"
#include "layer/linear/convolution_base.h"
#include "layer/linear/linear.h"
#include "layer/linear/patches.h"
#include "layer/linear/phased_filter.h"
#include "layer/linear/scratch.h"

namespace dunnock {
namespace {

// A deconvolution's sizes for one input. The windows slide over the output, with a position for each input cell.
struct TransposedLayout {
    Geometry geometry;
    FilterShape filter;
    Windows windows;
    Shape in, out;  // volumes
};

// Adds to `sums` what one filter row makes of its group's planes.
void scatter(const float* planes, std::span<const float> row, const TransposedLayout& layout, std::span<double> sums) {
    const std::int64_t taps = layout.filter.taps, plane = plane_of(layout.in);
    for (int tap = 0; tap < taps; ++tap) {
        const Footprint footprint(layout.windows, layout.out, tap);
        const std::int64_t length = footprint.length(), step = footprint.step();
        for (int input = 0; input < layout.filter.inputs; ++input) {
            const double weight = row[input * taps + tap];
            footprint.for_each_run([&](std::int64_t position, std::int64_t cell) {
                const float* x = planes + input * plane + position;
                for (std::int64_t i = 0; i < length; ++i) sums[cell + i * step] += weight * x[i];
            });
        }
    }
}

// Dynamic weights come as [I, O/G, taps]; stored ones are [O, I/G, taps].
Mat outputs_first(const Mat& weights, const FilterShape& filter) {
    Mat rows = allocate({filter.outputs, filter.row_length()});
    const std::int64_t width = filter.group_outputs(), taps = filter.taps;
    for (int output = 0; output < filter.outputs; ++output) {
        for (int input = 0; input < filter.inputs; ++input) {
            const std::int64_t source = (output / width * filter.inputs + input) * width + output % width;
            std::copy_n(&weights[source * taps], taps, rows.row(output) + input * taps);
        }
    }
    return rows;
}

// The adjoint of Convolution: each input cell adds a scaled copy of the kernel to the output.
class Deconvolution final : public ConvolutionBase {
public:
    using ConvolutionBase::ConvolutionBase;

private:
    void load_param(const ParamDict& params) override {
        load_shared(params, dims_ < 3 && params.flag(28));
        output_pad_ = read_per_axis(params, dims_, {20, 19, 18}, 0, 0);
        output_size_ = read_per_axis(params, dims_, dims_ == 3 ? PerAxis{27, 26, 25} : PerAxis{0, 21, 20}, 0, 1);
        for (const int pad : output_pad_) {
            require(pad >= 0 && pad <= limits::window, "an output pad is {}, but must be from 0 to {}", pad,
                    limits::window);
        }
    }

    void load_model(WeightReader& reader) override {
        if (dynamic_) return;
        const Mat rows = reader.stored(std::int64_t{shape_.outputs} * shape_.row_length());
        require_float_weights(rows.type);
        filter_ = PhasedFilter(geometry_, shape_, rows, has_bias_ ? reader.raw(shape_.outputs) : Mat());
    }

    // What is cut from an axis of the full result.
    Margin crop(int axis, int full) const {
        if (geometry_.has_positive_pad()) {
            const Margin pads{geometry_.pad_begin[axis], geometry_.pad_end[axis]};
            require(pads.begin >= 0 && pads.end >= 0, "its pads mix positive and negative numbers");
            require(pads.begin + pads.end < full, "pads of {} and {} leave nothing of a result {} long", pads.begin,
                    pads.end, full);
            return pads;
        }
        if (*std::min_element(output_size_.begin(), output_size_.end()) <= 0) return {};
        const bool upper = geometry_.count_pads(same_upper) > 0;
        require(upper || geometry_.count_pads(same_lower) > 0,
                "an output size needs a pad of -233 or -234 to say where to crop");
        const int excess = full - output_size_[axis];
        require(excess >= 0, "the output size {} is larger than the full result, which is {} long", output_size_[axis],
                full);
        const int begin = upper ? excess / 2 : excess - excess / 2;
        return {begin, excess - begin};
    }

    FilterShape dynamic_filter(const Shape& weights, int taps) const {
        const int groups = shape_.groups;
        require(weights[0] % groups == 0, "the {} input channels of the weights {} do not divide into {} groups",
                weights[0], weights, groups);
        return {weights[1] * groups, weights[0] / groups, taps, groups};
    }

    // `weights` matters only when they are dynamic.
    TransposedLayout layout_of(const Shape& in, const Shape& weights) const {
        const Geometry geometry = dynamic_ ? geometry_.with_kernel_of(weights) : geometry_;
        const FilterShape filter = dynamic_ ? dynamic_filter(weights, geometry.taps()) : shape_;
        require_channels(in, dims_, std::int64_t{filter.inputs} * filter.groups);
        TransposedLayout layout{geometry, filter, {}, to_volume(in, dims_), {filter.outputs}};
        Shape full = layout.out;
        for (int axis = 0; axis < 3; ++axis) {
            const int length = layout.in[axis + 1], stride = geometry.stride[axis];
            full = full.appending(std::int64_t{length - 1} * stride + geometry.reach(axis) + output_pad_[axis]);
            const Margin cut = crop(axis, full[-1]);
            layout.windows[axis] = {geometry.kernel[axis], stride, geometry.dilation[axis], static_cast<int>(cut.begin),
                                    length};
            layout.out = layout.out.appending(full[-1] - cut.begin - cut.end);
        }
        full.count();
        return layout;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const TransposedLayout layout = layout_of(in[0], in[dynamic_ ? 1 : 0]);
        check_bias(in, layout.filter);
        out[0] = from_volume(layout.out, dims_);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const TransposedLayout layout = layout_of(Shape::of(in[0]), Shape::of(in[dynamic_ ? 1 : 0]));
        const FilterShape& shape = layout.filter;
        const PhasedFilter filter =
            dynamic_ ? PhasedFilter(layout.geometry, shape, outputs_first(in[1], shape), has_bias_ ? in[2] : Mat())
                     : filter_;
        const std::int64_t cells = plane_of(layout.out), group_cells = plane_of(layout.in) * shape.inputs;
        const int threads = threads_for(shape.outputs, opt);
        Scratch<float> rows(shape.row_length(), threads), phase_rows(shape.row_length(), threads);
        Scratch<double> all_sums(cells, threads);
#pragma omp parallel for num_threads(threads)
        for (int output = 0; output < shape.outputs; ++output) {
            const std::span<double> sums = all_sums.mine();
            std::fill(sums.begin(), sums.end(), filter.bias(output));
            filter.read_row(output, rows.mine(), phase_rows.mine());
            scatter(&in[0][output / shape.group_outputs() * group_cells], rows.mine(), layout, sums);
            const std::span<float> plane = elements(out[0]).subspan(output * cells, cells);
            std::copy(sums.begin(), sums.end(), plane.begin());
            activation_.apply(plane);
        }
    }

    Value lower_dynamic(Builder& b, std::span<const Value> in, const TransposedLayout& layout) const {
        const FilterShape& filter = layout.filter;
        const std::int64_t positions = plane_of(layout.in),
                           columns = std::int64_t{filter.taps} * filter.group_outputs();
        const Value x = b.reshape(in[0], {filter.groups, filter.inputs, positions}).transpose();
        const Value w = b.reshape(in[1], {filter.groups, filter.inputs, filter.group_outputs(), filter.taps});
        const Value patches = b.matmul(x, b.reshape(w.transpose(), {filter.groups, filter.inputs, columns}));
        const Value y = fold(b, b.reshape(patches.transpose(0, 1), {positions, filter.groups * columns}), filter.groups,
                             layout.windows, layout.out);
        return activation_.lower(b, has_bias_ ? add_bias(b, y, in[2]) : y);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const TransposedLayout layout = layout_of(in[0].shape(), in[dynamic_ ? 1 : 0].shape());
        const Value y = dynamic_
                            ? lower_dynamic(b, in, layout)
                            : filter_.lower(b, b.reshape(in[0], layout.in), layout.windows, layout.out, activation_);
        out[0] = b.reshape(y, from_volume(layout.out, dims_));
    }

    PhasedFilter filter_;
    PerAxis output_pad_{}, output_size_{};
};

}  // namespace

void add_deconvolution_layers(Registry& registry) {
    registry.add<Deconvolution>("Deconvolution1D", 1, false);
    registry.add<Deconvolution>("Deconvolution", 2, false);
    registry.add<Deconvolution>("Deconvolution3D", 3, false);
    registry.add<Deconvolution>("DeconvolutionDepthWise1D", 1, true);
    registry.add<Deconvolution>("DeconvolutionDepthWise", 2, true);
    registry.add<Deconvolution>("DeconvolutionDepthWise3D", 3, true);
}

}  // namespace dunnock
