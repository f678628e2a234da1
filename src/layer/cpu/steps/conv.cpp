#include "layer/cpu/steps/conv.h"

#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/operand.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

Index pixels_of(const Node& node) { return count_of(node.outputs[0], 4); }

// Pixels go through all the weights in chunks. Weights that stay in the second-level cache allow chunks whose results
// stay in the first, which matters if a chain follows. Larger ones must be read as few times as the input's place in
// the cache allows.
Index chunk_pixels(const Filter& filter, const Operand& operand, const Finisher& finisher) {
    constexpr Index tile_multiple = 24;
    const FilterShape& shape = filter.shape();
    if (operand.one_column) return std::max(2048 / shape.inputs, 192);
    if (filter.bytes() <= 384 << 10 && filter.block_bits() == 0) {
        const Index multiples = std::clamp<Index>(6144 / shape.outputs / tile_multiple, 2, 8);
        const Index unchained =
            std::min<Index>(32, 24576 / std::max(shape.outputs, shape.inputs * shape.groups) / tile_multiple);
        return std::max(multiples, finisher.done_in_registers() ? unchained : 0) * tile_multiple;
    }
    return std::clamp<Index>((96 << 10) / (operand.depth / shape.taps) / shape.groups, 100, 1024);
}

// Any convolution or fully connected layer, as an implicit GEMM.
class GemmConv final : public Step {
public:
    GemmConv(const Target& target, const Node& node, const graph::Conv& conv, const Operand& operand)
        : Step(target, node, operand.name),
          conv_(conv),
          filter_(*conv.filter),
          operand_(operand),
          weights_(operand.weights(target, conv)),
          panel_bytes_(operand_.kind == Weights::halves ? Index{operand_.depth} * panel_width * 4
                                                        : static_cast<Index>(filter_.panel_bytes())),
          grid_(target.shares_for(operand.cycles), pixels_of(node), 20, filter_.panels()),
          finisher_(kernels_, node, 1, !operand.one_column),
          chunk_pixels_(
              std::min(chunk_pixels(filter_, operand, finisher_), divide_up(pixels_of(node), grid_.row_parts))),
          chunk_panels_(
              filter_.block_bits() != 0 ? 4 : std::max<Index>(1, 12288 / (chunk_pixels_ * 12 * panel_width)) * 12),
          stager_(kernels_, node, operand.cell, chunk_pixels_) {
        shares = grid_.shares();
        rows = conv_rows(node, operand.cycles, 40);
        if (operand_.kind == Weights::int8) starts_ = target.weights.int8_starts(conv.filter);
        steps_at_ = reserve<int>(operand_.depth);
        rows_at_ = reserve<int>(chunk_pixels_);
        staged_at_ = reserve<std::byte>(stager_.scratch_bytes());
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? chunk_pixels_ * chunk_panels_ * panel_width : 0);
        spare_at_ = reserve<float>(has_spare_panel(chunk_pixels_) ? Index{operand_.depth} * panel_width : 0);
        expanded_at_ = reserve<float>(filter_.block_bits() != 0 ? chunk_panels_ * panel_width * operand_.depth : 0);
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

    // Only the tiers of four lanes have a use for it.
    bool has_spare_panel(Index pixels) const {
        return kernels_.lanes == 4 && operand_.kind != Weights::float32 &&
               (operand_.kind != Weights::int8 || pixels >= many_rows);
    }

    void list_steps(int* steps) const {
        const auto& [deep, high, wide] = conv_.windows;
        const int count = operand_.depth / filter_.shape().taps;
        for (Index z = 0; z < deep.kernel; ++z) {
            for (Index y = 0; y < high.kernel; ++y) {
                for (Index x = 0; x < wide.kernel; ++x, steps += count) {
                    kernels_.count_up(steps, count,
                                      z * stager_.tap_step(0) + y * stager_.tap_step(1) + x * stager_.tap_step(2),
                                      stager_.channel_step() * operand_.step_cells);
                }
            }
        }
    }

    void list_rows(const Stager::Box& box, Range pixels, int* offsets) const {
        const Index width = stager_.width(), step = stager_.output_step(2);
        for (Index y = pixels.begin / width, x = pixels.begin % width, left = pixels.size(); left > 0; ++y, x = 0) {
            const Index count = std::min(left, width - x),
                        first = (y - box.top) * stager_.output_step(1) + (x - box.left) * step;
            kernels_.count_up(offsets, count, first, step);
            offsets += count;
            left -= count;
        }
    }

    void multiply(const Frame& frame, int share, const Stager::Box& box, Range pixels, const PanelRun& run,
                  Range panels) const {
        const Block<float> temporary{frame.scratch(share, temporary_at_), run.columns};
        const Finisher::Place place = finisher_.place(frame, pixels.begin, run.column, temporary);
        const Index first_channel = Index{run.group} * filter_.shape().inputs * stager_.channel_step();
        const int next_panel = run.panel + divide_up(run.columns, panel_width);
        Gemm gemm{.a = static_cast<const std::byte*>(box.cells) + first_channel * stager_.cell_bytes(),
                  .rows = frame.scratch<int>(share, rows_at_),
                  .row_count = static_cast<int>(pixels.size()),
                  .steps = frame.scratch<int>(share, steps_at_),
                  .depth = operand_.depth,
                  .kind = operand_.kind,
                  .weights = weights_ + run.panel * panel_bytes_,
                  .panel_bytes = panel_bytes_,
                  .columns = run.columns,
                  .start = starts_ != nullptr ? starts_ + Index{run.panel} * panel_width : nullptr,
                  .next_weights = next_panel < panels.end ? weights_ + next_panel * panel_bytes_ : nullptr,
                  .dense_steps = stager_.channel_step() == 1 ? operand_.depth / filter_.shape().taps : 1,
                  .spare_panel = has_spare_panel(pixels.size()) ? frame.scratch<std::byte>(share, spare_at_) : nullptr,
                  .epilogue = place.epilogue};
        if (filter_.block_bits() != 0) {
            multiply_blocks(gemm, run.panel, frame.scratch(share, expanded_at_));
        } else {
            operand_.gemm(gemm);
        }
        finisher_.complete(place, pixels.size(), run.columns);
    }

    // A row or two take the codes as they are. More share the cost of expanding them to floats.
    void multiply_blocks(Gemm gemm, int panel, float* expanded) const {
        const BlockPanels blocks{gemm.weights,         gemm.panel_bytes,       filter_.block_scales(panel),
                                 filter_.block_bits(), filter_.block_length(), operand_.depth,
                                 gemm.columns};
        if (gemm.row_count <= 2 && stager_.channel_step() == 1) {
            for (Index row = 0; row < gemm.row_count; ++row) {
                kernels_.gemv_blocks(blocks, static_cast<const float*>(gemm.a) + gemm.rows[row],
                                     from_row(gemm.epilogue, row));
            }
            return;
        }
        kernels_.expand_blocks(blocks, expanded);
        gemm.weights = reinterpret_cast<const std::byte*>(expanded);
        gemm.panel_bytes = Index{operand_.depth} * panel_width * Index{sizeof(float)};
        gemm.next_weights = nullptr;
        kernels_.gemm(gemm);
    }

    const graph::Conv& conv_;
    const Filter& filter_;
    Operand operand_;
    const std::byte* weights_;
    Index panel_bytes_;
    Grid grid_;
    Finisher finisher_;
    Index chunk_pixels_, chunk_panels_;
    Stager stager_;
    const std::int32_t* starts_ = nullptr;
    std::size_t steps_at_, rows_at_, staged_at_, temporary_at_, spare_at_, expanded_at_;
};

}  // namespace

double product_vectors(const Kernels& kernels, const FilterShape& shape) {
    const int unit = kernels.lanes == panel_width && shape.inputs % 2 == 0 ? panel_width / 2 : kernels.lanes;
    return static_cast<double>(shape.groups) * round_up(shape.group_outputs(), unit) / kernels.lanes;
}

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
    if (std::unique_ptr<Step> step = lone_row_step(target, node)) return steps.push_back(std::move(step));
    if (suits_planes(target, node, node.inputs[0])) return steps.push_back(planar_step(target, node));
    const Operand operand(target, node);
    const auto scheme = operand.better_winograd(target, node);
    steps.push_back(scheme ? winograd_step(target, node, *scheme)
                           : std::make_unique<GemmConv>(target, node, conv, operand));
}

}  // namespace dunnock::cpu
