#include <cstring>
#include <numeric>

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

bool may_hold_nan(const Kernels& kernels, const float* values, int count) {
    float sum = 0;
    if (count <= panel_width) return std::isnan(std::accumulate(values, values + count, sum));
    kernels.reduce(graph::ReduceKind::sum, 1, {1, count, values, 0, 1, &sum, 0, 1}, nullptr, 0);
    return std::isnan(sum);
}

// A weight of zero does not cancel an infinity or a NaN, so the pixels that this spoilt are summed again without it.
void mend_outside_taps(const Kernels& kernels, const Blend& b, const std::int32_t* inside) {
    const auto next_outside = [&](Index p) -> Index {
        const void* found = std::memchr(inside + p, 0, (b.outputs - p) * sizeof(*inside));
        return found != nullptr ? static_cast<const std::int32_t*>(found) - inside : b.outputs;
    };
    const Index first = next_outside(0);
    // Narrow pixels are quicker to check all at once.
    if (b.channels <= 4 * panel_width && b.out_pitch == b.channels &&
        !may_hold_nan(kernels, b.out + first * b.channels, static_cast<int>(b.outputs - first) * b.channels))
        return;
    for (Index p = first; p < b.outputs; p = next_outside(p + 1)) {
        float* out = b.out + p * b.out_pitch;
        if (!may_hold_nan(kernels, out, b.channels)) continue;
        std::fill_n(out, b.channels, 0.0F);
        for (Index i = p; i < b.taps * b.tap_step; i += b.tap_step) {
            for (Index c = 0; c < b.channels && b.weights[i] != 0; ++c) out[c] += b.in[b.sources[i] + c] * b.weights[i];
        }
    }
}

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
        alignas(cache_line) std::int32_t inside[SampleTaps::most_pixels];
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
                        sample_.origin,
                        {sample_.spans[0], sample_.spans[1], sample_.spans[2]},
                        sample_.shift,
                        {},
                        0,
                        sources,
                        weights,
                        inside};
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
                const Blend blend{.in = sample,
                                  .pixel_pitch = 1,
                                  .sources = sources,
                                  .weights = weights,
                                  .taps = kernels_.sample_taps(taps),
                                  .output_step = 1,
                                  .tap_step = SampleTaps::most_pixels,
                                  .outputs = taps.pixels,
                                  .channels = out[4].extent,
                                  .out = frame.at(to, offset_of(to, to.rank, run.begin)),
                                  .out_pitch = to.last().stride,
                                  .is_sampled = true};
                kernels_.blend(blend);
                mend_outside_taps(kernels_, blend, inside);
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
