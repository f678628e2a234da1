#include "layer/cpu/steps/rotation.h"

#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

using graph::Link;
using graph::Op;

constexpr int rotating_links = 3;

// Each view is [..., rows, pairs], of the first members.
struct Pairs {
    View in, cosines, sines, out;
    Index in_gap, out_gap;
};

class RotationStep final : public Step {
public:
    RotationStep(const Target& target, std::span<const Node> both, const Pairs& pairs)
        : Step(target, both[1], "rotate"), pairs_(pairs) {
        nodes = both;
        shares = target.shares_for(static_cast<double>(node_.outputs[0].count()) / kernels_.lanes * 3);
    }

    void run(const Frame& frame, int share) const override {
        const int axes = pairs_.out.rank - 1, width = pairs_.out.last().extent;
        const Index height = pairs_.out[axes - 1].extent;
        for_each_piece(part_of(count_of(pairs_.out, axes), share, shares), height, height, [&](Range rows) {
            const auto block_of = [&](const View& view) -> Block<float> {
                return {frame.at(view, offset_of(view, axes, rows.begin)), view[axes - 1].stride, view.last().stride};
            };
            const auto source = [&](const View& view) -> Block<const float> {
                const Block<float> block = block_of(view);
                return {block.data, block.pitch, block.stride};
            };
            const Block<float> out = block_of(pairs_.out);
            kernels_.rotate({source(pairs_.in), source(pairs_.cosines), source(pairs_.sines), out, pairs_.in_gap,
                             pairs_.out_gap, static_cast<int>(rows.size()), width});
            const auto rest = std::span(node_.chain).subspan(rotating_links);
            // Members that are neighbours make one dense row, and otherwise two.
            for (Index member = 0; !rest.empty() && member * out.stride < 2; ++member) {
                float* first = out.data + member * pairs_.out_gap;
                run_chain(kernels_, node_, rest, DataType::float32, {{{first, out.pitch}}}, {first, out.pitch},
                          rows.size(), width * out.stride);
            }
        });
    }

private:
    Pairs pairs_;
};

// Whether the first is x * cos, and the second a * b * c + that, and then functions of the result alone.
bool has_rotating_chains(const Node& first, const Node& second) {
    const auto is = [](const Link& link, Op op, int operand) {
        return link.function.op == op && link.operand == operand;
    };
    const auto has_floats = [](const Node& node) {
        return graph::is_float(node.outputs[0]) && std::all_of(node.inputs.begin(), node.inputs.end(), graph::is_float);
    };
    const graph::Links& chain = second.chain;
    return first.is<graph::Map>() && second.is<graph::Map>() && first.chain.size() == 1 &&
           is(first.chain[0], Op::mul, 1) && chain.size() >= rotating_links && is(chain[0], Op::mul, 1) &&
           is(chain[1], Op::mul, 2) && is(chain[2], Op::add, 3) && has_floats(first) && has_floats(second) &&
           std::all_of(chain.begin() + rotating_links, chain.end(),
                       [](const Link& link) { return link.operand == Link::constant; });
}

// The only axis along which the view changes, if it is a constant that goes from -1 to 1 there.
std::optional<int> axis_of_signs(const graph::Graph& graph, const View& signs) {
    const graph::Tensor& tensor = graph.tensors[signs.tensor];
    const auto varies = [](graph::Axis axis) { return axis.stride != 0; };
    const auto axes = signs.all();
    const auto axis = std::find_if(axes.begin(), axes.end(), varies);
    if (tensor.home != graph::Home::constant || std::count_if(axes.begin(), axes.end(), varies) != 1) return {};
    const float* values = &graph.constants[tensor.slot][signs.offset];
    if (axis->extent != 2 || values[0] != -1 || values[axis->stride] != 1) return {};
    return static_cast<int>(axis - axes.begin());
}

std::optional<Pairs> pairs_of(const graph::Graph& graph, const Node& first, const Node& second) {
    // The first node's axes are sorted by its product, so the second's must be too.
    const auto order = second.inputs[3].memory_order();
    const auto input = [&](int index) { return second.inputs[index].permuted(order); };
    const View out = second.outputs[0].permuted(order);
    const std::optional<int> member = axis_of_signs(graph, input(2));
    if (!member || first.outputs[0].count() != out.count()) return {};
    const auto in = first.inputs[0].reshaped(out), cosines = first.inputs[1].reshaped(out),
               product = first.outputs[0].reshaped(out);
    if (!in || !cosines || !product || !(*product == input(3))) return {};
    Pairs pairs{*in, *cosines, input(1), out, (*in)[*member].stride, out[*member].stride};
    View swapped = *in;
    swapped.offset += swapped[*member].stride;
    swapped[*member].stride *= -1;
    if (!(swapped == input(0)) || pairs.cosines[*member].stride != 0 || pairs.sines[*member].stride != 0) return {};
    for (View* view : {&pairs.in, &pairs.cosines, &pairs.sines, &pairs.out}) {
        view->erase(*member);
        while (view->rank < 2) view->insert(0, {});
    }
    const int step = pairs.in_gap == 1 && pairs.out_gap == 1 ? 2 : 1;
    if (pairs.in.last().stride != step || pairs.out.last().stride != step || pairs.cosines.last().stride != 1 ||
        pairs.sines.last().stride != 1)
        return {};
    return pairs;
}

}  // namespace

bool Rotations::has_one_reader(int tensor) {
    if (readers_.empty()) {
        readers_.resize(graph_.tensors.size());
        for (const int output : graph_.outputs) ++readers_[output];
        for (const Node& node : graph_.nodes) {
            for (const View& view : node.inputs) ++readers_[view.tensor];
        }
    }
    return readers_[tensor] == 1;
}

std::unique_ptr<Step> Rotations::step_at(const Target& target, std::size_t index) {
    if (index + 1 == graph_.nodes.size()) return nullptr;
    const auto both = std::span(graph_.nodes).subspan(index, 2);
    const auto pairs = has_rotating_chains(both[0], both[1]) ? pairs_of(graph_, both[0], both[1]) : std::nullopt;
    if (!pairs) return nullptr;
    // The first product is never stored, so nothing else may want it.
    const View& product = both[1].inputs[3];
    if (!(product == both[1].outputs[0]) && !has_one_reader(product.tensor)) return nullptr;
    return std::make_unique<RotationStep>(target, both, *pairs);
}

}  // namespace dunnock::cpu
