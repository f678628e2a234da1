#include <cfloat>
#include <cmath>
#include <numeric>

#include "layer/vision/vision.h"

// Layers that sum up a whole blob in a vector of fixed length.
namespace dunnock {
namespace {

// Spatial pyramid pooling: level p pools each channel into 2^p by 2^p bins, padded with zeros.
class Spp final : public UnaryOperator {
    // One axis of one level.
    struct Bins {
        int kernel, before, after;

        Bins(int extent, int count) : kernel(divide_up(extent, count)) {
            const int padding = (count - extent % count) % count;
            after = padding / 2;
            before = padding - after;
        }
    };

    bool mean_ = false;
    int levels_ = 1;

    void load_param(const ParamDict& params) override {
        mean_ = load_bounded(params, 0, "pooling_type", 0, 0, 1) == 1;
        levels_ = load_bounded(params, 1, "pyramid_height", 1, 1, 15);
    }

    Shape infer(const Shape& in) const override {
        require(in.rank() == 3, "it takes [C,H,W], not {}", in);
        return {in.c() * ((std::int64_t{1} << 2 * levels_) / 3)};
    }

    float pool(const Mat& in, int c, int bin_y, int bin_x, const Bins& rows, const Bins& columns) const {
        const auto start = [](const Bins& bins, std::int64_t bin) { return bin * bins.kernel - bins.before; };
        double sum = 0;
        float most = -FLT_MAX;
        for (std::int64_t y = start(rows, bin_y); y < start(rows, bin_y + 1); ++y) {
            for (std::int64_t x = start(columns, bin_x); x < start(columns, bin_x + 1); ++x) {
                const bool inside = y >= 0 && y < in.h && x >= 0 && x < in.w;
                const float value = inside ? elements(in)[c * in.cstep + y * in.w + x] : 0;
                sum += value;
                most = std::max(most, value);
            }
        }
        return mean_ ? static_cast<float>(sum / rows.kernel / columns.kernel) : most;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        float* level = out;
        for (int side = 1; side < 1 << levels_; side *= 2) {
            const Bins rows(in.h, side), columns(in.w, side);
            const int count = in.c * side * side;
#pragma omp parallel for num_threads(opt.num_threads)
            for (int i = 0; i < count; ++i)
                level[i] = pool(in, i / side / side, i / side % side, i % side, rows, columns);
            level += count;
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        constexpr AxisSet within_bin = 0b10100;
        std::vector<Value> levels;
        for (int side = 1; side < 1 << levels_; side *= 2) {
            const Bins rows(in[1], side), columns(in[2], side);
            const Value padded = b.pad(in, std::array{0, rows.before, columns.before},
                                       std::array{0, rows.after, columns.after}, b.full({1}, 0));
            const Value bins = b.reshape(padded, {in[0], side, rows.kernel, side, columns.kernel});
            const Value pooled = mean_ ? b.mean(bins, within_bin) : b.reduce(bins, graph::ReduceKind::max, within_bin);
            levels.push_back(b.reshape(pooled, {pooled.shape().count()}));
        }
        return b.concat(levels, 0);
    }
};

// The flat indices of the largest elements, largest first, optionally after a row of their values.
class ArgMax final : public HostOperator {
    bool with_values_ = false;
    int count_ = 1;

    Shape result() const { return {with_values_ ? 2 : 1, count_}; }

    void load_param(const ParamDict& params) override {
        with_values_ = params.flag(0);
        count_ = load_bounded(params, 1, "topk", 1, 1, INT_MAX);
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(count_ <= in[0].count(), "topk is {}, but {} has only {} elements", count_, in[0], in[0].count());
        out[0] = result();
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override {
        const std::span<const float> values = elements(in[0]);
        std::vector<int> order(values.size());
        std::iota(order.begin(), order.end(), 0);
        const auto rank_of = [&](int i) { return std::pair{std::isnan(values[i]) ? -INFINITY : values[i], i}; };
        std::partial_sort(order.begin(), order.begin() + count_, order.end(),
                          [&](int a, int b) { return rank_of(a) > rank_of(b); });
        out[0] = allocate(result());
        for (int k = 0; k < count_; ++k) {
            if (with_values_) out[0].row(0)[k] = values[order[k]];
            out[0].row(out[0].h - 1)[k] = static_cast<float>(order[k]);
        }
    }
};

}  // namespace

void add_global_layers(Registry& registry) {
    registry.add<Spp>("SPP");
    registry.add<ArgMax>("ArgMax");
}

}  // namespace dunnock
