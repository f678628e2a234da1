#include "layer/cpu/steps/conv.h"

#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/stager.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

bool is_int8(const Filter& filter) { return filter.type() == DataType::int8; }

Index pixels_of(const Node& node) { return count_of(node.outputs[0], 4); }

double gemm_cycles(const Kernels& kernels, const Node& node, const Filter& filter) {
    const double vectors =
        static_cast<double>(filter.shape().groups) * divide_up(filter.shape().group_outputs(), kernels.lanes);
    const double steps = filter.block_bits() != 0 ? filter.shape().inputs : filter.steps();
    const double arithmetic = static_cast<double>(pixels_of(node)) * vectors * (steps / 2 + 2);
    return std::max(arithmetic, static_cast<double>(filter.bytes()) / 24);
}

// Pixels go through all the weights in chunks. Weights that stay in the second-level cache allow chunks whose results
// stay in the first. Larger ones must be read as few times as the input's place in the cache allows.
Index chunk_pixels(const Filter& filter) {
    constexpr Index tile_multiple = 24;
    const FilterShape& shape = filter.shape();
    if (filter.bytes() <= 384 << 10 && filter.block_bits() == 0) {
        return std::clamp<Index>(6144 / shape.outputs / tile_multiple, 2, 8) * tile_multiple;
    }
    return std::clamp<Index>((is_int8(filter) ? 384 << 10 : 96 << 10) / shape.inputs / shape.groups, 100, 1024);
}

// Any convolution or fully connected layer, as an implicit GEMM.
class GemmConv final : public Step {
public:
    GemmConv(const Target& target, const Node& node, const graph::Conv& conv, double cycles)
        : Step(target, node, is_int8(*conv.filter) ? "conv int8" : "conv"),
          conv_(conv),
          filter_(*conv.filter),
          depth_(filter_.block_bits() != 0 ? filter_.shape().inputs : filter_.steps()),
          grid_(target.shares_for(cycles), pixels_of(node), 20, filter_.panels()),
          chunk_pixels_(std::min(chunk_pixels(filter_), divide_up(pixels_of(node), grid_.row_parts))),
          chunk_panels_(
              filter_.block_bits() != 0 ? 4 : std::max<Index>(1, 12288 / (chunk_pixels_ * 12 * panel_width)) * 12),
          finisher_(kernels_, node, 1, is_int8(filter_)),
          stager_(kernels_, node, is_int8(filter_) ? Stager::Cell::offset_code : Stager::Cell::value, chunk_pixels_) {
        shares = grid_.shares();
        rows = conv_rows(node, cycles, 40);
        if (is_int8(filter_)) starts_ = target.weights.int8_starts(conv.filter);
        steps_at_ = reserve<int>(depth_);
        rows_at_ = reserve<int>(chunk_pixels_);
        staged_at_ = reserve<std::byte>(stager_.scratch_bytes());
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? chunk_pixels_ * chunk_panels_ * panel_width : 0);
        expanded_at_ = reserve<float>(filter_.block_bits() != 0 ? chunk_panels_ * panel_width * depth_ : 0);
    }

    void run(const Frame& frame, int share) const override {
        run_pixels(frame, share, grid_.rows(pixels_of(node_), share), grid_.panels(filter_.panels(), share));
    }

    void run_rows(const Frame& frame, int share, Range band) const override {
        run_pixels(frame, share, band.times(node_.outputs[0][3].extent), {0, filter_.panels()});
    }

private:
    void run_pixels(const Frame& frame, int share, Range all, Range panels) const {
        list_steps(frame.scratch<int>(share, steps_at_));
        stager_.for_each_box(all, [&](Range box_pixels) {
            const Stager::Box box = stager_.stage(frame, box_pixels, frame.scratch<std::byte>(share, staged_at_));
            for_each_piece(box_pixels, finisher_.period(), chunk_pixels_, [&](Range pixels) {
                list_rows(box, pixels, frame.scratch<int>(share, rows_at_));
                for_each_panel_run(filter_, panels, chunk_panels_,
                                   [&](const PanelRun& run) { multiply(frame, share, box, pixels, run, panels); });
            });
        });
    }

    void list_steps(int* steps) const {
        const int inputs = filter_.shape().inputs, count = depth_ / filter_.shape().taps;
        const auto channel_step =
            static_cast<int>(inputs == 1 ? 0 : stager_.channel_step() * (is_int8(filter_) ? 4 : 1));
        for (Index z = 0; z < conv_.windows[0].kernel; ++z) {
            for (Index y = 0; y < conv_.windows[1].kernel; ++y) {
                for (Index x = 0; x < conv_.windows[2].kernel; ++x, steps += count) {
                    const auto tap =
                        static_cast<int>(z * stager_.tap_step(0) + y * stager_.tap_step(1) + x * stager_.tap_step(2));
#pragma omp simd
                    for (int i = 0; i < count; ++i) steps[i] = tap + i * channel_step;
                }
            }
        }
    }

    void list_rows(const Stager::Box& box, Range pixels, int* offsets) const {
        const Index width = stager_.width(), step = stager_.output_step(2);
        for (Index y = pixels.begin / width, x = pixels.begin % width, left = pixels.size(); left > 0; ++y, x = 0) {
            const Index count = std::min(left, width - x),
                        first = (y - box.top) * stager_.output_step(1) + (x - box.left) * step;
            for (Index i = 0; i < count; ++i) *offsets++ = static_cast<int>(first + i * step);
            left -= count;
        }
    }

    void multiply(const Frame& frame, int share, const Stager::Box& box, Range pixels, const PanelRun& run,
                  Range panels) const {
        const Block<float> temporary{frame.scratch(share, temporary_at_), run.columns};
        const Finisher::Place place = finisher_.place(frame, pixels.begin, run.column, temporary);
        const Index first_channel = Index{run.group} * filter_.shape().inputs * stager_.channel_step();
        const int next_panel = run.panel + divide_up(run.columns, panel_width);
        Gemm gemm{.a = static_cast<const std::byte*>(box.cells) + first_channel * (is_int8(filter_) ? 1 : 4),
                  .rows = frame.scratch<int>(share, rows_at_),
                  .row_count = static_cast<int>(pixels.size()),
                  .steps = frame.scratch<int>(share, steps_at_),
                  .depth = depth_,
                  .kind = weights_kind(filter_),
                  .weights = filter_.panel(run.panel),
                  .panel_bytes = static_cast<Index>(filter_.panel_bytes()),
                  .columns = run.columns,
                  .start = starts_ != nullptr ? starts_ + Index{run.panel} * panel_width : nullptr,
                  .next_weights = next_panel < panels.end ? filter_.panel(next_panel) : nullptr,
                  .epilogue = place.epilogue};
        if (filter_.block_bits() != 0) expand(run.panel, next_panel, frame.scratch(share, expanded_at_), gemm);
        (is_int8(filter_) ? kernels_.gemm_int8 : kernels_.gemm)(gemm);
        finisher_.complete(place, pixels.size(), run.columns);
    }

    void expand(int first, int end, float* expanded, Gemm& gemm) const {
        const Index panel_floats = Index{depth_} * panel_width;
        for (int panel = first; panel < end; ++panel) {
            kernels_.expand_blocks(filter_.panel(panel), filter_.block_scales(panel), filter_.block_bits(),
                                   filter_.block_length(), depth_, expanded + (panel - first) * panel_floats);
        }
        gemm.weights = reinterpret_cast<const std::byte*>(expanded);
        gemm.panel_bytes = panel_floats * Index{sizeof(float)};
        gemm.next_weights = nullptr;
    }

    const graph::Conv& conv_;
    const Filter& filter_;
    int depth_;
    Grid grid_;
    Index chunk_pixels_, chunk_panels_;
    Finisher finisher_;
    Stager stager_;
    const std::int32_t* starts_ = nullptr;
    std::size_t steps_at_, rows_at_, staged_at_, temporary_at_, expanded_at_;
};

}  // namespace

std::optional<RowMap> conv_rows(const Node& node, double cycles, Index least_pixels) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const View &in = node.inputs[0], &out = node.outputs[0];
    const graph::Window& high = conv.windows[1];
    if (in[1].extent != 1 || out[1].extent != 1) return std::nullopt;
    return RowMap{.samples = out[0].extent,
                  .height = out[2].extent,
                  .source_height = in[2].extent,
                  .stride = high.stride,
                  .pad = high.pad,
                  .extent = Index{high.kernel - 1} * high.dilation + 1,
                  .least_rows = divide_up<Index>(least_pixels, out[3].extent),
                  .cycles = cycles,
                  .weight_bytes = static_cast<double>(conv.filter->bytes())};
}

void add_steps(const Target& target, const Node& node, const graph::Conv& conv, Steps& steps) {
    if (conv.filter->shape().depthwise()) return steps.push_back(depthwise_step(target, node));
    const double cycles = gemm_cycles(target.kernels, node, *conv.filter);
    std::unique_ptr<Step> step = winograd_step(target, node, cycles);
    steps.push_back(step ? std::move(step) : std::make_unique<GemmConv>(target, node, conv, cycles));
}

}  // namespace dunnock::cpu
