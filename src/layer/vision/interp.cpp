#include <cmath>

#include "core/limits.h"
#include "layer/shape/expression.h"
#include "layer/vision/vision.h"

namespace dunnock {
namespace {

using graph::ResizeAxis;

// Resizes the rows and columns of [C,H,W], or the rows of [H,W]. Each element of [W] fills a channel.
class Interp final : public Operator {
    enum class Kind { none, nearest, linear, cubic };

    // What the parameters say of one axis.
    struct Target {
        float scale = 1;
        int size = 0;
    };

    Kind kind_ = Kind::none;
    Target height_, width_;
    bool like_second_input_ = false, align_corners_ = false;
    ShapeExpression expression_;

    void load_param(const ParamDict& params) override {
        kind_ = load_choice(params, 0, "resize_type", Kind::none, Kind::cubic);
        height_ = {params.get(1, 1.0F), params.get(3, 0)};
        width_ = {params.get(2, 1.0F), params.get(4, 0)};
        align_corners_ = params.flag(6);
        expression_ = {params.get(9, std::string()), input_count};
        like_second_input_ = params.flag(5) && expression_.empty();
        require(expression_.length() <= 2, "size_expr has {} items, but is w or w,h", expression_.length());
    }

    Arity arity() const override { return {like_second_input_ ? 2 : 1, Arity::any, 1, 1}; }
    bool accepts(int input, DataType type) const override { return input > 0 || type == DataType::float32; }

    std::pair<int, int> target_size(std::span<const Shape> in) const {
        const int h = in[0].h(), w = in[0].rank() == 1 ? 1 : in[0].w();
        if (!expression_.empty()) {
            const std::vector<int> size = expression_.evaluate(in);
            return {size.size() == 2 ? size[1] : h, size[0]};
        }
        if (like_second_input_) return {in[1].h(), in[1].w()};
        if (height_.size != 0 && width_.size != 0) return {height_.size, width_.size};
        return {truncated(static_cast<float>(h) * height_.scale), truncated(static_cast<float>(w) * width_.scale)};
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(in[0].rank() <= 3, "it takes [C,H,W], [H,W] or [W], not {}", in[0]);
        auto [h, w] = target_size(in);
        if (in[0].rank() == 2) h = in[0].h();
        require(std::min(h, w) > 0 && std::max(h, w) <= limits::resized_extent,
                "it would resize {} to {} by {}, but a side must be from 1 to {}", in[0], h, w, limits::resized_extent);
        out[0] = in[0].rank() == 2 ? Shape{h, w} : Shape{in[0][0], h, w};
        require(kind_ != Kind::none || in[0].rank() == 1 || out[0] == in[0],
                "resize_type (id 0) is 0, but must be 1 (nearest), 2 (bilinear) or 3 (bicubic)");
    }

    // Only nearest goes by the scale, and it does so even when a second input gives the size.
    ResizeAxis nearest_taps(int from, int to, const Target& target) const {
        const bool by_size = target.size != 0 || !expression_.empty();
        const float step = by_size ? static_cast<float>(from) / static_cast<float>(to) : 1 / target.scale;
        ResizeAxis axis{1, std::vector<int>(to), std::vector<float>(to, 1)};
        for (int o = 0; o < to; ++o) axis.sources[o] = std::clamp(truncated(static_cast<float>(o) * step), 0, from - 1);
        return axis;
    }

    ResizeAxis taps(int from, int to, const Target& target) const {
        if (kind_ == Kind::nearest) return nearest_taps(from, to, target);
        ResizeAxis axis{kind_ == Kind::linear ? 2 : 4, {}, {}};
        const double step = align_corners_ ? (from - 1.0) / std::max(to - 1, 1) : static_cast<double>(from) / to;
        for (int o = 0; o < to; ++o) {
            auto position = static_cast<float>(align_corners_ ? o * step : (o + 0.5) * step - 0.5);
            if (kind_ == Kind::linear) position = std::clamp(position, 0.0F, static_cast<float>(from - 1));
            const float t = position - std::floor(position);
            const std::array weights =
                kind_ == Kind::linear ? std::array{1 - t, t, 0.0F, 0.0F} : graph::cubic_weights(t);
            const std::int64_t first = static_cast<std::int64_t>(std::floor(position)) + 1 - axis.taps / 2;
            for (int tap = 0; tap < axis.taps; ++tap) {
                axis.sources.push_back(static_cast<int>(std::clamp<std::int64_t>(first + tap, 0, from - 1)));
                axis.weights.push_back(weights[tap]);
            }
        }
        return axis;
    }

    // The rows of a rank-2 blob are seen as channels of one row each.
    graph::Resize all_taps(const Shape& in, const Shape& out) const {
        return {in.rank() == 2 ? ResizeAxis{1, {0}, {1}} : taps(in.h(), out.h(), height_),
                taps(in.w(), out.w(), width_)};
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Shape from = Shape::of(in[0]), to = Shape::of(out[0]);
        if (from.rank() == 1 || from == to) {
            out[0] = stretched(from == to ? in[0] : reshaped(in[0], {from[0], 1, 1}), to, opt);
            return;
        }
        const graph::Resize resize = all_taps(from, to);
        const ResizeAxis &rows = resize.rows, &columns = resize.columns;
        const int in_height = from.rank() == 2 ? 1 : from.h(), out_height = rows.outputs();
#pragma omp parallel for num_threads(opt.num_threads)
        for (int line = 0; line < to[0] * out_height; ++line) {
            const int channel = line / out_height, y = line % out_height;
            for (int x = 0; x < to.w(); ++x) {
                float sum = 0;
                for (int i = y * rows.taps; i < (y + 1) * rows.taps; ++i) {
                    const float* row = in[0].row(channel * in_height + rows.sources[i]);
                    for (int j = x * columns.taps; j < (x + 1) * columns.taps; ++j) {
                        sum += rows.weights[i] * columns.weights[j] * row[columns.sources[j]];
                    }
                }
                out[0].row(line)[x] = sum;
            }
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const Shape from = in[0].shape(), &to = shapes[0];
        if (from == to) {
            out[0] = in[0];
        } else if (from.rank() == 1) {
            out[0] = in[0].insert_axis(1, to.h()).insert_axis(2, to.w());
        } else if (from.rank() == 2) {
            out[0] = b.resize(in[0].insert_axis(1), all_taps(from, to)).pick(1, 0);
        } else {
            out[0] = b.resize(in[0], all_taps(from, to));
        }
    }
};

}  // namespace

void add_interp_layer(Registry& registry) { registry.add<Interp>("Interp"); }

}  // namespace dunnock
