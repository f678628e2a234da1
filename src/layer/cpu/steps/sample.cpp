#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

class SampleStep final : public Step {
public:
    SampleStep(const Target& target, const Node& node, const graph::Sample& sample)
        : Step(target, node, "sample"), sample_(sample), pixels_{node.inputs[1], node.outputs[0]} {
        for (View& view : pixels_) --view.rank;
        graph::coalesce(pixels_, 0);
        shares = target.shares_for(static_cast<double>(count_of(node.outputs[0], 4)) *
                                   (10 + node.outputs[0][4].extent / 4.0));
    }

    void run(const Frame& frame, int share) const override {
        const View &image = node_.inputs[0], &positions = node_.inputs[1], &out = node_.outputs[0];
        alignas(cache_line) int sources[SampleTaps::most_taps * SampleTaps::most_pixels];
        alignas(cache_line) float weights[SampleTaps::most_taps * SampleTaps::most_pixels];
        using enum graph::SampleBorder;
        const graph::SampleBorder border = sample_.border;
        const int axis_taps = sample_.kind == graph::SampleKind::nearest  ? 1
                              : sample_.kind == graph::SampleKind::linear ? 2
                                                                          : 4;
        SampleTaps taps{axis_taps,
                        border != zeros,
                        border != zeros && border != clamp,
                        border == reflect_at_edges ? 0.5F : 0,
                        positions[4].extent,
                        {},
                        {},
                        {},
                        0,
                        sources,
                        weights};
        for (int axis = 0; axis < taps.axes; ++axis) {
            taps.extents[axis] = image[3 - axis].extent;
            taps.strides[axis] = image[3 - axis].stride;
        }
        const Index pixels = count_of(out, 4);
        const View &from = pixels_[0], &to = pixels_[1];
        const Index period = to.rank > 1 ? to.last().extent : 1;
        for_each_piece(part_of(pixels, share, shares), period, period, [&](Range row) {
            for (Range run{row.begin, 0}; run.begin < row.end; run.begin = run.end) {
                run.end = std::min(row.end, run.begin + SampleTaps::most_pixels);
                taps.positions = {frame.at(from, offset_of(from, from.rank, run.begin)), from.last().stride,
                                  positions[4].stride};
                taps.pixels = static_cast<int>(run.size());
                const float* sample = frame.at(image, run.begin / (pixels / out[0].extent) * image[0].stride);
                kernels_.blend({.in = sample,
                                .pixel_pitch = 1,
                                .sources = sources,
                                .weights = weights,
                                .taps = kernels_.sample_taps(taps),
                                .output_step = 1,
                                .tap_step = SampleTaps::most_pixels,
                                .outputs = taps.pixels,
                                .channels = out[4].extent,
                                .out = frame.at(to, offset_of(to, to.rank, run.begin)),
                                .out_pitch = to.last().stride});
            }
        });
    }

private:
    graph::Sample sample_;
    std::array<View, 2> pixels_;  // of the positions and of the output, with the axes of a sample joined
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Sample& sample, Steps& steps) {
    steps.push_back(std::make_unique<SampleStep>(target, node, sample));
}

}  // namespace dunnock::cpu
