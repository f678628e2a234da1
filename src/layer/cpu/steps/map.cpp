#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

class MapStep final : public Step {
public:
    MapStep(const Target& target, const Node& node) : Step(target, node, "map"), count_(node.outputs[0].count()) {
        shares = target.shares_for(static_cast<double>(count_) / kernels_.lanes * (1 + chain_cycles(node.chain)));
    }

    // The last two axes are the rows and columns of each block. Threads take whole rows when there are enough.
    void run(const Frame& frame, int share) const override {
        const View& out = node_.outputs[0];
        const Index width = out.last().extent, rows = count_ / width;
        const bool by_rows = rows >= 8 * Index{shares};
        const Range vectors = part_of(divide_up(width, panel_width), share, shares);
        const Range columns =
            by_rows ? Range{0, width} : Range{vectors.begin * panel_width, std::min(width, vectors.end * panel_width)};
        if (columns.size() <= 0) return;
        const Index height = out.rank > 1 ? out[out.rank - 2].extent : 1;
        for_each_piece(by_rows ? part_of(rows, share, shares) : Range{0, rows}, height, height, [&](Range block) {
            const auto block_of = [&](const View& view) -> Block<void> {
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

private:
    Index count_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Map& /*map*/, Steps& steps) {
    steps.push_back(std::make_unique<MapStep>(target, node));
}

}  // namespace dunnock::cpu
