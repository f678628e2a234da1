#include <cmath>
#include <numeric>

#include "layer/vision/vision.h"

// Reading an image at positions that another blob gives.
namespace dunnock {
namespace {

using graph::Sample;
using graph::SampleBorder;
using graph::SampleKind;

// A position in pixels: x, y and z.
using Position = std::array<float, 3>;

// What one position reads along one axis. Taps outside the image are left out, and so read 0.
class Taps {
public:
    struct Tap {
        int index;
        float weight;
    };

    Taps(float position, int extent, const Sample& sample) : extent_(extent) {
        if (!std::isfinite(position)) return;
        const auto length = static_cast<float>(extent);
        if (sample.kind != SampleKind::cubic) position = inside_border(sample.border, position, length);
        const float below = std::floor(position), t = position - below;
        if (sample.kind == SampleKind::nearest) {
            add(std::floor(position + 0.5F), 1);
        } else if (sample.kind == SampleKind::linear) {
            add(below, 1 - t);
            add(below + 1, t);
        } else {
            for (float step = -1; const float weight : graph::cubic_weights(t)) {
                add(inside_border(sample.border, below + step++, length), weight);
            }
        }
    }

    const Tap* begin() const { return taps_.data(); }
    const Tap* end() const { return taps_.data() + count_; }

private:
    void add(float place, float weight) {
        const int index = truncated(place);
        if (index >= 0 && index < extent_) taps_[count_++] = {index, weight};
    }

    int extent_, count_ = 0;
    std::array<Tap, 4> taps_{};
};

void sample_image(const Mat& image, Mat& out, const Sample& sample, const Option& opt,
                  const std::function<Position(std::size_t)>& position_of) {
    const Sample flat{SampleKind::nearest, SampleBorder::zeros};
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t pixel = 0; pixel < out.cstep; ++pixel) {
        const Position at = position_of(pixel);
        const Taps columns(at[0], image.w, sample), rows(at[1], image.h, sample);
        const Taps layers(at[2], image.d, image.dims == 4 ? sample : flat);
        for (int c = 0; c < image.c; ++c) {
            float sum = 0;
            for (const Taps::Tap& z : layers) {
                for (const Taps::Tap& y : rows) {
                    const float* row = image.row((c * image.d + z.index) * image.h + y.index);
                    for (const Taps::Tap& x : columns) sum += z.weight * y.weight * x.weight * row[x.index];
                }
            }
            out[c * out.cstep + pixel] = sum;
        }
    }
}

// The grid's coordinates run from -1 to 1 across the image.
class GridSample final : public Operator {
    Sample sample_{};
    bool align_corners_ = false, planar_grid_ = false;

    void load_param(const ParamDict& params) override {
        constexpr std::array kinds{SampleKind::linear, SampleKind::nearest, SampleKind::cubic};
        align_corners_ = params.flag(2);
        planar_grid_ = params.flag(3);
        const std::array borders{SampleBorder::zeros, SampleBorder::clamp,
                                 align_corners_ ? SampleBorder::reflect_at_centres : SampleBorder::reflect_at_edges};
        sample_ = {kinds[load_bounded(params, 0, "sample_type", 1, 1, 3) - 1],
                   borders[load_bounded(params, 1, "padding_mode", 1, 1, 3) - 1]};
    }

    Arity arity() const override { return {2, 2, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape &image = in[0], &grid = in[1];
        require(image.rank() >= 3, "its image must be [C,H,W] or [C,D,H,W], not {}", image);
        require(image.rank() == 3 || sample_.kind != SampleKind::cubic, "bicubic sampling takes [C,H,W], not {}",
                image);
        const int axis = planar_grid_ ? 0 : -1;
        require(grid.rank() == image.rank() && grid[axis] == image.rank() - 1,
                "the image {} needs a grid of rank {} with {} coordinates on its {} axis, not {}", image, image.rank(),
                image.rank() - 1, planar_grid_ ? "first" : "last", grid);
        out[0] = grid.without(axis).inserting(0, image[0]);
    }

    Sample sample_of(const Shape& image) const {
        Sample sample = sample_;
        sample.origin = 1, sample.shift = align_corners_ ? 0 : -0.5F;
        for (int k = 0; k < image.rank() - 1; ++k)
            sample.spans[k] = static_cast<float>(image[-1 - k] - (align_corners_ ? 1 : 0)) / 2;
        return sample;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Sample sample = sample_of(Shape::of(in[0]));
        const std::size_t axes = in[0].dims - 1;
        sample_image(in[0], out[0], sample, opt, [&](std::size_t pixel) {
            Position at{};
            for (std::size_t k = 0; k < axes; ++k) {
                const float coordinate = in[1][planar_grid_ ? k * out[0].cstep + pixel : pixel * axes + k];
                at[k] = (coordinate + sample.origin) * sample.spans[k] + sample.shift;
            }
            return at;
        });
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = b.sample(in[0], planar_grid_ ? in[1].move_axis(0, -1) : in[1], sample_of(in[0].shape()));
    }
};

// RIFE's backward warp: each pixel reads the image at its own position plus the flow there.
class Warp final : public Operator {
    static constexpr Sample bilinear{SampleKind::linear, SampleBorder::clamp};

    Arity arity() const override { return {2, 2, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(in[0].rank() == 3 && in[1] == in[0].with(0, 2),
                "it takes an image [C,H,W] and a flow [2,H,W], not {} and {}", in[0], in[1]);
        out[0] = in[0];
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Mat& flow = in[1];
        sample_image(in[0], out[0], bilinear, opt, [&](std::size_t pixel) {
            const std::size_t x = pixel % flow.w, y = pixel / flow.w;
            return Position{static_cast<float>(x) + flow[pixel], static_cast<float>(y) + flow[flow.cstep + pixel], 0};
        });
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const Value& flow = in[1];
        Mat counting = allocate({std::max(flow[1], flow[2])});
        std::iota(elements(counting).begin(), elements(counting).end(), 0.0F);
        const Value ramp = b.constant(counting);
        const Value x = b.add(flow.slice(0, 0, 1), ramp.slice(0, 0, flow[2]));
        const Value y = b.add(flow.slice(0, 1, 1), ramp.slice(0, 0, flow[1]).insert_axis(1));
        out[0] = b.sample(in[0], b.concat(std::array{x, y}, 0).move_axis(0, -1), bilinear);
    }
};

}  // namespace

void add_sampling_layers(Registry& registry) {
    registry.add<GridSample>("GridSample");
    registry.add<Warp>("rife.Warp");
}

}  // namespace dunnock
