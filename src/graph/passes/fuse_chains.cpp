#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

bool uses(std::span<const Link> links, int operand) {
    return std::any_of(links.begin(), links.end(), [&](const Link& link) { return link.operand == operand; });
}

// Multiplies a scale or a bias, which may be absent, by y, or adds y to it.
void fold(Mat& vector, int channels, Op op, const float* y, std::ptrdiff_t step) {
    // A layer's own is copied first. One that only this node holds came from an earlier fold.
    if (vector.empty()) {
        vector = allocate({channels});
        vector.fill(op == Op::mul ? 1.0F : 0.0F);
    } else if (vector.refcount == nullptr || __atomic_load_n(vector.refcount, __ATOMIC_ACQUIRE) > 1) {
        vector = mat_of(elements(vector).first(channels));
    }
    float* x = elements(vector).data();
    const auto combine = [&](auto function) {
        if (step == 0) {
            const float number = *y;
#pragma omp simd
            for (int c = 0; c < channels; ++c) x[c] = function(x[c], number);
        } else {
#pragma omp simd
            for (int c = 0; c < channels; ++c) x[c] = function(x[c], y[c * step]);
        }
    };
    op == Op::mul ? combine(std::multiplies()) : combine(std::plus());
}

class ChainFusion {
public:
    explicit ChainFusion(Graph& graph) : graph_(graph), readers_(count_readers(graph)), producer_(readers_.size(), -1) {
        for (const int tensor : graph.outputs) ++readers_[tensor];
    }

    void run() {
        for (int index = 0; Node & node : graph_.nodes) {
            while (node.is<Map>() && absorb_a_producer(node)) {
            }
            if (node.is<Conv>()) fold_into_conv(node);
            for (const View& view : node.outputs) producer_[view.tensor] = index;
            ++index;
        }
        std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
    }

private:
    void drop_input(Node& node, int input) {
        --readers_[node.inputs[input].tensor];
        node.inputs.erase(node.inputs.begin() + input);
        for (Link& link : node.chain) link.operand -= link.operand > input ? 1 : 0;
    }

    // x * sigmoid(x) and its like, spelled as two layers, become one function of one input.
    void recognise_gates(Node& map) {
        for (int input = static_cast<int>(map.inputs.size()) - 1; input > 0; --input) {
            if (!(map.inputs[input] == map.inputs[0])) continue;
            for (Link& link : map.chain) link.operand = link.operand == input ? Link::start : link.operand;
            drop_input(map, input);
        }
        auto& chain = map.chain;
        if (chain.size() < 2 || chain[1].function.op != Op::mul || chain[1].operand != Link::start) return;
        Function& gate = chain[0].function;
        if (gate.op != Op::sigmoid && gate.op != Op::hard_sigmoid) return;
        gate = gate.op == Op::sigmoid ? Function{Op::swish, 1} : Function{Op::hard_swish, gate.y, gate.z};
        chain.erase(chain.begin() + 1);
    }

    // The chain may start from either operand of its first link. The one that was computed last is tried first.
    bool absorb_a_producer(Node& map) {
        recognise_gates(map);
        const int other = map.chain.empty() ? Link::constant : map.chain[0].operand;
        const auto reversed = other > 0 ? swapped(map.chain[0].function.op) : std::nullopt;
        if (!reversed || uses(std::span(map.chain).subspan(1), other) || uses(map.chain, Link::start))
            return absorb(map);
        const auto swap_operands = [&] {
            std::swap(map.inputs[0], map.inputs[other]);
            map.chain[0].function.op = swapped(map.chain[0].function.op).value();
        };
        const bool other_is_later = producer_[map.inputs[other].tensor] > producer_[map.inputs[0].tensor];
        if (!other_is_later && absorb(map)) return true;
        swap_operands();
        if (absorb(map)) return true;
        swap_operands();
        return other_is_later && absorb(map);
    }

    bool can_extend(const Node& producer, const Node& map) const {
        if (producer.chain.size() + map.chain.size() > Node::max_links) return false;
        if (producer.inputs.size() + map.inputs.size() - 1 > Node::max_inputs) return false;
        if (!producer.chain.empty() && uses(map.chain, Link::start)) return false;
        if (producer.outputs[0].type != DataType::float32 || map.inputs[0].type != DataType::float32) return false;
        if (producer.is<Map>()) return true;
        return (producer.is<Conv>() || producer.is<MatMul>() || producer.is<Norm>()) &&
               std::all_of(map.inputs.begin(), map.inputs.end(), is_float) &&
               (is_float(map.outputs[0]) || map.outputs[0].type == DataType::int8);
    }

    // Replaces the Map with the producer of its first input, extended by the Map's chain.
    bool absorb(Node& map) {
        const View& joint = map.inputs[0];
        if (readers_[joint.tensor] != 1 || producer_[joint.tensor] < 0) return false;
        Node& producer = graph_.nodes[producer_[joint.tensor]];
        if (!can_extend(producer, map) || !covers_tensor(graph_, joint)) return false;

        // Both nodes walk the joint tensor in memory order, which takes the Map's views to the producer's axes.
        const auto map_order = joint.memory_order(), producer_order = producer.outputs[0].memory_order();
        if (!map.outputs[0].permuted(map_order).contiguous()) return false;
        const View sorted = producer.outputs[0].permuted(producer_order);
        Views operands;
        for (std::size_t input = 1; input < map.inputs.size(); ++input) {
            const auto view = map.inputs[input].permuted(map_order).reshaped(sorted);
            if (!view) return false;
            operands.push_back(*view);
            for (int axis = 0; axis < sorted.rank; ++axis) operands.back()[producer_order[axis]] = (*view)[axis];
        }

        const int shift = static_cast<int>(producer.inputs.size()) - 1;
        producer.inputs.insert(producer.inputs.end(), operands.begin(), operands.end());
        for (const Link& link : map.chain) {
            producer.chain.push_back({link.function, link.operand > 0 ? link.operand + shift : link.operand});
        }
        producer.outputs[0].tensor = map.outputs[0].tensor;
        producer.outputs[0].type = map.outputs[0].type;
        producer.origins.insert(producer.origins.end(), map.origins.begin(), map.origins.end());
        map = std::move(producer);  // which is left without outputs
        return true;
    }

    // A link's second operand as a constant for each output channel, with the step from one to the next.
    std::optional<std::pair<const float*, int>> channel_constants(const Node& node, const Link& link) const {
        if (link.operand == Link::constant) return std::pair(&link.function.y, 0);
        const View& view = node.inputs[link.operand];
        const Tensor& tensor = graph_.tensors[view.tensor];
        const auto varies = [](const Axis& axis) { return axis.extent > 1 && axis.stride != 0; };
        if (tensor.home != Home::constant || std::any_of(&view[0], &view.last(), varies)) return std::nullopt;
        return std::pair(&graph_.constants[tensor.slot][view.offset], view.last().stride);
    }

    // BatchNorm, Scale and Bias end up here. The weights stay as they are, so fp16 ones lose nothing.
    void fold_into_conv(Node& node) {
        Conv& conv = std::get<Conv>(node.primitive);
        const int channels = node.outputs[0].last().extent;
        while (!node.chain.empty() && !uses(node.chain, Link::start)) {
            const Link link = node.chain[0];
            const Op op = link.function.op;
            const auto constants = op == Op::mul || op == Op::add ? channel_constants(node, link) : std::nullopt;
            if (!constants) return;
            const auto [y, step] = *constants;
            if (op == Op::mul) fold(conv.scale, channels, op, y, step);
            if (op == Op::add || !conv.bias.empty()) fold(conv.bias, channels, op, y, step);
            node.chain.erase(node.chain.begin());
            if (link.operand > 0 && !uses(node.chain, link.operand)) drop_input(node, link.operand);
        }
    }

    Graph& graph_;
    std::vector<int> readers_, producer_;  // by tensor
};

}  // namespace

void fuse_chains(Graph& graph) { ChainFusion(graph).run(); }

}  // namespace dunnock::graph
