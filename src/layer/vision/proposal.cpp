#include <cmath>

#include "core/convert.h"
#include "layer/vision/detection.h"
#include "layer/vision/vision.h"

namespace dunnock {
namespace {

// Faster R-CNN's region proposals, from scores, offsets and the image's height, width and scale.
class Proposal final : public HostOperator {
    static constexpr int anchors = 9;

    float stride_ = 0, base_ = 0, overlap_ = 0, min_size_ = 0;
    std::size_t candidate_limit_ = 0, limit_ = 0;

    void load_param(const ParamDict& params) override {
        stride_ = static_cast<float>(params.get(0, 16));
        base_ = static_cast<float>(params.get(1, 16));
        candidate_limit_ = load_box_limit(params, 2, 6000);
        if (candidate_limit_ == 0) candidate_limit_ = SIZE_MAX;
        limit_ = load_box_limit(params, 3, 300);
        overlap_ = load_overlap_threshold(params, 4, 0.7F);
        min_size_ = static_cast<float>(params.get(5, 16));
    }

    Arity arity() const override { return {3, 3, 1, 2}; }

    void infer(std::span<const Shape> in, std::span<Shape> /*out*/) const override {
        require(in[0] == Shape{2 * std::int64_t{anchors}, in[0].h(), in[0].w()} &&
                    in[1] == in[0].with(0, 4 * std::int64_t{anchors}) && in[2].count() >= 3,
                "it takes [18,H,W], [36,H,W] and [3], not {}, {} and {}", in[0], in[1], in[2]);
    }

    // Three aspect ratios at three scales.
    std::array<float, 2> anchor_size(std::size_t anchor) const {
        const float ratio = std::array{0.5F, 1.0F, 2.0F}[anchor / 3],
                    scale = std::array{8.0F, 16.0F, 32.0F}[anchor % 3];
        const float width = round_away(base_ / std::sqrt(ratio));
        return {width * scale, round_away(width * ratio) * scale};
    }

    void gather(std::span<const Mat> in, std::size_t anchor, std::vector<Candidate>& candidates,
                std::vector<Rectangle>& boxes) const {
        const Mat &scores = in[0], &offsets = in[1];
        const std::span<const float> image = elements(in[2]);
        const auto inside = [](float edge, float extent) { return std::max(std::min(edge, extent - 1), 0.0F); };
        const std::array size = anchor_size(anchor);
        for (std::size_t cell = 0; cell < scores.cstep; ++cell) {
            const auto offset = [&](std::size_t k) { return offsets[(4 * anchor + k) * scores.cstep + cell]; };
            const std::size_t x = cell % scores.w, y = cell / scores.w;
            const auto moved = Rectangle::around(base_ / 2 + static_cast<float>(x) * stride_ + size[0] * offset(0),
                                                 base_ / 2 + static_cast<float>(y) * stride_ + size[1] * offset(1),
                                                 size[0] * std::exp(offset(2)), size[1] * std::exp(offset(3)));
            const Rectangle box{inside(moved.left, image[1]), inside(moved.top, image[0]),
                                inside(moved.right, image[1]), inside(moved.bottom, image[0])};
            const float score = scores[(anchors + anchor) * scores.cstep + cell], least = min_size_ * image[2];
            if (box.width() + 1 >= least && box.height() + 1 >= least && !std::isnan(score)) {
                candidates.push_back({score, static_cast<int>(boxes.size()), 0});
                boxes.push_back(box);
            }
        }
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override {
        std::vector<Candidate> candidates;
        std::vector<Rectangle> boxes;
        for (std::size_t anchor = 0; anchor < anchors; ++anchor) gather(in, anchor, candidates, boxes);
        keep_best(candidates, candidate_limit_);
        suppress(candidates, boxes, overlap_, limit_);
        const Mat rows = detection_rows(candidates, boxes);
        for (std::size_t k = 0; k < out.size(); ++k) {
            // The corners are the last four columns of a row, and the score is the one before them.
            const int first = k == 0 ? 2 : 1, columns = k == 0 ? 4 : 1;
            out[k] = rows.empty() ? Mat() : allocate({rows.h, 1, columns});
            for (int i = 0; i < rows.h; ++i) std::copy_n(rows.row(i) + first, columns, out[k].row(i));
        }
    }
};

}  // namespace

void add_proposal_layer(Registry& registry) { registry.add<Proposal>("Proposal"); }

}  // namespace dunnock
