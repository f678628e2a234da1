#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// One row by a filter, as in a classifier's head or in decoding a token. Each weight is used once, so the pace is that
// of memory, and each share reads its panels as one stream.
class LoneRowStep final : public Step {
public:
    LoneRowStep(const Target& target, const Node& node, const Filter& filter)
        : Step(target, node, "conv"),
          input_(node.inputs[0]),
          weights_{.codes = filter.panel(0),
                   .panel_bytes = static_cast<Index>(filter.panel_bytes()),
                   .scales = nullptr,
                   .bits = static_cast<int>(8 * size_of(filter.type())),
                   .block = filter.shape().row_length(),
                   .depth = filter.shape().row_length(),
                   .columns = filter.shape().outputs},
          panels_(filter.panels()),
          finisher_(kernels_, node, 1) {
        shares = std::min(target.shares_for(static_cast<double>(filter.bytes()) / 24), panels_);
        if (filter.block_bits() == 0) return;
        weights_.scales = filter.block_scales(0);
        weights_.bits = filter.block_bits();
        weights_.block = filter.block_length();
    }

    void warm_up(int share) const override {
        const BlockPanels own = weights_of(part_of(panels_, share, shares));
        const Index bytes = std::min<Index>(own.panel_bytes, 4096);
        fetch_bytes(own.codes, {0, bytes});
        if (own.scales != nullptr) fetch_bytes(own.scales, {0, bytes / 32 * Index{sizeof(float)}});
    }

    void run(const Frame& frame, int share) const override {
        const Range panels = part_of(panels_, share, shares);
        const BlockPanels own = weights_of(panels);
        const Finisher::Place place = finisher_.place(frame, 0, panels.begin * panel_width);
        kernels_.gemv_blocks(own, frame.at(input_), place.epilogue);
        finisher_.complete(place, 1, own.columns);
    }

private:
    BlockPanels weights_of(Range panels) const {
        BlockPanels part = weights_;
        part.codes += panels.begin * part.panel_bytes;
        if (part.scales != nullptr) part.scales += panels.begin * divide_up(part.depth, part.block) * panel_width;
        part.columns =
            static_cast<int>(std::min<Index>(part.columns, panels.end * panel_width) - panels.begin * panel_width);
        return part;
    }

    View input_;
    BlockPanels weights_;
    int panels_;
    Finisher finisher_;
};

}  // namespace

std::unique_ptr<Step> lone_row_step(const Target& target, const Node& node) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const Filter& filter = *conv.filter;
    const View &in = node.inputs[0], &out = node.outputs[0];
    if (out.count() != out.last().extent || filter.shape().groups != 1 || filter.type() == DataType::int8 ||
        in.type != DataType::float32 || out.type != DataType::float32 || !in.contiguous())
        return nullptr;
    for (int axis = 0; axis < 3; ++axis) {
        const graph::Window& window = conv.windows[axis];
        if (window.pad != 0 || window.dilation != 1 || window.kernel != in[axis + 1].extent) return nullptr;
    }
    return std::make_unique<LoneRowStep>(target, node, filter);
}

}  // namespace dunnock::cpu
