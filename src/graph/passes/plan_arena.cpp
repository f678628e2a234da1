#include <map>
#include <set>

#include "core/bump.h"
#include "graph/passes/passes.h"

namespace dunnock::graph {
namespace {

using Pair = std::pair<std::size_t, std::size_t>;
using EntryAllocator = BumpAllocator<std::pair<const std::size_t, std::size_t>>;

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
    using Gaps = std::map<std::size_t, std::size_t, std::less<>, EntryAllocator>;

    void add(std::size_t offset, std::size_t size) {
        by_offset_.emplace(offset, size);
        by_size_.emplace(size, offset);
    }
    Gaps::iterator remove(Gaps::iterator gap) {
        by_size_.erase({gap->second, gap->first});
        return by_offset_.erase(gap);
    }

    BumpMemory memory_;
    Gaps by_offset_{&memory_};
    std::set<Pair, std::less<>, BumpAllocator<Pair>> by_size_{&memory_};
    std::size_t end_ = 0, peak_ = 0;
};

// Keeps up to `spare` bytes of freed ranges whole, for later tensors of the same size.
class Slots {
public:
    explicit Slots(std::size_t spare) : spare_(spare) {}

    std::size_t take(std::size_t size) {
        if (const auto next = kept_.upper_bound(size); next != kept_.begin() && std::prev(next)->first == size) {
            kept_bytes_ -= size;
            return kept_.extract(std::prev(next)).mapped();
        }
        while (kept_bytes_ > spare_) {
            const auto largest = kept_.extract(std::prev(kept_.end()));
            ranges_.give_back(largest.mapped(), largest.key());
            kept_bytes_ -= largest.key();
        }
        return ranges_.take(size);
    }

    void give_back(std::size_t offset, std::size_t size) {
        if (spare_ == 0) return ranges_.give_back(offset, size);
        kept_.emplace(size, offset);
        kept_bytes_ += size;
    }

    std::size_t peak() const { return ranges_.peak(); }

private:
    Ranges ranges_;
    BumpMemory memory_;
    std::multimap<std::size_t, std::size_t, std::less<>, EntryAllocator> kept_{&memory_};  // offsets by size
    std::size_t spare_, kept_bytes_ = 0;
};

}  // namespace

std::size_t plan_arena(std::span<const std::span<const Node>> groups, std::span<Tensor> tensors, std::size_t spare) {
    constexpr std::size_t alignment = 256;  // the most that a GPU asks of a buffer's offset
    const auto for_each_use = [&](std::span<const Node> group, auto visit) {
        for (const Node& node : group) {
            node.for_each_view([&](const View& view) {
                if (tensors[view.tensor].home == Home::arena) visit(view.tensor);
            });
        }
    };
    std::vector<int> uses_left(tensors.size());
    for (const auto group : groups) for_each_use(group, [&](int tensor) { ++uses_left[tensor]; });
    Slots ranges(spare);
    std::vector<char> placed(tensors.size());
    for (const auto group : groups) {
        for_each_use(group, [&](int tensor) {
            if (placed[tensor] == 0) tensors[tensor].offset = ranges.take(round_up(tensors[tensor].bytes(), alignment));
            placed[tensor] = 1;
        });
        for_each_use(group, [&](int tensor) {
            if (--uses_left[tensor] == 0)
                ranges.give_back(tensors[tensor].offset, round_up(tensors[tensor].bytes(), alignment));
        });
    }
    return ranges.peak();
}

void plan_arena(Graph& graph) {
    std::vector<std::span<const Node>> groups;
    for (const Node& node : graph.nodes) groups.emplace_back(&node, 1);
    graph.arena_bytes = plan_arena(groups, graph.tensors, 0);
}

}  // namespace dunnock::graph
