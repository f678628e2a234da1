#include <cmath>

#include "layer/linear/convolution_base.h"
#include "layer/linear/linear.h"

namespace dunnock {
namespace {

// Bilinear, with zeros outside the plane.
float sample(const float* plane, int height, int width, float y, float x) {
    const bool near = y > -1 && y < static_cast<float>(height) && x > -1 && x < static_cast<float>(width);
    if (!near) return 0;
    const float top = std::floor(y), left = std::floor(x);
    const auto at = [&](int down, int right) {
        const std::int64_t row = static_cast<std::int64_t>(top) + down,
                           column = static_cast<std::int64_t>(left) + right;
        return row >= 0 && row < height && column >= 0 && column < width ? plane[row * width + column] : 0;
    };
    const float dy = y - top, dx = x - left;
    return (1 - dy) * ((1 - dx) * at(0, 0) + dx * at(0, 1)) + dy * ((1 - dx) * at(1, 0) + dx * at(1, 1));
}

float undeformed(const graph::Window& window, std::int64_t position, std::int64_t tap) {
    return static_cast<float>(position * window.stride + tap * window.dilation - window.pad);
}

// [taps, 2, positions], with an axis's coordinates in one of the two slots and zeros in the other.
Mat coordinates(const graph::Window& window, int slot) {
    Mat grid = allocate({window.kernel, 2, window.outputs});
    grid.fill(0.0F);
    for (int tap = 0; tap < window.kernel; ++tap) {
        float* row = grid.row(2 * tap + slot);
        for (int position = 0; position < window.outputs; ++position) row[position] = undeformed(window, position, tap);
    }
    return grid;
}

// A convolution whose taps are moved by offsets and weighted by a mask, both given for each output position.
class DeformableConv2D final : public ConvolutionBase {
public:
    DeformableConv2D() : ConvolutionBase(2, false) {}

private:
    void load_param(const ParamDict& params) override { load_shared(params, false); }

    void load_model(WeightReader& reader) override {
        weights_ = Weights(reader.filter(shape_));
        require_float_weights(weights_.filter()->type());
        if (has_bias_) weights_.set_bias(reader.raw(shape_.outputs));
    }

    Arity arity() const override { return {2, 3, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require_channels(in[0], 2, shape_.inputs);
        const Windows windows = geometry_.plain_windows(to_volume(in[0], 2));
        for (std::size_t i = 1; i < in.size(); ++i) {
            const Shape expected = volume_of(std::int64_t{shape_.taps} * (i == 1 ? 2 : 1), windows);
            require(to_volume(in[i], 2) == expected, "expected {} of {}, but found {}", i == 1 ? "offsets" : "a mask",
                    from_volume(expected, 2), in[i]);
        }
        volume_of(shape_.row_length(), windows).count();
        out[0] = from_volume(volume_of(shape_.outputs, windows), 2);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Mat& x = in[0];
        const Windows windows = geometry_.plain_windows(to_volume(Shape::of(x), 2));
        const graph::Window &rows = windows[1], &columns = windows[2];
        const int positions = rows.outputs * columns.outputs;
        const std::int64_t taps = shape_.taps;
        Mat patches = allocate({positions, shape_.row_length()});
#pragma omp parallel for num_threads(opt.num_threads)
        for (int p = 0; p < positions; ++p) {
            for (std::int64_t tap = 0; tap < taps; ++tap) {
                const float* offsets = &in[1][2 * tap * positions + p];
                const float row = undeformed(rows, p / columns.outputs, tap / columns.kernel) + offsets[0];
                const float column =
                    undeformed(columns, p % columns.outputs, tap % columns.kernel) + offsets[positions];
                const float mask = in.size() > 2 ? in[2][tap * positions + p] : 1;
                for (int input = 0; input < shape_.inputs; ++input) {
                    patches.row(p)[input * taps + tap] = mask * sample(&x[input * x.cstep], x.h, x.w, row, column);
                }
            }
        }
        copy_into(transposed(weights_.multiply(patches, opt)), out[0]);
        activation_.apply(elements(out[0]));
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const Shape volume = to_volume(in[0].shape(), 2);
        const Windows windows = geometry_.plain_windows(volume);
        const graph::Window &rows = windows[1], &columns = windows[2];
        const int positions = rows.outputs * columns.outputs;

        // Offsets come as (row, column), and sampling takes (x, y).
        Value at = b.reshape(in[1], {rows.kernel, columns.kernel, 2, rows.outputs, columns.outputs});
        at = b.add(at.flip(2), b.constant(coordinates(rows, 1), {rows.kernel, 1, 2, rows.outputs, 1}));
        at = b.add(at, b.constant(coordinates(columns, 0), {columns.kernel, 2, 1, columns.outputs}));
        at = b.reshape(at, {shape_.taps, 2, positions}).transpose();
        Value patches = b.sample(b.reshape(in[0], from_volume(volume, 2)), at,
                                 {graph::SampleKind::linear, graph::SampleBorder::zeros});
        if (in.size() > 2) patches = b.mul(patches, b.reshape(in[2], {shape_.taps, positions}));

        // The patches have a row for each tap, as the offsets do, so the kernel is a whole column.
        graph::Conv conv = weights_.conv();
        conv.windows[1].kernel = shape_.taps;
        conv.windows[2].outputs = positions;
        const Value y = activation_.lower(b, b.conv(patches, std::move(conv)));
        out[0] = b.reshape(y, {shape_.outputs, rows.outputs, columns.outputs});
    }

    Weights weights_;
};

}  // namespace

void add_deformable_layers(Registry& registry) { registry.add<DeformableConv2D>("DeformableConv2D"); }

}  // namespace dunnock
