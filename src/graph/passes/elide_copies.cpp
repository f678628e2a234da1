#include <cstdlib>

#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

// Where each element of a tensor goes: `from` walks it row-major, and `to` walks the new home in step.
struct Move {
    View from, to;

    Move(const View& source, const View& target) {
        const auto order = source.memory_order();
        std::array views{source.permuted(order), target.permuted(order)};
        coalesce(views);
        from = views[0], to = views[1];
    }

    // The same elements in the new home. That is a View only if each of its axes stays within one axis of the move.
    std::optional<View> follow(const View& view) const {
        View result = view;
        result.tensor = to.tensor;
        result.offset = to.offset;
        std::array<std::int64_t, View::max_rank> low{}, high{};
        for (int axis = 0, rest = view.offset; axis < from.rank; rest %= from[axis++].stride) {
            low[axis] = high[axis] = rest / from[axis].stride;
            result.offset += static_cast<int>(low[axis]) * to[axis].stride;
        }
        for (Axis& axis : result.all()) {
            if (axis.extent == 1 || axis.stride == 0) continue;
            int within = 0;
            while (from[within].stride > std::abs(axis.stride)) ++within;
            if (axis.stride % from[within].stride != 0) return std::nullopt;
            const int step = axis.stride / from[within].stride;
            (step < 0 ? low : high)[within] += std::int64_t{step} * (axis.extent - 1);
            if (low[within] < 0 || high[within] >= from[within].extent) return std::nullopt;
            axis.stride = step * to[within].stride;
        }
        return result;
    }
};

struct Use {
    View* view;
    const Node* node;
};

class CopyElision {
public:
    explicit CopyElision(Graph& graph)
        : graph_(graph), first_use_(graph.tensors.size() + 2), settled_(graph.tensors.size()) {
        // The uses, sorted by tensor in one array.
        for_each_view([&](View& view, const Node&) { ++first_use_[view.tensor + 2]; });
        for (std::size_t i = 1; i < first_use_.size(); ++i) first_use_[i] += first_use_[i - 1];
        uses_.resize(first_use_.back());
        for_each_view([&](View& view, const Node& node) { uses_[first_use_[view.tensor + 1]++] = {&view, &node}; });
    }

    // Last to first, so that a target has found its own place before anything moves into it.
    void run() {
        for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
            if (!node->is<Copy>()) continue;
            settled_[node->outputs[0].tensor] = 1;
            for (std::size_t i = 0; i < node->inputs.size(); ++i) move_source(node->inputs[i], node->outputs[i]);
        }
        for (Node& node : graph_.nodes) {
            if (node.is<Copy>()) drop_copies_in_place(node);
        }
        std::erase_if(graph_.nodes, [](const Node& node) { return node.outputs.empty(); });
    }

private:
    template <typename Visit>
    void for_each_view(Visit visit) {
        for (Node& node : graph_.nodes) {
            for (View& view : node.inputs) visit(view, node);
            for (View& view : node.outputs) visit(view, node);
        }
    }

    void move_source(const View& source, const View& target) {
        const int tensor = source.tensor;
        if (settled_[tensor] != 0 || graph_.tensors[tensor].home != Home::arena || !covers_tensor(graph_, source))
            return;
        settled_[tensor] = 1;  // one try each keeps the pass linear
        const std::span uses(&uses_[first_use_[tensor]], first_use_[tensor + 1] - first_use_[tensor]);
        const Move move(source, target);
        // Only a plain copy can take any order of writing. Other kernels need their innermost axis to stay dense.
        const bool between_copies = uses.size() == 2 && uses[0].node->is<Copy>();
        if (move.to.last().stride != 1 && !between_copies) return;
        moved_.clear();
        for (const Use& use : uses) {
            const auto view = move.follow(*use.view);
            if (!view) return;
            moved_.push_back(*view);
        }
        for (std::size_t i = 0; i < uses.size(); ++i) *uses[i].view = moved_[i];
    }

    static void drop_copies_in_place(Node& copy) {
        std::size_t kept = 0;
        for (std::size_t i = 0; i < copy.inputs.size(); ++i) {
            copy.inputs[i].type = copy.outputs[i].type;
            if (copy.inputs[i] == copy.outputs[i]) continue;
            copy.inputs[kept] = copy.inputs[i];
            copy.outputs[kept++] = copy.outputs[i];
        }
        copy.inputs.truncate(kept);
        copy.outputs.truncate(kept);
    }

    Graph& graph_;
    std::vector<int> first_use_;
    std::vector<Use> uses_;
    std::vector<char> settled_;
    std::vector<View> moved_;
};

}  // namespace

void elide_copies(Graph& graph) {
    if (std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.is<Copy>(); }))
        CopyElision(graph).run();
}

}  // namespace dunnock::graph
