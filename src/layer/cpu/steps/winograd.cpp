#include <numeric>

#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/walk.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

Index tiles_of(const View& out, int size) {
    return count_of(out, 2) * divide_up(out[2].extent, size - 2) * divide_up(out[3].extent, size - 2);
}

double winograd_cycles(const Kernels& kernels, const Node& node, const Filter& filter, int size) {
    const FilterShape& shape = filter.shape();
    const double positions = size * size, tiles = static_cast<double>(tiles_of(node.outputs[0], size));
    const double in_vectors = divide_up(shape.inputs * shape.groups, kernels.lanes);
    const double out_vectors = static_cast<double>(shape.groups) * divide_up(shape.group_outputs(), kernels.lanes);
    const double products = tiles * positions * out_vectors * (shape.inputs / 2.0 + 2);
    // Transformed weights are large, and a network's together seldom stay in any cache.
    const double fetches = positions * out_vectors * shape.inputs * kernels.lanes * sizeof(float) / 10;
    return std::max(products, fetches) + std::min(products, fetches) / 4 +
           tiles * positions * (in_vectors + out_vectors) * 3;
}

// A 3x3 convolution by blocks of tiles: transform their input, multiply at each position, and transform back.
class WinogradConv final : public Step {
public:
    WinogradConv(const Target& target, const Node& node, const graph::Conv& conv, int size, double cycles)
        : Step(target, node, size == 4 ? "winograd 2x2" : "winograd 4x4"),
          conv_(conv),
          filter_(*conv.filter),
          size_(size),
          side_(size - 2),
          across_(divide_up(node.outputs[0][3].extent, side_)),
          down_(divide_up(node.outputs[0][2].extent, side_)),
          tiles_(tiles_of(node.outputs[0], size)),
          weights_(target.weights.winograd(conv.filter, size)),
          panel_floats_(Index{size} * size * filter_.shape().inputs * panel_width),
          finisher_(kernels_, node, 1, false),
          grid_(target.shares_for(cycles), tiles_, weight_bytes() > 1 << 20 ? 48 : 6, filter_.panels()),
          in_pitch_(round_up(node.inputs[0].last().extent, panel_width)),
          run_panels_(
              std::min(filter_.group_panels(), filter_.group_panels() % 4 == 0 || filter_.group_panels() > 6 ? 4 : 6)) {
        shares = grid_.shares();
        // A block's transformed input and sums should stay in the second-level cache, unless that would have large
        // weights fetched for only a few tiles each time.
        const Index tile_bytes = (in_pitch_ + run_panels_ * panel_width) * size * size * Index{sizeof(float)};
        const Index fitting = std::clamp<Index>((320 << 10) / tile_bytes / 6, 2, 8) * 6;
        block_tiles_ =
            std::min(divide_up(tiles_, grid_.row_parts), weight_bytes() > 4 << 20     ? 54
                                                         : weight_bytes() > 600 << 10 ? std::max<Index>(fitting, 24)
                                                                                      : fitting);
        // The odd line keeps the positions from competing for one cache set.
        in_spacing_ = (block_tiles_ * in_pitch_) | panel_width;
        out_spacing_ = (block_tiles_ * run_panels_ * panel_width) | panel_width;
        steps_at_ = reserve<int>(filter_.shape().inputs);
        rows_at_ = reserve<int>(block_tiles_);
        inputs_at_ = reserve<float>(in_spacing_ * size * size);
        sums_at_ = reserve<float>(out_spacing_ * size * size);
    }

    void run(const Frame& frame, int share) const override {
        int* steps = frame.scratch<int>(share, steps_at_);
        int* rows = frame.scratch<int>(share, rows_at_);
        std::iota(steps, steps + filter_.shape().inputs, 0);
        for (Index tile = 0; tile < block_tiles_; ++tile) rows[tile] = static_cast<int>(tile * in_pitch_);
        for_each_piece(grid_.rows(tiles_, share), tiles_, block_tiles_, [&](Range block) {
            transform_inputs(frame, block, frame.scratch(share, inputs_at_));
            for_each_panel_run(filter_, grid_.panels(filter_.panels(), share), run_panels_, [&](const PanelRun& run) {
                multiply(frame, share, block, run);
                transform_outputs(frame, block, run, frame.scratch(share, sums_at_));
            });
        });
    }

private:
    Index weight_bytes() const { return panel_floats_ * filter_.panels() * Index{sizeof(float)}; }

    // Visits a block's tiles by rows: visit(plane, top, tiles), with `top` in output pixels and `tiles` across.
    template <typename Visit>
    void for_each_tile_row(Range block, Visit visit) const {
        for_each_piece(block, across_, across_, [&](Range run) {
            const Index row = run.begin / across_;
            visit(row / down_, row % down_ * side_, Range{run.begin - row * across_, run.end - row * across_});
        });
    }

    void transform_inputs(const Frame& frame, Range block, float* transformed) const {
        const View& in = node_.inputs[0];
        WinogradTile tile{size_, in.last().extent, in_spacing_, 0, 0, 0, 0, in[2].stride, in[3].stride};
        const auto clipped = [&](Index position) { return static_cast<int>(std::clamp<Index>(position, 0, size_)); };
        for_each_tile_row(block, [&](Index plane, Index top, Range tiles) {
            const Index y = top - conv_.windows[1].pad;
            tile.top = clipped(-y), tile.bottom = clipped(in[2].extent - y);
            for (Index t = tiles.begin; t < tiles.end; ++t, transformed += in_pitch_) {
                const Index x = t * side_ - conv_.windows[2].pad;
                tile.left = clipped(-x), tile.right = clipped(in[3].extent - x);
                const bool meets = tile.top < tile.bottom && tile.left < tile.right;
                const Index first =
                    offset_of(in, 2, plane) + (y + tile.top) * in[2].stride + (x + tile.left) * in[3].stride;
                kernels_.winograd_input(tile, frame.at(in, meets ? first : 0), transformed);
            }
        });
    }

    void multiply(const Frame& frame, int share, Range block, const PanelRun& run) const {
        const int inputs = filter_.shape().inputs, positions = size_ * size_;
        const auto weights_at = [&](Index panel, Index position) {
            return reinterpret_cast<const std::byte*>(weights_ + panel * panel_floats_ +
                                                      position * inputs * panel_width);
        };
        Gemm gemm{.a = nullptr,
                  .rows = frame.scratch<int>(share, rows_at_),
                  .row_count = static_cast<int>(block.size()),
                  .steps = frame.scratch<int>(share, steps_at_),
                  .depth = inputs,
                  .kind = Weights::float32,
                  .weights = nullptr,
                  .panel_bytes = panel_floats_ * Index{sizeof(float)},
                  .columns = run.columns,
                  .epilogue = {.out_pitch = run_panels_ * panel_width}};
        const Index next_panel = (run.panel + divide_up(run.columns, panel_width)) % filter_.panels();
        for (Index position = 0; position < positions; ++position) {
            gemm.a = frame.scratch(share, inputs_at_) + position * in_spacing_ + Index{run.group} * inputs;
            gemm.weights = weights_at(run.panel, position);
            gemm.next_weights =
                position + 1 < positions ? weights_at(run.panel, position + 1) : weights_at(next_panel, 0);
            gemm.epilogue.out = frame.scratch(share, sums_at_) + position * out_spacing_;
            kernels_.gemm(gemm);
        }
    }

    void transform_outputs(const Frame& frame, Range block, const PanelRun& run, const float* sums) const {
        const View& out = node_.outputs[0];
        const Index height = out[2].extent, width = out[3].extent;
        const Index residual_row_pitch = node_.inputs[finisher_.residual()][2].stride;
        WinogradTile tile{size_, run.columns, out_spacing_, 0, 0, 0, 0, out[2].stride, out[3].stride};
        for_each_tile_row(block, [&](Index plane, Index top, Range tiles) {
            const Index left = tiles.begin * side_, first = (plane * height + top) * width + left;
            tile.bottom = static_cast<int>(std::min<Index>(side_, height - top));
            const Epilogue row = finisher_.place(frame, first, run.column).epilogue;
            for (Index t = 0; t < tiles.size(); ++t, sums += run_panels_ * panel_width) {
                Epilogue epilogue = row;
                epilogue.out = static_cast<float*>(row.out) + t * side_ * row.out_pitch;
                if (row.residual != nullptr) epilogue.residual += t * side_ * row.residual_pitch;
                tile.right = static_cast<int>(std::min<Index>(side_, width - left - t * side_));
                kernels_.winograd_output(tile, sums, epilogue, residual_row_pitch);
            }
            for (Index y = 0; y < tile.bottom && !finisher_.done_in_registers(); ++y) {
                finisher_.complete(finisher_.place(frame, first + y * width, run.column),
                                   std::min(width, tiles.end * side_) - left, run.columns);
            }
        });
    }

    const graph::Conv& conv_;
    const Filter& filter_;
    int size_, side_;
    Index across_, down_, tiles_;
    const float* weights_;
    Index panel_floats_;
    Finisher finisher_;
    Grid grid_;
    Index in_pitch_, run_panels_, block_tiles_, in_spacing_, out_spacing_;
    std::size_t steps_at_, rows_at_, inputs_at_, sums_at_;
};

}  // namespace

std::unique_ptr<Step> winograd_step(const Target& target, const Node& node, double direct_cycles) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const auto& [deep, high, wide] = conv.windows;
    const auto fits = [](const graph::Window& w) {
        return w.kernel == 3 && w.stride == 1 && w.dilation == 1 && w.outputs > 1;
    };
    const bool flat = deep.kernel == 1 && deep.stride == 1 && deep.pad == 0 && deep.outputs == node.inputs[0][1].extent;
    if (!target.winograd || !fits(high) || !fits(wide) || !flat || conv.pad_value != 0 ||
        !node.inputs[0].unit_stride(4) || conv.filter->type() == DataType::int8 ||
        node.outputs[0].type != DataType::float32) {
        return nullptr;
    }
    const double small = winograd_cycles(target.kernels, node, *conv.filter, 4);
    const double large = winograd_cycles(target.kernels, node, *conv.filter, 6);
    if (std::min(small, large) >= direct_cycles) return nullptr;
    return std::make_unique<WinogradConv>(target, node, conv, small < large ? 4 : 6, std::min(small, large));
}

}  // namespace dunnock::cpu
