#include <cmath>

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

using graph::SampleBorder;
using graph::SampleKind;

// The inputs that one coordinate reads, less those outside the image.
struct Taps {
    int count = 0;
    std::array<int, 4> positions{};
    std::array<float, 4> weights{};

    void add(float position, float weight, float length) {
        if (!(position >= 0 && position < length)) return;
        positions[count] = static_cast<int>(position);
        weights[count++] = weight;
    }
};

// Without a call to the library, which the baseline instruction set would make.
float floored(float x) {
    if (!(std::abs(x) < 0x1p23F)) return x;
    const auto whole = static_cast<float>(static_cast<int>(x));
    return whole > x ? whole - 1 : whole;
}

Taps taps_at(const graph::Sample& sample, float p, int extent) {
    Taps taps;
    const auto length = static_cast<float>(extent);
    if (!std::isfinite(p)) return taps;
    if (sample.kind == SampleKind::cubic) {
        const std::array<float, 4> weights = graph::cubic_weights(p - floored(p));
        for (int i = 0; i < 4; ++i)
            taps.add(inside_border(sample.border, floored(p) + static_cast<float>(i - 1), length), weights[i], length);
        return taps;
    }
    p = inside_border(sample.border, p, length);
    if (sample.kind == SampleKind::nearest) {
        taps.add(floored(p + 0.5F), 1, length);
    } else {
        const float low = floored(p);
        taps.add(low, 1 - (p - low), length);
        taps.add(low + 1, p - low, length);
    }
    return taps;
}

class SampleStep final : public Step {
public:
    SampleStep(const Target& target, const Node& node, const graph::Sample& sample)
        : Step(target, node, "sample"), sample_(sample) {
        shares = target.shares_for(static_cast<double>(count_of(node.outputs[0], 4)) *
                                   (60 + node.outputs[0][4].extent / 4.0));
    }

    void run(const Frame& frame, int share) const override {
        const View &image = node_.inputs[0], &positions = node_.inputs[1], &out = node_.outputs[0];
        const Index width = out[3].extent, coordinate = positions[4].stride;
        for_each_piece(part_of(count_of(out, 4), share, shares), width, width, [&](Range run) {
            const float* pixels = frame.at(image, run.begin / (count_of(out, 4) / out[0].extent) * image[0].stride);
            const float* position = frame.at(positions, offset_of(positions, 4, run.begin));
            float* result = frame.at(out, offset_of(out, 4, run.begin));
            for (Index i = 0; i < run.size(); ++i) {
                const float* at = position + i * positions[3].stride;
                const Taps deep = positions[4].extent == 3 ? taps_at(sample_, at[2 * coordinate], image[1].extent)
                                                           : Taps{1, {0}, {1}};
                blend(pixels, deep, taps_at(sample_, at[coordinate], image[2].extent),
                      taps_at(sample_, at[0], image[3].extent), result + i * out[3].stride);
            }
        });
    }

private:
    void blend(const float* pixels, const Taps& deep, const Taps& high, const Taps& wide, float* result) const {
        const View& image = node_.inputs[0];
        std::array<const float*, 16> rows;
        std::array<float, 16> weights;
        int count = 0;
        for (int z = 0; z < deep.count; ++z) {
            for (int y = 0; y < high.count; ++y, ++count) {
                rows[count] =
                    pixels + Index{deep.positions[z]} * image[1].stride + Index{high.positions[y]} * image[2].stride;
                weights[count] = deep.weights[z] * high.weights[y];
            }
        }
        kernels_.blend({rows.data(), weights.data(), count, wide.positions.data(), wide.weights.data(), wide.count,
                        image[3].stride, 1, image[4].extent, result, 0});
    }

    graph::Sample sample_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Sample& sample, Steps& steps) {
    steps.push_back(std::make_unique<SampleStep>(target, node, sample));
}

}  // namespace dunnock::cpu
