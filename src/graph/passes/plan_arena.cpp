#include <map>
#include <set>

#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

// Hands out ranges of an arena that grows at its end: the tightest gap that fits, the lowest among equals.
class Ranges {
public:
    std::size_t take(std::size_t size) {
        const auto fit = by_size_.lower_bound({size, 0});
        if (fit == by_size_.end()) {
            peak_ = std::max(peak_, end_ += size);
            return end_ - size;
        }
        const auto [gap, offset] = *fit;
        remove(by_offset_.find(offset));
        if (gap > size) add(offset + size, gap - size);
        return offset;
    }

    void give_back(std::size_t offset, std::size_t size) {
        auto next = by_offset_.lower_bound(offset);
        if (next != by_offset_.end() && next->first == offset + size) {
            size += next->second;
            next = remove(next);
        }
        if (next != by_offset_.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
            offset = std::prev(next)->first;
            size += std::prev(next)->second;
            remove(std::prev(next));
        }
        if (offset + size == end_) {
            end_ = offset;
        } else {
            add(offset, size);
        }
    }

    std::size_t peak() const { return peak_; }

private:
    using Gaps = std::map<std::size_t, std::size_t>;

    void add(std::size_t offset, std::size_t size) {
        by_offset_.emplace(offset, size);
        by_size_.emplace(size, offset);
    }
    Gaps::iterator remove(Gaps::iterator gap) {
        by_size_.erase({gap->second, gap->first});
        return by_offset_.erase(gap);
    }

    Gaps by_offset_;
    std::set<std::pair<std::size_t, std::size_t>> by_size_;
    std::size_t end_ = 0, peak_ = 0;
};

}  // namespace

void plan_arena(Graph& graph) {
    constexpr std::size_t alignment = 256;  // the most that a GPU asks of a buffer's offset
    std::vector<int> uses_left(graph.tensors.size());
    for (const Node& node : graph.nodes) {
        for (const View& view : node.inputs) ++uses_left[view.tensor];
        for (const View& view : node.outputs) ++uses_left[view.tensor];
    }
    Ranges ranges;
    std::vector<char> placed(graph.tensors.size());
    const auto finish_use = [&](const View& view) {
        const Tensor& tensor = graph.tensors[view.tensor];
        if (--uses_left[view.tensor] > 0 || tensor.home != Home::arena) return;
        ranges.give_back(tensor.offset, round_up(tensor.bytes(), alignment));
    };
    for (const Node& node : graph.nodes) {
        for (const View& view : node.outputs) {
            Tensor& tensor = graph.tensors[view.tensor];
            if (tensor.home != Home::arena || placed[view.tensor] != 0) continue;
            tensor.offset = ranges.take(round_up(tensor.bytes(), alignment));
            placed[view.tensor] = 1;
        }
        std::for_each(node.inputs.begin(), node.inputs.end(), finish_use);
        std::for_each(node.outputs.begin(), node.outputs.end(), finish_use);
    }
    graph.arena_bytes = ranges.peak();
}

}  // namespace dunnock::graph
