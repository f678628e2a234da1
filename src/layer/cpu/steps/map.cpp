#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

class MapStep final : public Step {
public:
    MapStep(const Target& target, const Node& node) : Step(target, node, "map"), count_(node.outputs[0].count()) {
        const double cycles = static_cast<double>(count_) / kernels_.lanes * (1 + chain_cycles(node.chain));
        shares = target.shares_for(cycles);
        const View& out = node.outputs[0];
        line_axis_ = out.rank - 2;
        for (int axis = 0; axis < out.rank - 2; ++axis) {
            const bool is_tiny = Index{out[out.rank - 2].extent} * out.last().extent < 512;
            if (is_tiny && out[axis].extent > out[line_axis_].extent) line_axis_ = axis;
        }
        if (line_axis_ == out.rank - 2) rows = RowMap{.cycles = cycles};
    }

    // A block has the last axis as columns and, unless that would make it tiny, the one before as lines.
    // Threads take whole lines when there are enough.
    void run(const Frame& frame, int share) const override {
        const Index width = node_.outputs[0].last().extent, lines = count_ / width;
        if (lines >= 8 * Index{shares}) return run_block(frame, part_of(lines, share, shares), {0, width});
        const Range columns = part_of(divide_up(width, panel_width), share, shares).times(panel_width);
        if (columns.size() > 0) run_block(frame, {0, lines}, {columns.begin, std::min(width, columns.end)});
    }

    void run_rows(const Frame& frame, int /*share*/, Range band) const override {
        const Index width = node_.outputs[0].last().extent;
        for (Range left = band.times(count_ / rows->count()); left.size() > 0;) {
            const Index line = left.begin / width, column = left.begin % width;
            const Index lines = column == 0 ? std::max<Index>(1, left.size() / width) : 1,
                        columns = std::min(width - column, left.size());
            run_block(frame, {line, line + lines}, {column, column + columns});
            left.begin += lines * columns;
        }
    }

private:
    void run_block(const Frame& frame, Range lines, Range columns) const {
        const View& out = node_.outputs[0];
        const Index height = out.rank > 1 ? out[line_axis_].extent : 1;
        for_each_piece(lines, height, height, [&](Range block) {
            const auto block_of = [&](View view) -> Block<void> {
                if (view.rank > 2) std::swap(view[line_axis_], view[view.rank - 2]);
                const Index first = offset_of(view, view.rank - 1, block.begin) + columns.begin * view.last().stride;
                return {frame.at<void>(view, first), view.rank > 1 ? view[view.rank - 2].stride : 0,
                        view.last().stride};
            };
            Operands operands{};
            for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
                const Block<void> operand = block_of(node_.inputs[i]);
                operands[i] = {operand.data, operand.pitch, operand.stride};
            }
            run_chain(kernels_, node_, node_.chain, node_.inputs[0].type, operands, block_of(out), block.size(),
                      columns.size());
        });
    }

    Index count_;
    int line_axis_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Map& /*map*/, Steps& steps) {
    steps.push_back(std::make_unique<MapStep>(target, node));
}

}  // namespace dunnock::cpu
