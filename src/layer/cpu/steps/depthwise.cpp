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
          finisher_(kernels_, node, 1),
          stager_(kernels_, node, conv.filter->type() == DataType::int8 ? Stager::Cell::code : Stager::Cell::value,
                  Index{4} * conv.windows[2].outputs, true),
          chunk_pixels_(std::max(1, 4096 / channels_ / 56) * Index{56}) {
        const double vectors = static_cast<double>(pixels_) * divide_up(channels_, kernels_.lanes);
        const double cycles = vectors * (conv.filter->shape().taps * 0.7 + finisher_.cycles_per_vector());
        shares = target.shares_for(cycles);
        rows = conv_rows(node, cycles, 1);
        rows_at_ =
            reserve<const void*>(std::size_t{Depthwise::most_lines} * conv.windows[0].kernel * conv.windows[1].kernel);
        staged_at_ = reserve<std::byte>(stager_.scratch_bytes());
        temporary_at_ =
            reserve<float>(finisher_.needs_temporary() ? Depthwise::most_lines * chunk_pixels_ * channels_ : 0);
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

    // Two whole lines of a plane go together.
    void run_box(const Frame& frame, int share, Range pixels, const Stager::Box* box) const {
        const auto& [deep, high, wide] = conv_.windows;
        const Index width = wide.outputs;
        auto* inputs = frame.scratch<const void*>(share, rows_at_);
        Depthwise work{};
        work.inputs = inputs;
        work.reads_codes = box == nullptr && node_.inputs[0].type == DataType::int8;
        work.rows = deep.kernel * high.kernel;
        work.kernel = wide.kernel;
        work.channels = channels_;
        work.weights = reinterpret_cast<const float*>(conv_.filter->panel(0));
        work.pitch = box != nullptr ? channels_ : node_.inputs[0][3].stride;
        work.width = box != nullptr ? static_cast<int>(stager_.row_cells() / channels_) : node_.inputs[0][3].extent;
        work.stride = box != nullptr ? static_cast<int>(stager_.output_step(2) / channels_) : wide.stride;
        work.dilation = box != nullptr ? static_cast<int>(stager_.tap_step(2) / channels_) : wide.dilation;
        for (Index y = pixels.begin / width; y * width < pixels.end; y += work.lines) {
            const Range run{std::max<Index>(pixels.begin - y * width, 0), std::min(pixels.end - y * width, width)};
            work.lines = run.begin == 0 && (y + 2) * width <= pixels.end && (y + 1) % high.outputs != 0 ? 2 : 1;
            std::fill_n(inputs, work.rows * Depthwise::most_lines, nullptr);
            for (int line = 0; line < work.lines; ++line) {
                box != nullptr ? aim_at_box(*box, y + line, inputs + line)
                               : aim_at_input(frame, y + line, inputs + line);
            }
            for (Index x = run.begin; x < run.end; x += chunk_pixels_) {
                work.first = static_cast<int>(box != nullptr ? (x - box->left) * work.stride : wide.input(x, 0));
                work.outputs = static_cast<int>(std::min(chunk_pixels_, run.end - x));
                run_lines(frame, share, y * width + x, work);
            }
        }
    }

    void run_lines(const Frame& frame, int share, Index pixel, Depthwise& work) const {
        const Index line_floats = chunk_pixels_ * channels_;
        const auto place_of = [&](Index line) {
            float* temporary =
                finisher_.needs_temporary() ? frame.scratch(share, temporary_at_) + line * line_floats : nullptr;
            return finisher_.place(frame, pixel + line * stager_.width(), 0, {temporary, channels_});
        };
        const Finisher::Place first = place_of(0);
        work.epilogue = first.epilogue;
        if (finisher_.needs_temporary()) work.epilogue.out_line_pitch = line_floats;
        kernels_.depthwise(work);
        if (finisher_.done_in_registers()) return;
        finisher_.complete(first, work.outputs, channels_);
        if (work.lines > 1) finisher_.complete(place_of(1), work.outputs, channels_);
    }

    void aim_at_input(const Frame& frame, Index row, const void** inputs) const {
        const View& in = node_.inputs[0];
        const auto& [deep, high, wide] = conv_.windows;
        const Index plane = row / high.outputs, sample = plane / deep.outputs;
        for (int a = 0; a < deep.kernel; ++a) {
            for (int b = 0; b < high.kernel; ++b, inputs += Depthwise::most_lines) {
                const Index z = deep.input(plane - sample * deep.outputs, a),
                            y = high.input(row - plane * high.outputs, b);
                if (z < 0 || z >= in[1].extent || y < 0 || y >= in[2].extent) continue;
                *inputs = frame.at<void>(in, sample * in[0].stride + z * in[1].stride + y * in[2].stride);
            }
        }
    }

    void aim_at_box(const Stager::Box& box, Index y, const void** inputs) const {
        const float* first = static_cast<const float*>(box.cells) + (y - box.top) * stager_.output_step(1);
        for (int a = 0; a < conv_.windows[0].kernel; ++a) {
            for (int b = 0; b < conv_.windows[1].kernel; ++b, inputs += Depthwise::most_lines) {
                *inputs = first + a * stager_.tap_step(0) + b * stager_.tap_step(1);
            }
        }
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
