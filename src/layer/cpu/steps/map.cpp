#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

class MapStep final : public Step {
public:
    MapStep(const Target& target, const Node& node) : Step(target, node, "map"), count_(node.outputs[0].count()) {
        const double cycles = static_cast<double>(count_) / kernels_.lanes * (1 + chain_cycles(node.chain));
        shares = target.shares_for(cycles);
        views_ = node.inputs;
        views_.push_back(node.outputs[0]);
        if (!enlarge_blocks()) rows = RowMap{.cycles = cycles};
    }

    // The last two axes are the lines and columns of each block. Threads take whole lines when there are enough.
    // They divide the axis that is outermost in memory wherever it has moved, or they would fight over cache lines.
    void run(const Frame& frame, int share) const override {
        const Index width = views_.back().last().extent, lines = count_ / width;
        if (outermost_ > 0 && outermost_ == views_.back().rank - 2) {
            const Index height = views_.back()[outermost_].extent;
            const Range part = part_of(height, share, shares);
            for (Index first = 0; first < lines; first += height)
                run_block(frame, {first + part.begin, first + part.end}, {0, width});
            return;
        }
        if (lines >= 8 * Index{shares} && outermost_ == 0)
            return run_block(frame, part_of(lines, share, shares), {0, width});
        const Range columns = part_of(divide_up(width, panel_width), share, shares).times(panel_width);
        if (columns.size() > 0) run_block(frame, {0, lines}, {columns.begin, std::min(width, columns.end)});
    }

    void run_rows(const Frame& frame, int /*share*/, Range band) const override {
        const Index width = views_.back().last().extent;
        for (Range left = band.times(count_ / rows->count()); left.size() > 0;) {
            const Index line = left.begin / width, column = left.begin % width;
            const Index lines = column == 0 ? std::max<Index>(1, left.size() / width) : 1,
                        columns = std::min(width - column, left.size());
            run_block(frame, {line, line + lines}, {column, column + columns});
            left.begin += lines * columns;
        }
    }

private:
    // Reorders the axes where memory order would leave vectors nearly empty or blocks tiny. Returns whether it did.
    bool enlarge_blocks() {
        const View& out = views_.back();
        const int columns = out.rank - 1, lines = columns - 1;
        bool reordered = false;
        const auto bring_longest_to = [&](int place) {
            const auto* longest = std::max_element(&out[0], &out[place] + 1,
                                                   [](graph::Axis a, graph::Axis b) { return a.extent < b.extent; });
            const auto axis = static_cast<int>(longest - &out[0]);
            if (axis == place || longest->extent < 16) return;
            for (View& view : views_) std::swap(view[axis], view[place]);
            if (axis == outermost_ && out[place].extent >= 16 * shares) outermost_ = place;
            reordered = true;
        };
        if (out[columns].extent <= 4) bring_longest_to(columns);
        if (lines > 0 && Index{out[lines].extent} * out[columns].extent < 512) bring_longest_to(lines);
        return reordered;
    }

    void run_block(const Frame& frame, Range lines, Range columns) const {
        const View& out = views_.back();
        const Index height = out.rank > 1 ? out[out.rank - 2].extent : 1;
        for_each_piece(lines, height, height, [&](Range block) {
            const auto block_of = [&](const View& view) -> Block<void> {
                const Index first = offset_of(view, view.rank - 1, block.begin) + columns.begin * view.last().stride;
                return {frame.at<void>(view, first), view.rank > 1 ? view[view.rank - 2].stride : 0,
                        view.last().stride};
            };
            Operands operands{};
            for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
                const Block<void> operand = block_of(views_[i]);
                operands[i] = {operand.data, operand.pitch, operand.stride};
            }
            run_chain(kernels_, node_, node_.chain, node_.inputs[0].type, operands, block_of(out), block.size(),
                      columns.size());
        });
    }

    Index count_;
    int outermost_ = 0;   // where that axis is now, if it is long enough to deal
    graph::Views views_;  // the inputs, then the output
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Map& /*map*/, Steps& steps) {
    steps.push_back(std::make_unique<MapStep>(target, node));
}

}  // namespace dunnock::cpu
