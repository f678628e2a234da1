// Pooling and resizing, a run of output pixels at a time.
#include <cfloat>

#include "layer/cpu/steps/row_taps.h"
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

bool is_plane(const View& view) {
    return view.last().extent == 1 && view[view.rank - 2].stride == 1 && view[view.rank - 2].extent >= 4;
}

// Steps on one channel, which fill vectors with neighbouring pixels. Input rows are first combined into a line in
// scratch, and the outputs are then looked up in that.
class PlaneStep : public Step {
public:
    static bool suits(const Node& node) { return is_plane(node.inputs[0]) && is_plane(node.outputs[0]); }

protected:
    PlaneStep(const Target& target, const Node& node, const char* name, int lines, RowTaps taps)
        : Step(target, node, name), taps_(std::move(taps)) {
        const View &in = node.inputs[0], &out = node.outputs[0];
        shares = target.shares_for(static_cast<double>(in.count() + 4 * out.count()) / kernels_.lanes +
                                   40.0 * static_cast<double>(count_of(out, out.rank - 2)) / lines);
        reserve<float>(std::size_t{1} * lines * in[in.rank - 2].extent + std::size_t{2} * kernels_.lanes);
    }

    RowTaps taps_;
};

// Pools some rows of one plane down the columns alone, into dense lines.
void pool_columns(const Kernels& kernels, const Frame& frame, const Node& node, Range rows, float* lines) {
    const auto& pool = std::get<graph::Pool>(node.primitive);
    const View &in = node.inputs[0], &out = node.outputs[0];
    const Index plane = rows.begin / out[2].extent;
    const graph::PoolSpan deep = pool.spans[0][plane % out[1].extent];
    const int planes = std::max(0, deep.end - deep.begin);
    const Index first = plane / out[1].extent * in[0].stride + (planes > 0 ? Index{deep.begin} * in[1].stride : 0);
    kernels.pool({pool.kind, frame.at(in, first), planes, 1, in[1].stride, 0, in[2].stride,
                  &pool.spans[1][rows.begin - plane * out[2].extent], static_cast<int>(rows.size()), in[3].extent,
                  deep.weight, lines, in[3].extent});
}

int widest_window(const graph::Pool& pool) {
    int taps = 1;
    for (const graph::PoolSpan& span : pool.spans[2]) taps = std::max(taps, span.end - span.begin);
    return taps;
}

// Several short rows are looked up as one.
class PlanePoolStep final : public PlaneStep {
public:
    PlanePoolStep(const Target& target, const Node& node, const graph::Pool& pool)
        : PlaneStep(target, node, "pool", rows_at_once(node),
                    {target.kernels.lanes, rows_at_once(node) * node.outputs[0][3].extent, widest_window(pool),
                     pool.kind == graph::PoolKind::mean,
                     [&, width = node.outputs[0][3].extent](Index output, Index tap) {
                         const graph::PoolSpan& span = pool.spans[2][output % width];
                         const Index source = output / width * node.inputs[0][3].extent + span.begin + tap;
                         return RowTaps::Tap{tap < span.end - span.begin ? static_cast<int>(source) : Lookup::none,
                                             span.weight};
                     }}),
          neutral_(pool.kind == graph::PoolKind::max ? -FLT_MAX : 0) {}

    void run(const Frame& frame, int share) const override {
        const View& out = node_.outputs[0];
        float* lines = frame.scratch(share, 0);
        for_each_piece(part_of(count_of(out, 3), share, shares), out[2].extent, rows_at_once(node_), [&](Range rows) {
            pool_columns(kernels_, frame, node_, rows, lines);
            Lookup lookup = taps_.of(lines, frame.at(out, offset_of(out, 3, rows.begin)), neutral_);
            lookup.outputs = static_cast<int>(rows.size()) * out[3].extent;
            kernels_.look_up(lookup);
        });
    }

private:
    static int rows_at_once(const Node& node) {
        const View &in = node.inputs[0], &out = node.outputs[0];
        const int fitting = std::min(512 / out[3].extent, 2048 / in[3].extent);
        return out[2].stride == out[3].extent ? std::clamp(fitting, 1, out[2].extent) : 1;
    }

    float neutral_;
};

// One channel under windows of 2x2 that tile it.
class HalvingStep final : public Step {
public:
    static bool suits(const Node& node, const graph::Pool& pool) {
        const auto tiles = [&](int axis, int side) {
            for (int first = 0; const graph::PoolSpan& span : pool.spans[axis]) {
                if (span.begin != first || span.end != first + side) return false;
                if (pool.kind == graph::PoolKind::mean && span.weight * static_cast<float>(side) != 1) return false;
                first += side;
            }
            return true;
        };
        return PlaneStep::suits(node) && tiles(0, 1) && tiles(1, 2) && tiles(2, 2);
    }

    HalvingStep(const Target& target, const Node& node, graph::PoolKind kind)
        : Step(target, node, "pool"), kind_(kind) {
        shares = target.shares_for(2.0 * static_cast<double>(node.inputs[0].count()) / kernels_.lanes);
    }

    void run(const Frame& frame, int share) const override {
        const View &in = node_.inputs[0], &out = node_.outputs[0];
        const Index depth = out[1].extent, height = out[2].extent;
        const Range all = part_of(count_of(out, 3), share, shares);
        for (Index plane = all.begin / height; plane * height < all.end; ++plane) {
            const Index top = std::max<Index>(0, all.begin - plane * height), sample = plane / depth, z = plane % depth;
            kernels_.halve(
                kind_, {frame.at(in, sample * in[0].stride + z * in[1].stride + 2 * top * in[2].stride), in[2].stride},
                {frame.at(out, sample * out[0].stride + z * out[1].stride + top * out[2].stride), out[2].stride},
                static_cast<int>(std::min(height, all.end - plane * height) - top), out[3].extent);
        }
    }

private:
    graph::PoolKind kind_;
};

// One channel under windows that are wide enough to fill vectors, each of which is a reduction.
class WidePoolStep final : public Step {
public:
    static constexpr int narrowest = 12;

    WidePoolStep(const Target& target, const Node& node, const graph::Pool& pool)
        : Step(target, node, "pool"), pool_(pool) {
        const View& in = node.inputs[0];
        const auto is_identity = [&](int axis) {
            const graph::PoolSpan span = pool.spans[axis][0];
            return pool.spans[axis].size() == 1 && span.begin == 0 && span.end == 1 && span.weight == 1;
        };
        reads_directly_ = is_identity(0) && is_identity(1);
        shares = target.shares_for(2.0 * static_cast<double>(in.count()) / kernels_.lanes);
        most_rows_ = std::max(1, 4096 / in[3].extent);
        reserve<float>(reads_directly_ ? 0 : most_rows_ * in[3].extent);
    }

    void run(const Frame& frame, int share) const override {
        const View &in = node_.inputs[0], &out = node_.outputs[0];
        const int axis = reads_directly_ ? 0 : 2;  // along which the rows lie
        const auto kind = pool_.kind == graph::PoolKind::max ? graph::ReduceKind::max : graph::ReduceKind::sum;
        for_each_piece(part_of(count_of(out, 3), share, shares), out[axis].extent, most_rows_, [&](Range rows) {
            Block<float> lines{frame.scratch(share, 0), in[3].extent};
            if (reads_directly_) {
                lines = {frame.at(in, rows.begin * in[0].stride), in[0].stride};
            } else {
                pool_columns(kernels_, frame, node_, rows, lines.data);
            }
            float* results = frame.at(out, offset_of(out, 3, rows.begin));
            for (Index x = 0; const graph::PoolSpan& span : pool_.spans[2]) {
                const int length = std::max(0, span.end - span.begin);
                kernels_.reduce(kind, kind == graph::ReduceKind::max ? 1 : span.weight,
                                {static_cast<int>(rows.size()), length, lines.data + (length > 0 ? span.begin : 0),
                                 lines.pitch, 1, results + x++ * out[3].stride, out[axis].stride, 1},
                                nullptr, 0);
            }
        });
    }

private:
    const graph::Pool& pool_;
    bool reads_directly_;
    Index most_rows_;
};

class PlaneResizeStep final : public PlaneStep {
public:
    PlaneResizeStep(const Target& target, const Node& node, const graph::Resize& resize)
        : PlaneStep(target, node, "resize", 1,
                    {target.kernels.lanes, resize.columns.outputs(), resize.columns.taps, resize.columns.taps > 1,
                     [&wide = resize.columns](Index x, Index tap) {
                         return RowTaps::Tap{wide.sources[x * wide.taps + tap], wide.weights[x * wide.taps + tap]};
                     }}),
          high_(resize.rows) {}

    void run(const Frame& frame, int share) const override {
        const View &in = node_.inputs[0], &out = node_.outputs[0];
        const Index height = out[1].extent;
        float* line = frame.scratch(share, 0);
        for_each_piece(part_of(count_of(out, 2), share, shares), height, height, [&](Range run) {
            const Index plane = run.begin / height;
            const float* sample = frame.at(in, plane * in[0].stride);
            float* result = frame.at(out, plane * out[0].stride);
            for (Index y = run.begin - plane * height; y < run.end - plane * height; ++y) {
                kernels_.blend({sample, in[1].stride, &high_.sources[y * high_.taps],
                                high_.taps > 1 ? &high_.weights[y * high_.taps] : nullptr, high_.taps, 0, 1, 1,
                                in[2].extent, line, 0});
                kernels_.look_up(taps_.of(line, result + y * out[1].stride));
            }
        });
    }

private:
    const graph::ResizeAxis& high_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Pool& pool, Steps& steps) {
    if (HalvingStep::suits(node, pool)) return steps.push_back(std::make_unique<HalvingStep>(target, node, pool.kind));
    const bool wide = widest_window(pool) >= WidePoolStep::narrowest;
    if (wide && is_plane(node.inputs[0])) return steps.push_back(std::make_unique<WidePoolStep>(target, node, pool));
    if (!wide && PlaneStep::suits(node)) return steps.push_back(std::make_unique<PlanePoolStep>(target, node, pool));
    steps.push_back(std::make_unique<PoolStep>(target, node, pool));
}

void add_steps(const Target& target, const Node& node, const graph::Resize& resize, Steps& steps) {
    if (PlaneStep::suits(node)) return steps.push_back(std::make_unique<PlaneResizeStep>(target, node, resize));
    steps.push_back(std::make_unique<ResizeStep>(target, node, resize));
}

}  // namespace dunnock::cpu
