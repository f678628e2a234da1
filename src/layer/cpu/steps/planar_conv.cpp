#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/operand.h"
#include "layer/cpu/steps/walk.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

// The input and windows as the kernel takes them. Without a window, a dense plane is one long line.
struct Geometry {
    View in;
    graph::Window high, wide;

    Geometry(const Node& node, const View& input) : in(input) {
        const auto& windows = std::get<graph::Conv>(node.primitive).windows;
        high = windows[1], wide = windows[2];
        const auto is_plain = [&](const graph::Window& w, int axis) {
            return w.kernel == 1 && w.stride == 1 && w.pad == 0 && w.outputs == in[axis].extent;
        };
        if (!is_plain(high, 2) || !is_plain(wide, 3) || in[2].stride != in[3].extent) return;
        wide.outputs = in[3].extent *= in[2].extent;
        high.outputs = in[2].extent = 1;
    }
};

class PlanarConvStep final : public Step {
public:
    PlanarConvStep(const Target& target, const Node& node, const graph::Conv& conv)
        : Step(target, node, "conv planar"),
          filter_(*conv.filter),
          weights_(target.weights.floats(conv.filter)),
          geometry_(node, node.inputs[0]),
          pixels_(count_of(node.outputs[0], 4)),
          finisher_(kernels_, node, 1, filter_.shape().outputs > 1) {
        const int outputs = filter_.shape().outputs;
        const double cycles = static_cast<double>(pixels_) / panel_width *
                              (filter_.steps() * std::max(outputs, 3) / 2.0 + 4.0 * round_up(outputs, 8));
        shares = target.shares_for(cycles);
        rows = conv_rows(node, cycles, 1);
        reserve<float>(finisher_.needs_temporary() ? box_floats : 0);
    }

    void run(const Frame& frame, int share) const override {
        run_pixels(frame, share, part_of(pixels_, share, shares));
    }

    void run_rows(const Frame& frame, int share, Range band) const override {
        run_pixels(frame, share, band.times(node_.outputs[0][3].extent));
    }

private:
    static constexpr int box_floats = 6144;  // a chain follows each box while it is in the cache

    void run_pixels(const Frame& frame, int share, Range pixels) const {
        const Index width = geometry_.wide.outputs, plane = width * geometry_.high.outputs, period = finisher_.period();
        const Index most = finisher_.done_in_registers() ? plane : box_floats / filter_.shape().outputs / 48 * 48;
        for (Index first = pixels.begin; first < pixels.end;) {
            const Index left = std::min({pixels.end - first, plane - first % plane, most});
            const Index run = std::min({left, width - first % width, period - first % period});
            const Index lines = run == width ? left / width : 1;
            run_box(frame, share, first, static_cast<int>(lines), static_cast<int>(run));
            first += lines * run;
        }
    }

    void run_box(const Frame& frame, int share, Index first, int lines, int run) const {
        const auto& [in, high, wide] = geometry_;
        const Index line = first / wide.outputs;
        // A band holds only what its outputs read, and the kernel loads whole vectors unless told where that ends.
        const Index x = first % wide.outputs;
        const Index right = std::clamp<Index>(wide.input(x + run - 1, wide.kernel - 1) + 1, 0, in[3].extent);
        const Index y = high.input(line % high.outputs, 0), top = std::clamp<Index>(y, 0, in[2].extent - 1);
        const int channels = filter_.shape().outputs;
        const auto place_of = [&](Index pixel) {
            float* temporary =
                finisher_.needs_temporary() ? frame.scratch(share, 0) + (pixel - first) * channels : nullptr;
            return finisher_.place(frame, pixel, 0, {temporary, channels});
        };
        Epilogue epilogue = place_of(first).epilogue;
        if (finisher_.needs_temporary()) epilogue.out_line_pitch = Index{run} * channels;
        kernels_.planar_conv({.in = frame.at(in, offset_of(in, 2, line / high.outputs) + top * in[2].stride),
                              .plane_pitch = in[4].stride,
                              .row_pitch = in[2].stride,
                              .high = {static_cast<int>(y - top), static_cast<int>(in[2].extent - top), high.kernel,
                                       high.stride, high.dilation, lines},
                              .wide = {static_cast<int>(wide.input(x, 0)), static_cast<int>(right), wide.kernel,
                                       wide.stride, wide.dilation, run},
                              .inputs = in[4].extent,
                              .channels = channels,
                              .weights = weights_,
                              .epilogue = epilogue});
        if (finisher_.done_in_registers()) return;
        for_each_piece({first, first + Index{lines} * run}, finisher_.period(), Index{lines} * run,
                       [&](Range pixels) { finisher_.complete(place_of(pixels.begin), pixels.size(), channels); });
    }

    const Filter& filter_;
    const float* weights_;
    Geometry geometry_;
    Index pixels_;
    Finisher finisher_;
};

}  // namespace

bool suits_planes(const Target& target, const Node& node, const View& input) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const Filter& filter = *conv.filter;
    const graph::Window& deep = conv.windows[0];
    if (target.kernels.planar_conv == nullptr || input[3].stride != 1 || filter.shape().groups != 1 ||
        filter.type() == DataType::int8 || filter.block_bits() != 0 || conv.pad_value != 0 ||
        conv.windows[2].stride > 2 || deep.kernel != 1 || deep.stride != 1 || deep.pad != 0 ||
        deep.outputs != input[1].extent)
        return false;
    // More outputs fill a GEMM's vectors, and shorter lines would not fill these. A GEMM catches up later when
    // copying its input is a large part of its work.
    const FilterShape& shape = filter.shape();
    const bool copying_counts = conv.windows[2].stride == 2 || (shape.taps == 1 && shape.inputs > 4);
    if (shape.outputs > (copying_counts ? 24 : 8) || Geometry(node, input).wide.outputs < 24) return false;
    if (Index{shape.outputs} * filter.steps() < 4) return false;  // too little to repay a tile
    const Operand operand(target, node);
    return operand.kind != Weights::halves && !operand.better_winograd(target, node);
}

std::unique_ptr<Step> planar_step(const Target& target, const Node& node) {
    return std::make_unique<PlanarConvStep>(target, node, std::get<graph::Conv>(node.primitive));
}

}  // namespace dunnock::cpu
