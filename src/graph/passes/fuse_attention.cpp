#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

class AttentionFusion {
public:
    AttentionFusion(Graph& graph, int widest, int fewest)
        : graph_(graph), widest_(widest), fewest_(fewest), uses_(graph.tensors.size()), writer_(uses_.size()) {
        for (Node& node : graph.nodes) {
            for (const View& view : node.inputs) ++uses_[view.tensor];
            for (const View& view : node.outputs) ++uses_[view.tensor], writer_[view.tensor] = &node;
        }
    }

    void run() {
        for (Node& node : graph_.nodes) {
            if (node.is<MatMul>() && node.chain.empty()) fuse(node);
        }
        std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
    }

private:
    // The node that writes the view's whole tensor row-major, for this view alone to read in the same order.
    Node* private_writer(const View& view) const {
        const Tensor& tensor = graph_.tensors[view.tensor];
        if (tensor.home != Home::arena || uses_[view.tensor] != 2) return nullptr;
        const auto whole = [&](const View& v) {
            return v.type == DataType::float32 && v.count() == tensor.count && v.contiguous();
        };
        Node* writer = writer_[view.tensor];
        return whole(view) && whole(writer->outputs[0]) ? writer : nullptr;
    }

    void fuse(Node& blend) {
        const View& weights = blend.inputs[0];
        if (weights[weights.rank - 2].extent < fewest_) return;
        Node* softmax = private_writer(weights);
        if (softmax == nullptr || !softmax->is<Softmax>()) return;
        const int axis = std::get<Softmax>(softmax->primitive).axis;
        if (softmax->inputs[0][axis].extent != weights.last().extent || !softmax->inputs[0].unit_stride(axis)) return;
        Node* scores = private_writer(softmax->inputs[0]);
        if (scores == nullptr || !scores->is<MatMul>() || scores->inputs[0].last().extent > widest_) return;
        View same = scores->outputs[0];
        same.tensor = weights.tensor;
        if (!(same == weights)) return;

        Attention attention;
        Views inputs{scores->inputs[0], scores->inputs[1], blend.inputs[1]};
        auto link = scores->chain.begin();
        const auto end = scores->chain.end();
        for (; link != end && link->operand == Link::constant; ++link) {
            if (link->function.op != Op::mul && link->function.op != Op::div) return;
            attention.scale = link->function(attention.scale);
        }
        if (link != end && link->function.op == Op::add && link->operand != Link::start)
            inputs.push_back(scores->inputs[link++->operand]);
        if (link != end) return;

        blend.primitive = attention;
        blend.inputs = std::move(inputs);
        for (Node* part : {softmax, scores}) {
            blend.origins.insert(blend.origins.begin(), part->origins.begin(), part->origins.end());
            blend.featmask |= part->featmask;
            part->outputs.clear();
        }
    }

    Graph& graph_;
    int widest_, fewest_;
    std::vector<int> uses_;  // by tensor
    std::vector<Node*> writer_;
};

}  // namespace

void fuse_attention(Graph& graph, int widest, int fewest) {
    if (std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.is<MatMul>(); }))
        AttentionFusion(graph, widest, fewest).run();
}

}  // namespace dunnock::graph
