#include <cmath>

#include "layer/vision/detection.h"
#include "layer/vision/vision.h"

// The single-shot detector's two layers, in Caffe's and in MXNet's form.
namespace dunnock {
namespace {

using Variances = std::array<float, 4>;

Variances load_variances(const ParamDict& params, int id) {
    return {params.get(id, 0.1F), params.get(id + 1, 0.1F), params.get(id + 2, 0.2F), params.get(id + 3, 0.2F)};
}

// The same default boxes around each cell of a feature map. Only the shapes of its inputs matter.
class PriorBox final : public Operator {
    struct Size {
        float width, height;
    };

    // Where the cells' centres lie along one axis, and what coordinates are divided by.
    struct Spacing {
        float first, step, extent;
    };

    std::vector<float> min_sizes_, max_sizes_, ratios_;
    Variances variances_{};
    bool flip_ = true, clip_ = false, whole_steps_ = false, pixel_centres_ = false, mxnet_ = false;
    int image_width_ = 0, image_height_ = 0;
    float step_x_ = unset, step_y_ = unset, offset_ = 0;

    void load_param(const ParamDict& params) override {
        min_sizes_ = params.floats(0);
        max_sizes_ = params.floats(1);
        ratios_ = params.floats(2);
        variances_ = load_variances(params, 3);
        flip_ = params.flag(7, true);
        clip_ = params.flag(8);
        image_width_ = params.get(9, 0);
        image_height_ = params.get(10, 0);
        step_x_ = params.get(11, float{unset});
        step_y_ = params.get(12, float{unset});
        offset_ = params.get(13, 0.0F);
        whole_steps_ = params.flag(14);
        pixel_centres_ = params.flag(15);
        mxnet_ = input_count == 1 && image_width_ == unset && image_height_ == unset && max_sizes_.empty();
        require(!min_sizes_.empty(), "it has no min_sizes (id 0)");
        require(max_sizes_.empty() || max_sizes_.size() >= min_sizes_.size(), "it has {} min_sizes but {} max_sizes",
                min_sizes_.size(), max_sizes_.size());
        require(mxnet_ || input_count > 1 || (image_width_ > 0 && image_height_ > 0),
                "it needs the image's size, from ids 9 and 10 or from a second input");
    }

    Arity arity() const override { return {1, Arity::any, 1, 1}; }
    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const std::int64_t sizes = std::ssize(min_sizes_), ratios = std::ssize(ratios_);
        const std::int64_t per_cell = mxnet_ ? sizes + std::max<std::int64_t>(ratios - 1, 0)
                                             : sizes * ((max_sizes_.empty() ? 1 : 2) + ratios * (flip_ ? 2 : 1));
        const Shape flat{Shape{in[0].h(), in[0].w(), per_cell, 4}.count()};
        out[0] = mxnet_ ? flat : flat.inserting(0, 2);
    }

    std::vector<Size> caffe_sizes() const {
        std::vector<Size> sizes;
        for (std::size_t k = 0; k < min_sizes_.size(); ++k) {
            const float side = min_sizes_[k];
            sizes.push_back({side, side});
            if (!max_sizes_.empty())
                sizes.push_back({std::sqrt(side * max_sizes_[k]), std::sqrt(side * max_sizes_[k])});
            for (const float ratio : ratios_) {
                const Size size{side * std::sqrt(ratio), side / std::sqrt(ratio)};
                sizes.push_back(size);
                if (flip_) sizes.push_back({size.height, size.width});
            }
        }
        return sizes;
    }

    std::vector<Size> mxnet_sizes(const Shape& map) const {
        const float aspect = static_cast<float>(map.h()) / static_cast<float>(map.w());
        std::vector<Size> sizes;
        sizes.reserve(min_sizes_.size() + ratios_.size());
        for (const float side : min_sizes_) sizes.push_back({side * aspect, side});
        for (std::size_t k = 1; k < ratios_.size(); ++k) {
            sizes.push_back({min_sizes_[0] * aspect * std::sqrt(ratios_[k]), min_sizes_[0] / std::sqrt(ratios_[k])});
        }
        return sizes;
    }

    Spacing spacing(int cells, int pixels, float step) const {
        const float extent = mxnet_ ? 1 : static_cast<float>(pixels);
        if (step == unset) {
            step = extent / static_cast<float>(cells);
            if (whole_steps_ && !mxnet_) step = std::ceil(step);
        }
        return {offset_ * (pixel_centres_ && !mxnet_ ? step - 1 : step), step, extent};
    }

    void fill(const Shape& map, const Shape& image, Mat& out) const {
        const Spacing across = spacing(map.w(), image_width_ > 0 ? image_width_ : image.w(), step_x_);
        const Spacing down = spacing(map.h(), image_height_ > 0 ? image_height_ : image.h(), step_y_);
        const std::vector<Size> sizes = mxnet_ ? mxnet_sizes(map) : caffe_sizes();
        float* next = out;
        for (int y = 0; y < map.h(); ++y) {
            for (int x = 0; x < map.w(); ++x) {
                for (const Size& size : sizes) {
                    const auto box =
                        Rectangle::around(across.first + static_cast<float>(x) * across.step,
                                          down.first + static_cast<float>(y) * down.step, size.width, size.height);
                    for (const float edge : {box.left / across.extent, box.top / down.extent, box.right / across.extent,
                                             box.bottom / down.extent}) {
                        *next++ = clip_ ? std::clamp(edge, 0.0F, 1.0F) : edge;
                    }
                }
            }
        }
        for (int i = 0; !mxnet_ && i < out.w; ++i) next[i] = variances_[i % 4];
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override {
        fill(Shape::of(in[0]), Shape::of(in[in.size() > 1 ? 1 : 0]), out[0]);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        Shape sample = shapes[0];
        sample.batch = 1;
        Mat boxes = allocate(sample);
        fill(in[0].shape(), in[in.size() > 1 ? 1 : 0].shape(), boxes);
        out[0] = b.constant(boxes);
    }
};

bool has_ties(const std::vector<Candidate>& sorted) {
    const auto tied = [](const Candidate& a, const Candidate& b) { return a.score == b.score; };
    return std::adjacent_find(sorted.begin(), sorted.end(), tied) != sorted.end();
}

// Judged from a sample. There are more candidates than `count`, which is positive.
float score_reached_by_about(std::size_t count, const std::vector<Candidate>& candidates) {
    const std::size_t step = divide_up<std::size_t>(count, 32);
    std::vector<Candidate> sample;
    for (std::size_t i = 0; i < candidates.size(); i += step) sample.push_back(candidates[i]);
    keep_best(sample, count / step);
    return sample.back().score;
}

// From offsets, class probabilities and prior boxes, the best boxes of each class but the background.
class DetectionOutput final : public HostOperator {
    int classes_ = 0;
    float overlap_ = 0, confidence_ = 0;
    std::size_t class_limit_ = 0, limit_ = 0;
    Variances variances_{};

    bool mxnet() const { return classes_ == unset; }

    void load_param(const ParamDict& params) override {
        classes_ = params.get(0, 0);
        require(classes_ > 0 || mxnet(), "num_class (id 0) is {}, but must be positive, or -233 for MXNet's form",
                classes_);
        overlap_ = load_overlap_threshold(params, 1, 0.05F);
        class_limit_ = load_box_limit(params, 2, 300);
        limit_ = load_box_limit(params, 3, 100);
        confidence_ = params.get(4, 0.5F);
        variances_ = load_variances(params, 5);
    }

    Arity arity() const override { return {3, 3, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> /*out*/) const override {
        const Shape &offsets = in[0], &scores = in[1], &priors = in[2];
        require(mxnet() ? priors.w() == 4 : priors.w() % 4 == 0 && priors.h() == 2, "its priors must be {}, not {}",
                mxnet() ? "[N,4]" : "[2,4N]", priors);
        const std::int64_t count = mxnet() ? priors.h() : priors.w() / 4, classes = mxnet() ? scores.h() : classes_;
        require(offsets.count() == 4 * count && scores.count() == classes * count,
                "{} priors and {} classes need {} offsets and {} scores, not {} and {}", count, classes, 4 * count,
                classes * count, offsets, scores);
    }

    Rectangle decode(const Mat& offsets, const Mat& priors, std::size_t index) const {
        const float *edges = &priors[4 * index], *offset = &offsets[4 * index];
        const float* variance = mxnet() ? variances_.data() : edges + priors.w;
        const Rectangle prior{edges[0], edges[1], edges[2], edges[3]};
        return Rectangle::around(
            prior.x() + variance[0] * offset[0] * prior.width(), prior.y() + variance[1] * offset[1] * prior.height(),
            prior.width() * std::exp(variance[2] * offset[2]), prior.height() * std::exp(variance[3] * offset[3]));
    }

    // Of one prior's scores in Caffe's form. Most priors have none, and this finds that out in one vector pass.
    bool any_passes(const float* scores) const {
        int passes = 0;
#pragma omp simd reduction(| : passes)
        for (int label = 1; label < classes_; ++label) passes |= static_cast<int>(scores[label] > confidence_);
        return passes != 0;
    }

    // Of one class's scores in MXNet's form. Few pass and no branch could guess which, so there is none: runs of
    // scores are tested together, and then the scores of the runs that are left.
    void find_passing(const float* scores, int count, std::vector<int>& found) const {
        constexpr int run = 8;
        const float confidence = confidence_;
        found.resize(count + count / run + 1);
        int *starts = found.data() + count, runs = 0, passed = 0;
        for (int start = 0; start + run <= count; start += run) {
            int passes = 0;
            for (int i = 0; i < run; ++i) passes |= static_cast<int>(scores[start + i] > confidence);
            starts[runs] = start;
            runs += passes;
        }
        starts[runs++] = count / run * run;
        for (const int start : std::span(starts, runs)) {
            for (int i = start; i < std::min(count, start + run); ++i) {
                found[passed] = i;
                passed += static_cast<int>(scores[i] > confidence);
            }
        }
        found.resize(passed);
    }

    // Class by class, with the prior's number as the box.
    std::vector<Candidate> passing(const Mat& scores, int count) const {
        const int classes = mxnet() ? scores.h : classes_;
        const std::ptrdiff_t class_step = mxnet() ? count : 1, prior_step = mxnet() ? 1 : classes;
        std::vector<int> promising;
        for (int i = 0; i < count && !mxnet(); ++i) {
            if (any_passes(scores.row(0) + i * prior_step)) promising.push_back(i);
        }
        std::vector<Candidate> all;
        for (int label = 1; label < classes; ++label) {
            const float* of_class = scores.row(0) + label * class_step;
            if (mxnet()) find_passing(of_class, count, promising);
            std::size_t passed = all.size();
            all.resize(passed + promising.size());
            for (const int i : promising) {
                all[passed] = {of_class[i * prior_step], i, label};
                passed += static_cast<int>(of_class[i * prior_step] > confidence_);
            }
            all.resize(passed);
        }
        return all;
    }

    struct Survivors {
        std::vector<Candidate> candidates;
        std::vector<Rectangle> boxes;
        bool tied = false;  // whether the order of equal scores in a class may have mattered
    };

    // What suppression in each class leaves of the candidates from some score up.
    Survivors survivors(std::span<const Mat> in, const std::vector<Candidate>& all, float least_score) const {
        Survivors left;
        std::vector<Candidate> of_class;
        for (auto next = all.begin(); next != all.end();) {
            of_class.clear();
            for (const int label = next->label; next != all.end() && next->label == label; ++next) {
                if (next->score >= least_score) of_class.push_back(*next);
            }
            left.tied |= of_class.size() > class_limit_;
            keep_best(of_class, class_limit_);
            left.tied |= has_ties(of_class);
            for (Candidate& candidate : of_class) {
                left.boxes.push_back(decode(in[0], in[2], candidate.box));
                candidate.box = static_cast<int>(left.boxes.size()) - 1;
            }
            suppress(of_class, left.boxes, overlap_);
            left.candidates.insert(left.candidates.end(), of_class.begin(), of_class.end());
        }
        return left;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override {
        const std::vector<Candidate> all = passing(in[1], static_cast<int>(in[0].total() / 4));
        // No box is suppressed by a worse one, so the best few are tried alone. They settle the result if more than
        // enough survive and none are tied, since the order of ties depends on all the rest.
        if (all.size() / 16 > limit_) {
            Survivors best = survivors(in, all, score_reached_by_about(4 * (limit_ + 1), all));
            keep_best(best.candidates, limit_ + 1);
            if (best.candidates.size() > limit_ && !best.tied && !has_ties(best.candidates)) {
                best.candidates.pop_back();
                out[0] = detection_rows(best.candidates, best.boxes);
                return;
            }
        }
        Survivors left = survivors(in, all, -INFINITY);
        keep_best(left.candidates, limit_);
        out[0] = detection_rows(left.candidates, left.boxes);
    }
};

}  // namespace

void add_ssd_layers(Registry& registry) {
    registry.add<PriorBox>("PriorBox");
    registry.add<DetectionOutput>("DetectionOutput");
}

}  // namespace dunnock
