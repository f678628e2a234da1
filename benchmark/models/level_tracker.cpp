#include "models/level_tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "layer/pointwise/pointwise.h"

namespace dunnock::bench {
namespace {

constexpr int sample_count = 1024;
constexpr int max_pooling = 0;

// Kept within what float16 weights can undo.
float level_of(const Mat& samples) {
    const auto values = elements(samples);
    const float rms = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F) / sample_count);
    return std::isfinite(rms) ? std::clamp(rms, 1e-2F, 1e3F) : 1;
}

// Takes from each input in turn, and one place further on, since moved values no longer line up with their source.
Mat mixed(const std::vector<Mat>& in) {
    Mat out = allocate({sample_count});
    for (std::size_t i = 0; i < sample_count; ++i) out[i] = in[i % in.size()][(i + 1) % sample_count];
    return out;
}

Mat combined(Op op, const Mat& x, const Mat& y) {
    Mat out = allocate({sample_count});
    combine(op, x, y, out, {.num_threads = 1});
    return out;
}

}  // namespace

LevelTracker::LevelTracker(const std::vector<Values>& sources) {
    for (const Values& values : sources) samples_.push_back(values.draw(sample_count, random_));
    add_activation_layers(pointwise_);
    add_arithmetic_layers(pointwise_);
}

Levels LevelTracker::visit(const LayerLine& layer) {
    if (layer.inputs.empty()) return {};
    std::vector<Mat> in;
    for (const int blob : layer.inputs) in.push_back(samples_[blob]);
    const Mat out = result_of(layer, in);
    for (const int blob : layer.outputs) samples_[blob] = out;
    return {level_of(in[0]), level_of(out)};
}

Mat LevelTracker::result_of(const LayerLine& layer, const std::vector<Mat>& in) {
    if (restores_level(layer)) {
        const Mat sums = Values::noise(1).draw(sample_count, random_);
        return layer.type == "Gemm" ? sums : activated(sums, layer.params);
    }
    if (layer.type == "Split") return in[0];
    if (layer.type == "Concat") return mixed(in);
    if (layer.type == "Reduction") return Values::exactly(level_of(in[0])).draw(sample_count, random_);
    if (layer.type.starts_with("Pooling") && layer.params.get(0, max_pooling) == max_pooling) {
        return combined(Op::max, in[0], mixed(in));
    }
    if (layer.type == "PReLU") return apply("ReLU", {}, in);
    return apply(layer.type, layer.params, in);
}

// A fused activation is a layer of its own whose parameters are listed in id 10.
Mat LevelTracker::activated(const Mat& samples, const ParamDict& params) const {
    constexpr const char* types[] = {"", "ReLU", "ReLU", "Clip", "Sigmoid", "Mish", "HardSwish"};
    const int type = params.get(9, 0);
    if (type <= 0 || type >= std::ssize(types)) return samples;
    const std::vector<float> values = params.floats(10);
    ParamDict own;
    for (int id = 0; type > 1 && id < std::min<std::ptrdiff_t>(2, std::ssize(values)); ++id) own.set(id, values[id]);
    return apply(types[type], own, {samples});
}

Mat LevelTracker::apply(const std::string& type, const ParamDict& params, const std::vector<Mat>& in) const {
    const auto op = pointwise_.create(type);
    if (!op || type == "GLU") return mixed({in[0]});
    op->input_count = static_cast<int>(in.size());
    op->load_param(params);
    Mat out;
    forward_checked(*op, in, {&out, 1}, {.num_threads = 1});
    return out;
}

}  // namespace dunnock::bench
