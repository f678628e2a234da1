#include <bit>
#include <cmath>
#include <numbers>

#include "layer/vision/detection.h"
#include "layer/vision/vision.h"

namespace dunnock {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// From 0.93 to 1 times e^x, for x from -80 to 0, and otherwise 0. A float's bits are nearly linear in its logarithm.
inline float rough_exp(float x) {
    const float bits = x * (std::numbers::log2e_v<float> * 0x1p23F) + 126.91F * 0x1p23F;
    const std::int32_t wanted = -static_cast<std::int32_t>(x > -80);  // a mask, as gcc makes a branch of a select
    return std::bit_cast<float>(
        static_cast<std::int32_t>(std::bit_cast<float>(std::bit_cast<std::int32_t>(bits) & wanted)));
}

// The head of YOLOv2 and YOLOv3. Each input is a grid with, for each of its anchors, the channels below.
class Yolo : public HostOperator {
protected:
    enum Channel { centre_x, centre_y, log_width, log_height, objectness, first_class };

    // The channels of one anchor at one cell.
    struct Prediction {
        const float* first;
        std::size_t step;

        float operator[](int channel) const { return first[channel * step]; }
    };

    int classes_ = 0, anchors_per_input_ = 0;
    float confidence_ = 0, least_objectness_ = 0;
    std::vector<float> anchor_sizes_;  // width, height, width...

    void load_param(const ParamDict& params) override {
        classes_ = load_bounded(params, 0, "num_class", 20, 1, INT_MAX - first_class);
        anchors_per_input_ = load_bounded(params, 1, "num_box", 5, 1, INT_MAX);
        confidence_ = params.get(2, 0.01F);
        overlap_ = load_overlap_threshold(params, 3, 0.45F);
        anchor_sizes_ = params.floats(4);
        // No score is above the sigmoid of its objectness. The margin allows for rounding.
        const double sure = std::min(confidence_ * 0.999, 0.999);
        least_objectness_ = sure > 0 ? static_cast<float>(std::log(sure / (1 - sure))) : -INFINITY;
    }

    void require_anchor(std::int64_t anchor) const {
        require(anchor >= 0 && anchor < std::ssize(anchor_sizes_) / 2,
                "it uses anchor {}, but biases (id 4) has only {} pairs", anchor, anchor_sizes_.size() / 2);
    }

    // An anchor's width and height, as shares of the image's.
    virtual std::array<float, 2> anchor_size(const Mat& grid, std::size_t input, std::size_t anchor) const = 0;
    // For each of `count` neighbouring cells, a quick estimate: its score is at most its objectness over that.
    virtual void find_doubts(const Prediction& /*cells*/, int /*count*/, const float* /*best*/,
                             float* /*doubts*/) const {}
    // `best` is the largest class logit. Once it is sure to be below the threshold, any value below that will do.
    virtual float score(const Prediction& cell, float best, float doubt) const = 0;

    // Cells whose classes are scanned together, along the rows of the planar input.
    static constexpr int run = 32;

private:
    float overlap_ = 0;

    Arity arity() const override { return {1, Arity::any, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> /*out*/) const override {
        for (const Shape& grid : in) {
            require(grid.rank() == 3 && grid.c() / anchors_per_input_ == first_class + classes_,
                    "{} anchors of {} classes need an input of [{},H,W], not {}", anchors_per_input_, classes_,
                    std::int64_t{anchors_per_input_} * (first_class + classes_), grid);
        }
    }

    void scan_classes(const Prediction& cells, int count, float* best, int* labels) const {
        std::fill_n(best, count, -INFINITY);
        std::fill_n(labels, count, 1);
        for (int label = 1; label <= classes_; ++label) {
            const float* logits = cells.first + (first_class + label - 1) * cells.step;
#pragma omp simd
            for (int i = 0; i < count; ++i) {
                const float logit = logits[i], before = best[i];
                const int wins = -static_cast<int>(logit > before);  // a mask, as gcc makes a branch of two selects
                labels[i] ^= (labels[i] ^ label) & wins;
                best[i] = std::max(before, logit);
            }
        }
    }

    void gather(const Mat& grid, std::size_t input, int anchor, std::vector<Candidate>& candidates,
                std::vector<Rectangle>& boxes) const {
        const float* planes = &grid[grid.cstep * anchor * (first_class + classes_)];
        const std::array size = anchor_size(grid, input, anchor);
        const auto promising = [&](float logit) { return logit >= least_objectness_; };
        std::array<float, run> best{}, doubts{};
        std::array<int, run> labels{};
        for (std::size_t start = 0; start < grid.cstep; start += run) {
            const int count = static_cast<int>(std::min<std::size_t>(run, grid.cstep - start));
            const float* objects = planes + objectness * grid.cstep + start;
            if (std::none_of(objects, objects + count, promising)) continue;
            scan_classes({planes + start, grid.cstep}, count, best.data(), labels.data());
            find_doubts({planes + start, grid.cstep}, count, best.data(), doubts.data());
            for (int i = 0; i < count; ++i) {
                if (!promising(objects[i])) continue;
                const Prediction cell{planes + start + i, grid.cstep};
                const float confidence = score(cell, best[i], doubts[i]);
                if (!(confidence >= confidence_)) continue;
                const int y = (static_cast<int>(start) + i) / grid.w, x = static_cast<int>(start) + i - y * grid.w;
                candidates.push_back({confidence, static_cast<int>(boxes.size()), labels[i]});
                boxes.push_back(
                    Rectangle::around((static_cast<float>(x) + sigmoid(cell[centre_x])) / static_cast<float>(grid.w),
                                      (static_cast<float>(y) + sigmoid(cell[centre_y])) / static_cast<float>(grid.h),
                                      size[0] * std::exp(cell[log_width]), size[1] * std::exp(cell[log_height])));
            }
        }
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override {
        std::vector<Candidate> candidates;
        std::vector<Rectangle> boxes;
        for (std::size_t input = 0; input < in.size(); ++input) {
            for (int anchor = 0; anchor < anchors_per_input_; ++anchor)
                gather(in[input], input, anchor, candidates, boxes);
        }
        keep_best(candidates);
        suppress(candidates, boxes, overlap_);
        out[0] = detection_rows(candidates, boxes);
    }
};

// Anchors are in cells, and classes go through a softmax.
class YoloV2 final : public Yolo {
    void load_param(const ParamDict& params) override {
        Yolo::load_param(params);
        require_anchor(anchors_per_input_ - 1);
    }

    std::array<float, 2> anchor_size(const Mat& grid, std::size_t /*input*/, std::size_t anchor) const override {
        return {anchor_sizes_[2 * anchor] / static_cast<float>(grid.w),
                anchor_sizes_[2 * anchor + 1] / static_cast<float>(grid.h)};
    }

    void find_doubts(const Prediction& cells, int count, const float* best, float* doubts) const override {
        std::fill_n(doubts, count, 0.0F);
        for (int k = 0; k < classes_; ++k) {
            const float* logits = cells.first + (first_class + k) * cells.step;
#pragma omp simd
            for (int i = 0; i < count; ++i) doubts[i] += rough_exp(logits[i] - best[i]);
        }
    }

    float score(const Prediction& cell, float best, float doubt) const override {
        const float least_object = 0.999F * doubt * confidence_;
        const float object = least_object > 1 ? 0 : sigmoid(cell[objectness]);
        if (object < least_object) return 0;
        float sum = 0;
        for (int k = 0; k < classes_; ++k) sum += std::exp(cell[first_class + k] - best);
        return object / sum;
    }
};

// Anchors are in pixels, and a mask says which of them each input uses.
class YoloV3 final : public Yolo {
    std::vector<int> mask_;
    std::vector<float> strides_;

    void load_param(const ParamDict& params) override {
        Yolo::load_param(params);
        // ncnn's tools write the mask's floats as the integers with the same bits.
        for (const float item : params.floats(5)) {
            mask_.push_back(truncated(item < 0x1p23F ? item : std::bit_cast<float>(truncated(item))));
        }
        strides_ = params.floats(6);
        const std::int64_t used = std::int64_t{input_count} * anchors_per_input_;
        require(std::ssize(mask_) >= used && std::ssize(strides_) >= input_count,
                "{} inputs need {} items of mask (id 5) and {} of anchors_scale (id 6), but it has {} and {}",
                input_count, used, input_count, mask_.size(), strides_.size());
        for (std::int64_t i = 0; i < used; ++i) require_anchor(mask_[i]);
    }

    std::array<float, 2> anchor_size(const Mat& grid, std::size_t input, std::size_t anchor) const override {
        const std::size_t pair = mask_[input * anchors_per_input_ + anchor];
        const auto pixels = [&](int cells) { return std::trunc(strides_[input] * static_cast<float>(cells)); };
        return {anchor_sizes_[2 * pair] / pixels(grid.w), anchor_sizes_[2 * pair + 1] / pixels(grid.h)};
    }

    // This is not the product of the two sigmoids, but published thresholds were chosen with it.
    float score(const Prediction& cell, float best, float /*doubt*/) const override {
        return 1 / (1 + std::exp(-cell[objectness]) * (1 + std::exp(-best)));
    }
};

}  // namespace

void add_yolo_layers(Registry& registry) {
    registry.add<YoloV2>("YoloDetectionOutput");
    registry.add<YoloV3>("Yolov3DetectionOutput");
}

}  // namespace dunnock
