#include <cmath>

#include "core/convert.h"
#include "core/limits.h"
#include "layer/vision/vision.h"

// Pooling one box of a feature map into a fixed grid of bins.
namespace dunnock {
namespace {

struct Tap {
    int index;
    float weight;
};

// What one bin reads along one axis.
using Bin = std::vector<Tap>;

// The pixels from `begin` to before `end` that lie in the image, with equal weights.
Bin whole_pixels(float begin, float end, int extent) {
    const int first = std::clamp(truncated(begin), 0, extent), last = std::clamp(truncated(end), 0, extent);
    Bin bin(std::max(0, last - first));
    for (int i = first; i < last; ++i) bin[i - first] = {i, 1 / static_cast<float>(last - first)};
    return bin;
}

// Makes a line the largest or the weighted sum of some rows.
void combine_rows(const float* plane, std::size_t pitch, const Bin& rows, bool takes_most, std::span<float> line) {
    std::fill(line.begin(), line.end(), takes_most ? -INFINITY : 0);
    float* totals = line.data();
    for (const Tap& y : rows) {
        const float *row = plane + y.index * pitch, weight = y.weight;
        if (takes_most) {
#pragma omp simd
            for (std::size_t x = 0; x < line.size(); ++x) {
                const float total = totals[x], value = row[x];
                totals[x] = value > total ? value : total;
            }
        } else {
#pragma omp simd
            for (std::size_t x = 0; x < line.size(); ++x) totals[x] += weight * row[x];
        }
    }
}

class RegionPooling : public HostOperator {
protected:
    int width_ = 0, height_ = 0;
    float scale_ = 1;

    void load_grid(const ParamDict& params, int default_side, float default_scale) {
        width_ = load_bounded(params, 0, "pooled_width", default_side, 1, limits::window);
        height_ = load_bounded(params, 1, "pooled_height", default_side, 1, limits::window);
        scale_ = params.get(2, default_scale);
    }

    // Bin `index` of `count`, for a box from `low` to `high` on an axis of `extent` pixels.
    virtual Bin bin(float low, float high, float index, float count, int extent) const = 0;
    virtual bool takes_maximum() const { return false; }
    // Otherwise every bin of an output channel reads the same input channel.
    virtual bool channel_per_bin() const { return false; }

    Shape result(const Shape& features) const {
        return {features.c() / (channel_per_bin() ? std::int64_t{width_} * height_ : 1), height_, width_};
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(in[0].rank() <= 3 && in[1].count() >= 4, "it takes features [C,H,W] and a box [4], not {} and {}",
                in[0], in[1]);
        out[0] = result(in[0]);
    }

private:
    Arity arity() const override { return {2, 2, 1, 1}; }

    std::vector<Bin> bins(float low, float high, int count, int extent) const {
        for (const float edge : {low, high}) {
            require(std::abs(edge * scale_) <= limits::window, "the box has an edge at pixel {}, past the limit of {}",
                    edge * scale_, limits::window);
        }
        std::vector<Bin> all(count);
        for (int i = 0; i < count; ++i)
            all[i] = bin(low, high, static_cast<float>(i), static_cast<float>(count), extent);
        return all;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Mat& features = in[0];
        const std::span<const float> box = elements(in[1]);
        out[0] = allocate(result(Shape::of(features)));
        const std::vector<Bin> columns = bins(box[0], box[2], width_, features.w);
        const std::vector<Bin> rows = bins(box[1], box[3], height_, features.h);
        int first = features.w, last = 0;
        std::int64_t taps = 0;
        for (const Bin& xs : columns) {
            for (const Tap& x : xs) first = std::min(first, x.index), last = std::max(last, x.index), ++taps;
        }
        std::int64_t row_taps = 0;
        for (const Bin& ys : rows) row_taps += std::ssize(ys);
        constexpr double worth_threads = 30000;  // taps in all
        const int threads =
            static_cast<double>(taps) * static_cast<double>(row_taps) * out[0].c < worth_threads ? 1 : opt.num_threads;
        // Where large bins read most of the box, its rows are combined first, a vector at a time.
        if (!channel_per_bin() && taps > last - first && taps >= std::int64_t{5} * width_) {
            return pool_by_rows(features, rows, columns, first, last + 1 - first, out[0], std::min(threads, out[0].c));
        }
        pool_by_bins(features, rows, columns, out[0], threads);
    }

    void pool_by_rows(const Mat& features, const std::vector<Bin>& rows, const std::vector<Bin>& columns, int first,
                      int length, Mat& out, int threads) const {
        const bool takes_most = takes_maximum();
        const int pitch = round_up(length, 32);
        Mat lines = allocate({threads, pitch});
#pragma omp parallel for num_threads(threads)
        for (int thread = 0; thread < threads; ++thread) {
            float* line = lines.row(thread);
            for (std::int64_t c = std::int64_t{out.c} * thread / threads;
                 c < std::int64_t{out.c} * (thread + 1) / threads; ++c) {
                float* pooled = &out[c * out.cstep];
                for (const Bin& ys : rows) {
                    combine_rows(&features[c * features.cstep + first], features.w, ys, takes_most,
                                 {line, std::size_t(length)});
                    for (const Bin& xs : columns) {
                        float total = takes_most && !ys.empty() && !xs.empty() ? -INFINITY : 0;
                        for (const Tap& x : xs) {
                            const float value = line[x.index - first];
                            total = takes_most ? std::max(total, value) : total + x.weight * value;
                        }
                        *pooled++ = total;
                    }
                }
            }
        }
    }

    void pool_by_bins(const Mat& features, const std::vector<Bin>& rows, const std::vector<Bin>& columns, Mat& out,
                      int threads) const {
        const std::span<float> pooled = elements(out);
        // Several channels walk each bin together, which hides the latency of their sums.
        constexpr int together = 4;
        const std::int64_t cells = std::int64_t{width_} * height_, planes = channel_per_bin() ? cells : 1;
        const bool takes_most = takes_maximum();
#pragma omp parallel for num_threads(threads)
        for (int group = 0; group < divide_up(out.c, together); ++group) {
            const int first = group * together;
            const int count = std::min(together, out.c - first);
            std::array<const float*, together> channels{};
            for (int k = 0; k < together; ++k)
                channels[k] = &features[(first + std::min(k, count - 1)) * planes * features.cstep];
            std::int64_t cell = 0;
            for (const Bin& ys : rows) {
                for (const Bin& xs : columns) {
                    std::array<float, together> totals{};
                    if (takes_most && !ys.empty() && !xs.empty()) totals.fill(-INFINITY);
                    for (const Tap& y : ys) {
                        const std::size_t row =
                            (planes > 1 ? cell * features.cstep : 0) + std::size_t{1} * y.index * features.w;
                        for (const Tap& x : xs) {
#pragma GCC unroll 4
                            for (int k = 0; k < together; ++k) {
                                const float value = channels[k][row + x.index];
                                totals[k] =
                                    takes_most ? std::max(totals[k], value) : totals[k] + y.weight * x.weight * value;
                            }
                        }
                    }
                    for (int k = 0; k < count; ++k) pooled[(first + k) * cells + cell] = totals[k];
                    ++cell;
                }
            }
        }
    }
};

class RoiPooling final : public RegionPooling {
    void load_param(const ParamDict& params) override { load_grid(params, 0, 1); }
    bool takes_maximum() const override { return true; }

    Bin bin(float low, float high, float index, float count, int extent) const override {
        const float first = round_away(low * scale_);
        const float size = std::max(round_away(high * scale_) - first + 1, 1.0F) / count;
        return whole_pixels(first + std::floor(index * size), first + std::ceil((index + 1) * size), extent);
    }
};

class PositionSensitivePooling final : public RegionPooling {
    int channels_ = 0;

    void load_param(const ParamDict& params) override {
        load_grid(params, 7, 0.0625F);
        channels_ = load_bounded(params, 3, "output_dim", 0, 1, INT_MAX);
    }
    bool channel_per_bin() const override { return true; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape bins{channels_, height_, width_};
        require(in[0].c() == bins.count(), "a result of {} needs {} channels, but the features are {}", bins,
                bins.count(), in[0]);
        RegionPooling::infer(in, out);
    }

    Bin bin(float low, float high, float index, float count, int extent) const override {
        const float first = round_away(low) * scale_;
        const float size = std::max(round_away(high + 1) * scale_ - first, 0.1F) / count;
        return whole_pixels(std::floor(first + index * size), std::ceil(first + (index + 1) * size), extent);
    }
};

// Each bin is the mean of a grid of bilinear samples.
class RoiAlign final : public RegionPooling {
    int samples_ = 0;  // along each axis of a bin; if not positive, one for each pixel
    bool aligned_ = false, clamps_bins_ = true;

    void load_param(const ParamDict& params) override {
        load_grid(params, 0, 1);
        samples_ = load_bounded(params, 3, "sampling_ratio", 0, INT_MIN, limits::roi_samples);
        aligned_ = params.flag(4);
        clamps_bins_ = load_bounded(params, 5, "version", 0, 0, 1) == 0;
    }

    Bin bin(float low, float high, float index, float count, int extent) const override {
        const auto edge = static_cast<float>(extent);
        const float shift = aligned_ ? 0.5F : 0, first = low * scale_ - shift, length = high * scale_ - shift - first;
        const float size = (aligned_ ? length : std::max(length, 1.0F)) / count;
        float start = first + index * size, covered = size;
        if (clamps_bins_) {
            start = std::clamp(start, 0.0F, edge);
            covered = std::clamp(first + (index + 1) * size, 0.0F, edge) - start;
            if (covered <= 0) return {};
        }
        const int samples = samples_ > 0 ? samples_ : truncated(std::ceil(covered));
        const float weight = 1 / static_cast<float>(std::max(samples, 1));
        Bin taps;
        taps.reserve(std::min(2 * std::max(samples, 0), extent));
        // Neighbouring samples often read the same pixels.
        const auto add = [&](int pixel, float share) {
            for (Tap& tap : std::span(taps).last(std::min<std::size_t>(2, taps.size()))) {
                if (tap.index != pixel) continue;
                tap.weight += share;
                return;
            }
            taps.push_back({pixel, share});
        };
        for (int k = 0; k < samples; ++k) {
            const float at = start + (static_cast<float>(k) + 0.5F) * size * weight;
            if (!clamps_bins_ && (at < -1 || at > edge)) continue;
            const float inside = std::clamp(at, 0.0F, edge - 1), t = inside - std::floor(inside);
            const int below = std::min(truncated(inside), extent - 1);
            add(below, (1 - t) * weight);
            if (below + 1 < extent) add(below + 1, t * weight);
        }
        return taps;
    }
};

}  // namespace

void add_region_layers(Registry& registry) {
    registry.add<RoiPooling>("ROIPooling");
    registry.add<PositionSensitivePooling>("PSROIPooling");
    registry.add<RoiAlign>("ROIAlign");
}

}  // namespace dunnock
