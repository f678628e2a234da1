// Pooling and resizing, a run of output pixels at a time.
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

double vectors_in(const Kernels& kernels, const View& image) {
    return static_cast<double>(count_of(image, image.rank - 1)) * divide_up(image.last().extent, kernels.lanes);
}

class PoolStep final : public Step {
public:
    PoolStep(const Target& target, const Node& node, const graph::Pool& pool)
        : Step(target, node, "pool"), pool_(pool) {
        const View &in = node.inputs[0], &out = node.outputs[0];
        const double cycles = 2 * vectors_in(kernels_, in) + 4 * vectors_in(kernels_, out);
        shares = target.shares_for(cycles);
        if (in[1].extent != 1 || out[1].extent != 1) return;
        // The smallest regular window that holds every span.
        RowMap map{.samples = out[0].extent, .height = out[2].extent, .source_height = in[2].extent, .cycles = cycles};
        const std::vector<graph::PoolSpan>& spans = pool.spans[1];
        map.stride = std::max(1, spans[spans.size() / 2].begin - spans[std::max<Index>(1, map.height / 2) - 1].begin);
        Index reach = 1;
        for (Index y = 0; y < map.height; ++y) {
            map.pad = std::max(map.pad, y * map.stride - spans[y].begin);
            reach = std::max(reach, spans[y].end - y * map.stride);
        }
        map.extent = map.pad + reach;
        rows = map;
    }

    void run(const Frame& frame, int share) const override {
        run_pixels(frame, part_of(count_of(node_.outputs[0], 4), share, shares));
    }

    void run_rows(const Frame& frame, int /*share*/, Range band) const override {
        run_pixels(frame, band.times(node_.outputs[0][3].extent));
    }

private:
    void run_pixels(const Frame& frame, Range pixels) const {
        const View &in = node_.inputs[0], &out = node_.outputs[0];
        const Index width = out[3].extent;
        for_each_piece(pixels, width, width, [&](Range run) {
            const Index row = run.begin / width, plane = row / out[2].extent, sample = plane / out[1].extent;
            const graph::PoolSpan deep = pool_.spans[0][plane % out[1].extent],
                                  high = pool_.spans[1][row % out[2].extent];
            const bool meets = deep.begin < deep.end && high.begin < high.end;
            const Index first =
                sample * in[0].stride + Index{deep.begin} * in[1].stride + Index{high.begin} * in[2].stride;
            kernels_.pool({pool_.kind, meets ? frame.at(in, first) : nullptr, meets ? deep.end - deep.begin : 0,
                           meets ? high.end - high.begin : 0, in[1].stride, in[2].stride, in[3].stride,
                           &pool_.spans[2][run.begin - row * width], static_cast<int>(run.size()), out[4].extent,
                           deep.weight * high.weight, frame.at(out, offset_of(out, 4, run.begin)), out[3].stride});
        });
    }

    const graph::Pool& pool_;
};

class ResizeStep final : public Step {
public:
    ResizeStep(const Target& target, const Node& node, const graph::Resize& resize)
        : Step(target, node, "resize"), resize_(resize) {
        shares =
            target.shares_for(vectors_in(kernels_, node.outputs[0]) * (2 + resize.rows.taps + resize.columns.taps));
        reserve<float>(resize.rows.taps > 1 ? std::size_t{1} * node.inputs[0][2].extent * node.inputs[0][3].extent : 0);
    }

    // The input rows are blended first, as one long pixel where they are dense, which fills vectors at any depth.
    void run(const Frame& frame, int share) const override {
        const View &in = node_.inputs[0], &out = node_.outputs[0];
        const graph::ResizeAxis &high = resize_.rows, &wide = resize_.columns;
        const Index width = out[2].extent;
        const int channels = in[3].extent, run_pixels = in[2].stride == channels ? in[2].extent : 1;
        for_each_piece(part_of(count_of(out, 3), share, shares), width, width, [&](Range run) {
            const Index row = run.begin / width, y = row % out[1].extent * high.taps,
                        x = (run.begin - row * width) * wide.taps;
            const Index sample = row / out[1].extent * in[0].stride;
            Block<const float> line{frame.at(in, sample + Index{high.sources[y]} * in[1].stride), in[2].stride};
            for (Index pixel = 0; pixel < in[2].extent && high.taps > 1; pixel += run_pixels) {
                line = {frame.scratch(share, 0), channels};
                kernels_.blend({frame.at(in, sample + pixel * in[2].stride), in[1].stride, &high.sources[y],
                                &high.weights[y], high.taps, 0, 1, 1, run_pixels * channels,
                                frame.scratch(share, 0) + pixel * channels, 0});
            }
            kernels_.blend({line.data, line.pitch, &wide.sources[x], wide.taps > 1 ? &wide.weights[x] : nullptr,
                            wide.taps, wide.taps, 1, static_cast<int>(run.size()), channels,
                            frame.at(out, offset_of(out, 3, run.begin)), out[2].stride});
        });
    }

private:
    const graph::Resize& resize_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Pool& pool, Steps& steps) {
    steps.push_back(std::make_unique<PoolStep>(target, node, pool));
}

void add_steps(const Target& target, const Node& node, const graph::Resize& resize, Steps& steps) {
    steps.push_back(std::make_unique<ResizeStep>(target, node, resize));
}

}  // namespace dunnock::cpu
