#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/walk.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

// Rows of an image that is too large for the cache. The transforms would wait for memory and the products leave it
// idle, so each product starts to load a part of what the next transforms will touch.
struct Strip {
    const std::byte* first = nullptr;
    Index rows = 0, pitch = 0, bytes = 0;

    void fetch_part(Index index, Index parts) const {
        constexpr Index line = cache_line;
        const Range part = part_of(divide_up(bytes, line), index, parts).times(line);
        for (Index row = 0; row < rows; ++row) fetch_bytes<2>(first + row * pitch, part);
    }
};

// By blocks of tiles: transform their input, multiply at each position, and transform back.
class WinogradConv final : public Step {
public:
    WinogradConv(const Target& target, const Node& node, const graph::Conv& conv, const WinogradScheme& scheme)
        : Step(target, node, scheme.name),
          conv_(conv),
          filter_(*conv.filter),
          scheme_(scheme),
          across_(divide_up(node.outputs[0][3].extent, scheme.side)),
          inputs_(filter_.shape().inputs),
          in_pitch_(round_up(node.inputs[0].last().extent, panel_width) | (scheme.in_registers ? panel_width : 0)),
          finisher_(kernels_, node, 1),
          grid_(target.shares_for(scheme.cycles), scheme.tiles,
                !scheme.keeps_weights           ? 64
                : scheme.weight_bytes > 1 << 20 ? 20
                                                : 6,
                filter_.panels()) {
        const Index positions = Index{scheme.size} * scheme.size, panels = filter_.group_panels();
        shares = grid_.shares();
        streams_ = node.bytes() - static_cast<Index>(filter_.bytes()) > 16 << 20;
        run_panels_ = std::min<Index>(panels, panels % 4 == 0 || panels > 6 ? 4 : 6);
        if (scheme.keeps_weights) {
            weights_ = target.weights.winograd(conv.filter, scheme.form, scheme.size, scheme.depth, scheme.halves);
        } else if (inputs_ > 128) {
            run_panels_ = std::min<Index>(panels, 2);
        }
        // A block's transformed input and sums should stay in the second-level cache, unless that would have large
        // weights fetched for only a few tiles each time.
        const Index tile_bytes = (in_pitch_ * scheme.input_bytes + run_panels_ * step_bytes) * positions;
        const Index least_tiles = !scheme.keeps_weights || scheme.weight_bytes > 4 << 20 ? 64
                                  : scheme.weight_bytes > 600 << 10                      ? 24
                                                                                         : 12;
        block_tiles_ = std::max(least_tiles, std::min<Index>((320 << 10) / tile_bytes / 6, 8) * 6);
        block_tiles_ = std::min(block_tiles_, divide_up(scheme.tiles, grid_.row_parts));

        // The odd line keeps the positions from competing for one cache set.
        const Index slots = round_up<Index>(block_tiles_, scheme.in_registers ? WinogradFew::tiles : 1);
        const Index line_inputs = step_bytes / scheme.input_bytes;
        in_spacing_ = round_up(slots * in_pitch_, line_inputs) | line_inputs;
        out_spacing_ = (slots * run_panels_ * panel_width) | panel_width;
        weight_spacing_ = (run_panels_ * scheme.depth * panel_width) | panel_width;
        steps_at_ = reserve<int>(scheme.depth);
        rows_at_ = reserve<int>(block_tiles_);
        inputs_at_ = reserve<std::byte>(in_spacing_ * positions * scheme.input_bytes);
        sums_at_ = reserve<float>(out_spacing_ * positions);
        weights_at_ = reserve<float>(scheme.keeps_weights || scheme.in_registers ? 0 : weight_spacing_ * scheme.size);
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? scheme.side * temporary_line() : 0);

        rows = conv_rows(node, scheme.cycles, least_tiles * scheme.side * scheme.side);
        if (!scheme.keeps_weights || scratch_bytes > 256 << 10) rows.reset();
        if (!rows) return;
        rows->grain = scheme.side;
        rows->weight_bytes = static_cast<double>(scheme.weight_bytes + scratch_bytes);
    }

    void run(const Frame& frame, int share) const override {
        const Area all{0, {0, node_.outputs[0][2].extent}};
        run_tiles(frame, share, all, grid_.rows(scheme_.tiles, share), grid_.panels(filter_.panels(), share));
    }

    void run_rows(const Frame& frame, int share, Range band) const override {
        const Index height = node_.outputs[0][2].extent;
        for_each_piece(band, height, height, [&](Range part) {
            const Index plane = part.begin / height;
            const Area area{plane, {part.begin - plane * height, part.end - plane * height}};
            run_tiles(frame, share, area, {0, divide_up<Index>(part.size(), scheme_.side) * across_},
                      {0, filter_.panels()});
        });
    }

private:
    static constexpr Index step_bytes = Index{panel_width} * 4;

    // The floats in one line of a block's results, when they cannot go straight to the output.
    Index temporary_line() const { return std::min(block_tiles_, across_) * scheme_.side * run_panels_ * panel_width; }

    // What tiles are counted through: the same output rows of each plane from the first on.
    struct Area {
        Index first_plane;
        Range rows;
    };

    void run_tiles(const Frame& frame, int share, const Area& area, Range tiles, Range panels) const {
        int* steps = frame.scratch<int>(share, steps_at_);
        int* offsets = frame.scratch<int>(share, rows_at_);
        kernels_.count_up(steps, scheme_.depth, 0, 4 / scheme_.input_bytes);
        kernels_.count_up(offsets, block_tiles_, 0, in_pitch_);
        for_each_piece(tiles, scheme_.tiles, block_tiles_, [&](Range block) {
            transform_inputs(frame, area, block, frame.scratch<std::byte>(share, inputs_at_));
            const Range next{block.end, std::min(tiles.end, block.end + block.size())};
            const std::array ahead{strip_of(frame, area, block, false), strip_of(frame, area, next, true)};
            for_each_panel_run(filter_, panels, run_panels_, [&](const PanelRun& run) {
                scheme_.in_registers ? multiply_in_registers(frame, share, block, run)
                                     : multiply(frame, share, block, run,
                                                std::span(ahead).first(run.panel == panels.begin && streams_ ? 2 : 0));
                transform_outputs(frame, share, area, block, run);
            });
        });
    }

    // The input or output of those of a block's tiles that share its first row. Empty unless it is worth fetching.
    Strip strip_of(const Frame& frame, const Area& area, Range block, bool input) const {
        const View& view = input ? node_.inputs[0] : node_.outputs[0];
        if (!streams_ || block.size() <= 0 || frame.tensors[view.tensor].home == graph::Home::scratch ||
            view[3].stride <= 0 || view[3].stride > 2 * view.last().extent || (!input && grid_.panel_parts > 1))
            return {};
        Strip strip;
        const Range first_row{block.begin, std::min(block.end, (block.begin / across_ + 1) * across_)};
        for_each_tile_row(area, first_row, [&](Index plane, Index top, Range tiles) {
            const auto covered = [&](int axis, Range outputs) {
                const Index pad = input ? conv_.windows[axis - 1].pad : 0, more = input ? scheme_.kernel - 1 : 0;
                return Range{std::max<Index>(outputs.begin - pad, 0),
                             std::min<Index>(outputs.end - pad + more, view[axis].extent)};
            };
            const Range down = covered(2, {top, top + scheme_.side}), across = covered(3, tiles.times(scheme_.side));
            if (down.size() <= 0 || across.size() <= 0) return;
            const Index first = offset_of(view, 2, plane) + down.begin * view[2].stride + across.begin * view[3].stride;
            const auto size = static_cast<Index>(size_of(view.type));
            strip = {frame.at<std::byte>(view, first), down.size(), view[2].stride * size,
                     ((across.size() - 1) * view[3].stride + view.last().extent) * size};
        });
        return strip;
    }

    // Visits a block's tiles by rows: visit(plane, top, tiles), with `top` in output pixels and `tiles` across.
    template <typename Visit>
    void for_each_tile_row(const Area& area, Range block, Visit visit) const {
        const Index down = divide_up<Index>(area.rows.size(), scheme_.side);
        for_each_piece(block, across_, across_, [&](Range run) {
            const Index row = run.begin / across_;
            visit(area.first_plane + row / down, area.rows.begin + row % down * scheme_.side,
                  Range{run.begin - row * across_, run.end - row * across_});
        });
    }

    void transform_inputs(const Frame& frame, const Area& area, Range block, std::byte* transformed) const {
        const View& in = node_.inputs[0];
        WinogradTile tile{in.last().extent, in_spacing_, in[2].stride, in[3].stride};
        tile.reads_codes = in.type == DataType::int8, tile.code_scale = conv_.input_scale;
        const Index pixel_bytes = in[3].stride * static_cast<Index>(size_of(in.type));
        const auto clipped = [&](Index position) {
            return static_cast<int>(std::clamp<Index>(position, 0, scheme_.size));
        };
        const Index end = std::min<Index>(in[2].extent, conv_.windows[1].input(area.rows.end - 1, scheme_.kernel));
        for_each_tile_row(area, block, [&](Index plane, Index top, Range tiles) {
            const Index y = top - conv_.windows[1].pad;
            tile.top = clipped(-y), tile.bottom = clipped(end - y);
            const std::byte* row =
                tile.top < tile.bottom
                    ? frame.at<std::byte>(in, offset_of(in, 2, plane) + (y + tile.top) * in[2].stride)
                    : nullptr;
            for (Index t = tiles.begin; t < tiles.end; ++t, transformed += in_pitch_ * scheme_.input_bytes) {
                const Index x = t * scheme_.side - conv_.windows[2].pad;
                tile.left = clipped(-x), tile.right = clipped(in[3].extent - x);
                const bool meets = row != nullptr && tile.left < tile.right;
                scheme_.form.input(tile, meets ? row + (x + tile.left) * pixel_bytes : row, transformed);
            }
        });
    }

    // Slots past the block's last tile hold stale numbers, whose sums go unused.
    void multiply_in_registers(const Frame& frame, int share, Range block, const PanelRun& run) const {
        for (int panel = run.panel, column = 0; column < run.columns; ++panel, column += panel_width) {
            for (Index tile = 0; tile < block.size(); tile += WinogradFew::tiles) {
                kernels_.winograd_few(
                    {weights_kind(filter_), filter_.panel(panel),
                     filter_.panel(std::min(panel + 1, filter_.panels() - 1)), static_cast<int>(inputs_),
                     frame.scratch(share, inputs_at_) + tile * in_pitch_ + run.group * inputs_, in_spacing_, in_pitch_,
                     frame.scratch(share, sums_at_) + tile * run_panels_ * panel_width + column, out_spacing_,
                     run_panels_ * panel_width});
            }
        }
    }

    void multiply(const Frame& frame, int share, Range block, const PanelRun& run, std::span<const Strip> ahead) const {
        const Index size = scheme_.size, positions = size * size, position_bytes = scheme_.depth * step_bytes;
        const int panels = divide_up(run.columns, panel_width), next_panel = (run.panel + panels) % filter_.panels();
        const auto kept = [&](Index panel, Index position) {
            return weights_ + (panel * positions + position) * position_bytes;
        };
        auto* fresh = frame.scratch<std::byte>(share, weights_at_);
        Gemm gemm{.a = nullptr,
                  .rows = frame.scratch<int>(share, rows_at_),
                  .row_count = static_cast<int>(block.size()),
                  .steps = frame.scratch<int>(share, steps_at_),
                  .depth = static_cast<int>(scheme_.depth),
                  .kind = Weights::float32,
                  .weights = nullptr,
                  .panel_bytes = (scheme_.keeps_weights ? positions : 1) * position_bytes,
                  .columns = run.columns,
                  .dense_steps = static_cast<int>(scheme_.depth),
                  .epilogue = {.out_pitch = run_panels_ * panel_width}};
        const Index next_bytes =
            std::min(panels, filter_.panels() - next_panel) * static_cast<Index>(filter_.panel_bytes());
        for (Index position = 0; position < positions; ++position) {
            if (scheme_.keeps_weights) {
                gemm.weights = kept(run.panel, position);
                gemm.next_weights = position + 1 < positions ? kept(run.panel, position + 1) : kept(next_panel, 0);
            } else {
                for (int panel = 0; panel < panels && position % size == 0; ++panel) {
                    scheme_.form.weights(static_cast<int>(position / size), weights_kind(filter_),
                                         filter_.panel(run.panel + panel), static_cast<int>(inputs_),
                                         fresh + panel * position_bytes, weight_spacing_);
                }
                gemm.weights = fresh + position % size * weight_spacing_ * 4;
                gemm.next_weights = filter_.panel(next_panel) + next_bytes * position / positions;
            }
            gemm.a = frame.scratch<std::byte>(share, inputs_at_) +
                     (position * in_spacing_ + run.group * inputs_) * scheme_.input_bytes;
            gemm.epilogue.out = frame.scratch(share, sums_at_) + position * out_spacing_;
            for (const Strip& strip : ahead) strip.fetch_part(position, positions);
            scheme_.gemm(gemm);
        }
    }

    void transform_outputs(const Frame& frame, int share, const Area& area, Range block, const PanelRun& run) const {
        const float* sums = frame.scratch(share, sums_at_);
        const View& out = node_.outputs[0];
        const Index height = out[2].extent, width = out[3].extent, side = scheme_.side;
        WinogradTile tile{run.columns, out_spacing_, 0, 0};
        for_each_tile_row(area, block, [&](Index plane, Index top, Range tiles) {
            const Index left = tiles.begin * side, first = (plane * height + top) * width + left;
            tile.bottom = static_cast<int>(std::min(side, area.rows.end - top));
            const auto place_of = [&](Index y) {
                float* temporary =
                    finisher_.needs_temporary() ? frame.scratch(share, temporary_at_) + y * temporary_line() : nullptr;
                return finisher_.place(frame, first + y * width, run.column, {temporary, run.columns});
            };
            Epilogue row = place_of(0).epilogue;
            if (finisher_.needs_temporary()) row.out_line_pitch = temporary_line();
            for (Index t = 0; t < tiles.size(); ++t, sums += run_panels_ * panel_width) {
                tile.right = static_cast<int>(std::min(side, width - left - t * side));
                scheme_.form.output(tile, sums, from_row(row, t * side));
            }
            for (Index y = 0; y < tile.bottom && !finisher_.done_in_registers(); ++y) {
                finisher_.complete(place_of(y), std::min(width, tiles.end * side) - left, run.columns);
            }
        });
    }

    const graph::Conv& conv_;
    const Filter& filter_;
    WinogradScheme scheme_;
    Index across_, inputs_, in_pitch_;
    Finisher finisher_;
    Grid grid_;
    bool streams_;  // the images are too large for the cache
    const std::byte* weights_ = nullptr;
    Index run_panels_, block_tiles_, in_spacing_, out_spacing_, weight_spacing_;
    std::size_t steps_at_, rows_at_, inputs_at_, sums_at_, weights_at_, temporary_at_;
};

}  // namespace

std::unique_ptr<Step> winograd_step(const Target& target, const Node& node, const WinogradScheme& scheme) {
    return std::make_unique<WinogradConv>(target, node, std::get<graph::Conv>(node.primitive), scheme);
}

}  // namespace dunnock::cpu
