#include "layer/linear/linear.h"
#include "layer/linear/patches.h"
#include "layer/linear/weights.h"

namespace dunnock {
namespace {

// Calls visit(index in the patches, index in the volume) for each tap that lies inside the volume.
template <typename Visit>
void for_each_tap(const Shape& volume, const Windows& windows, int taps, const Option& opt, Visit visit) {
    const std::int64_t channels = volume[0], plane = plane_of(volume), positions = volume_of(1, windows).count();
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (int tap = 0; tap < taps; ++tap) {
            const Footprint footprint(windows, volume, tap);
            footprint.for_each_run([&](std::int64_t position, std::int64_t cell) {
                for (std::int64_t i = 0; i < footprint.length(); ++i) {
                    visit((channel * taps + tap) * positions + position + i,
                          channel * plane + cell + i * footprint.step());
                }
            });
        }
    }
}

// An image's patches as the columns of a matrix.
class Unfold final : public UnaryOperator {
    void load_param(const ParamDict& params) override {
        geometry_ = Geometry::of_convolution(params, 2);
        geometry_.validate();
        pad_value_ = params.get(18, 0.0F);
    }

    Shape infer(const Shape& in) const override {
        return {std::int64_t{in.c()} * geometry_.taps(), volume_of(1, geometry_.padded_windows(in)).count()};
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = Shape::of(in);
        out.fill(pad_value_);
        for_each_tap(to_volume(shape, 2), geometry_.padded_windows(shape), geometry_.taps(), opt,
                     [&](std::int64_t patch, std::int64_t cell) { out[patch] = in[cell]; });
    }

    Value lower(Builder& b, const Value& in) const override {
        return unfold(b, b.reshape(in, to_volume(in.shape(), 2)), geometry_.padded_windows(in.shape()), pad_value_);
    }

    Geometry geometry_;
    float pad_value_ = 0;
};

// Adds the columns of a matrix, as patches, into an image.
class Fold final : public UnaryOperator {
    void load_param(const ParamDict& params) override {
        const Geometry geometry = Geometry::of_convolution(params, 2);
        geometry.validate();
        for (int axis = 1; axis < 3; ++axis) {
            require(geometry.pad_begin[axis] >= 0 && geometry.pad_end[axis] >= 0,
                    "it has pads of {} and {}, which must not be negative", geometry.pad_begin[axis],
                    geometry.pad_end[axis]);
        }
        const int width = load_count(params, 20, "output_w");
        plane_ = {1, 1, load_count(params, 21, "output_h", width), width};
        windows_ = geometry.plain_windows(plane_);
        taps_ = geometry.taps();
    }

    Shape volume_for(const Shape& in) const { return plane_.with(0, in.h() / taps_); }

    Shape infer(const Shape& in) const override {
        const int rows = rows_of_width(in, static_cast<int>(volume_of(1, windows_).count()), "the input");
        require(rows % taps_ == 0, "the {} rows of {} are not a multiple of the {} kernel cells", rows, in, taps_);
        return from_volume(volume_for(in), 2);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        out.fill(0.0F);
        for_each_tap(volume_for(Shape::of(in)), windows_, taps_, opt,
                     [&](std::int64_t patch, std::int64_t cell) { out[cell] += in[patch]; });
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape shape = in.shape(), volume = volume_for(shape);
        return fold(b, b.reshape(in, {shape.h(), shape.w()}).transpose(), volume[0], windows_, volume).pick(1, 0);
    }

    Shape plane_;  // one channel of the output, as a volume
    Windows windows_;
    int taps_ = 1;
};

}  // namespace

void add_unfold_layers(Registry& registry) {
    registry.add<Unfold>("Unfold");
    registry.add<Fold>("Fold");
}

}  // namespace dunnock
