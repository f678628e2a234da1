#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/stager.h"

namespace dunnock::cpu {
namespace {

// int8 codes are multiplied as floats, in which their sums are exact for kernels of up to a thousand taps.
class DepthwiseConv final : public Step {
public:
    DepthwiseConv(const Target& target, const Node& node, const graph::Conv& conv)
        : Step(target, node, conv.filter->type() == DataType::int8 ? "depthwise int8" : "depthwise"),
          conv_(conv),
          channels_(node.outputs[0].last().extent),
          pixels_(count_of(node.outputs[0], 4)),
          finisher_(kernels_, node, 1, true),
          stager_(kernels_, node, conv.filter->type() == DataType::int8 ? Stager::Cell::code : Stager::Cell::value,
                  Index{4} * conv.windows[2].outputs, true),
          chunk_pixels_(std::max(1, 8192 / channels_ / 56) * Index{56}) {
        const double vectors = static_cast<double>(pixels_) * divide_up(channels_, kernels_.lanes);
        const double cycles = vectors * (conv.filter->shape().taps * 0.7 + finisher_.cycles_per_vector());
        shares = target.shares_for(cycles);
        rows = conv_rows(node, cycles, 1);
        rows_at_ = reserve<Depthwise::Row>(std::size_t{1} * conv.windows[0].kernel * conv.windows[1].kernel);
        staged_at_ = reserve<std::byte>(stager_.scratch_bytes());
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? chunk_pixels_ * channels_ : 0);
    }

    void run(const Frame& frame, int share) const override {
        run_pixels(frame, share, part_of(pixels_, share, shares));
    }

    void run_rows(const Frame& frame, int share, Range band) const override {
        run_pixels(frame, share, band.times(stager_.width()));
    }

private:
    void run_pixels(const Frame& frame, int share, Range pixels) const {
        if (!stager_.copies()) return run_box(frame, share, pixels, nullptr);
        stager_.for_each_box(pixels, [&](Range box_pixels) {
            const Stager::Box box = stager_.stage(frame, box_pixels, frame.scratch<std::byte>(share, staged_at_));
            run_box(frame, share, box_pixels, &box);
        });
    }

    void run_box(const Frame& frame, int share, Range pixels, const Stager::Box* box) const {
        auto* rows = frame.scratch<Depthwise::Row>(share, rows_at_);
        Depthwise work{};
        work.rows = rows;
        work.kernel = conv_.windows[2].kernel;
        work.channels = channels_;
        work.weights = reinterpret_cast<const float*>(conv_.filter->panel(0));
        work.taps = conv_.filter->shape().taps;
        for_each_piece(pixels, stager_.width(), chunk_pixels_, [&](Range run) {
            const Index y = run.begin / stager_.width(), x = run.begin - y * stager_.width();
            box != nullptr ? aim_at_box(*box, y, x, rows, work) : aim_at_input(frame, y, x, rows, work);
            const Finisher::Place place =
                finisher_.place(frame, run.begin, 0, {frame.scratch(share, temporary_at_), channels_});
            work.outputs = static_cast<int>(run.size());
            work.epilogue = place.epilogue;
            kernels_.depthwise(work);
            finisher_.complete(place, run.size(), channels_);
        });
    }

    void aim_at_input(const Frame& frame, Index row, Index x, Depthwise::Row* rows, Depthwise& work) const {
        const View& in = node_.inputs[0];
        const auto& [deep, high, wide] = conv_.windows;
        const Index plane = row / high.outputs, sample = plane / deep.outputs;
        work.row_count = 0;
        for (int a = 0; a < deep.kernel; ++a) {
            for (int b = 0; b < high.kernel; ++b) {
                const Index z = deep.input(plane - sample * deep.outputs, a),
                            y = high.input(row - plane * high.outputs, b);
                if (z < 0 || z >= in[1].extent || y < 0 || y >= in[2].extent) continue;
                rows[work.row_count++] = {frame.at(in, sample * in[0].stride + z * in[1].stride + y * in[2].stride),
                                          (a * high.kernel + b) * wide.kernel};
            }
        }
        work.pitch = in[3].stride;
        work.width = in[3].extent;
        work.first = static_cast<int>(wide.input(x, 0));
        work.stride = wide.stride;
        work.dilation = wide.dilation;
    }

    void aim_at_box(const Stager::Box& box, Index y, Index x, Depthwise::Row* rows, Depthwise& work) const {
        const auto& [deep, high, wide] = conv_.windows;
        const float* first = static_cast<const float*>(box.cells) + (y - box.top) * stager_.output_step(1);
        work.row_count = deep.kernel * high.kernel;
        for (int i = 0; i < work.row_count; ++i) {
            rows[i] = {first + i / high.kernel * stager_.tap_step(0) + i % high.kernel * stager_.tap_step(1),
                       i * wide.kernel};
        }
        work.pitch = channels_;
        work.width = static_cast<int>(stager_.row_cells() / channels_);
        work.stride = static_cast<int>(stager_.output_step(2) / channels_);
        work.dilation = static_cast<int>(stager_.tap_step(2) / channels_);
        work.first = static_cast<int>((x - box.left) * work.stride);
    }

    const graph::Conv& conv_;
    int channels_;
    Index pixels_;
    Finisher finisher_;
    Stager stager_;
    Index chunk_pixels_;
    std::size_t rows_at_, staged_at_, temporary_at_;
};

}  // namespace

std::unique_ptr<Step> depthwise_step(const Target& target, const Node& node) {
    return std::make_unique<DepthwiseConv>(target, node, std::get<graph::Conv>(node.primitive));
}

}  // namespace dunnock::cpu
