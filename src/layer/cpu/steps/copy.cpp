#include <cstring>
#include <numeric>

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

class CopyStep final : public Step {
public:
    CopyStep(const Target& target, const Node& node) : Step(target, node, "copy") {
        double elements = 0;
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            regions_.push_back(arranged(node.inputs[i], node.outputs[i]));
            elements += static_cast<double>(node.outputs[i].count());
        }
        shares = target.shares_for(elements / kernels_.lanes * 3);
        for (Region& region : regions_) region.dealt = axis_to_deal(region);
    }

    void run(const Frame& frame, int share) const override {
        for (Region region : regions_) {
            View &from = region.from, &to = region.to;
            const Range part = part_of(to[region.dealt].extent, share, shares);
            if (part.size() == 0) continue;
            narrow(from, region.dealt, part), narrow(to, region.dealt, part);
            const int outer = to.rank - 3;
            CopyBox box{};
            for (int axis = 0; axis < 3; ++axis) {
                box.extent[axis] = to[outer + axis].extent;
                box.source[axis] = from[outer + axis].stride;
                box.target[axis] = to[outer + axis].stride;
            }
            for (Index i = 0, count = count_of(to, outer); i < count; ++i) {
                kernels_.copy(static_cast<int>(size_of(to.type)), box, frame.at<void>(from, offset_of(from, outer, i)),
                              frame.at<void>(to, offset_of(to, outer, i)));
            }
        }
    }

private:
    struct Region {
        View from, to;
        int dealt = 0;  // the axis that threads divide
    };

    // The kernel takes the last three axes. The one that is dense in the source goes next to last, for a transpose.
    static Region arranged(View from, View to) {
        while (to.rank < 3) from.insert(0, {}), to.insert(0, {});
        for (int axis = 0; axis < to.rank - 2 && from.last().stride != 1; ++axis) {
            if (from[axis].stride != 1 || from[axis].extent == 1) continue;
            std::rotate(&from[axis], &from[axis + 1], &from[from.rank - 1]);
            std::rotate(&to[axis], &to[axis + 1], &to[to.rank - 1]);
            break;
        }
        // A box of a few elements does not repay a call, so the longest axis that is left goes around its rows.
        // But a transpose gains more from an axis that continues its rows.
        const int around = to.rank - 3;
        const bool continues = from.last().stride != 1 && to[around].stride == to.last().extent;
        if (count_of(to, to.rank) / count_of(to, around) < (continues ? 128 : 512)) {
            const auto shorter = [](graph::Axis a, graph::Axis b) { return a.extent < b.extent; };
            const auto axis = static_cast<int>(std::max_element(&to[0], &to[around + 1], shorter) - &to[0]);
            std::swap(from[axis], from[around]), std::swap(to[axis], to[around]);
        }
        // Around boxes that write long runs, the source is walked in its own order, and so is read only once.
        if (const int outer = to.rank - 3; outer > 1 && Index{to[outer + 1].extent} * to.last().extent >= 256) {
            View around = from;
            around.rank = outer;
            auto order = around.memory_order();
            std::iota(order.begin() + outer, order.end(), outer);
            return {from.permuted(order), to.permuted(order)};
        }
        return {from, to};
    }

    // The source's outermost axis that is long enough, since that is how its producer dealt it. Threads that write
    // short runs side by side fight over cache lines, so such an axis comes last.
    int axis_to_deal(const Region& region) const {
        constexpr Index least_run = 64;
        const auto merit = [&](int axis) {
            const graph::Axis& a = region.from[axis];
            const bool apart =
                a.extent >= shares && Index{a.extent} / shares * std::abs(region.to[axis].stride) >= least_run;
            return std::tuple(apart, std::min(a.extent, 8 * shares), std::abs(a.stride));
        };
        int best = 0;
        for (int axis = 1; axis < region.from.rank; ++axis) best = merit(axis) > merit(best) ? axis : best;
        return best;
    }

    std::vector<Region> regions_;
};

// The rows that a cache gains often lie on a fresh page, and getting that takes far longer than the copy. So the keys
// and the values have threads of their own.
class AppendsStep final : public Step {
public:
    AppendsStep(const Target& target, std::span<const Node> both)
        : Step(target, both[1], "copy"), copies_{{target, both[0]}, {target, both[1]}} {
        nodes = both;
        shares = copies_[0].shares + copies_[1].shares;
    }

    void run(const Frame& frame, int share) const override {
        const int first = copies_[0].shares;
        share < first ? copies_[0].run(frame, share) : copies_[1].run(frame, share - first);
    }

private:
    CopyStep copies_[2];
};

class GatherStep final : public Step {
public:
    GatherStep(const Target& target, const Node& node) : Step(target, node, "gather") {
        shares = target.shares_for(static_cast<double>(node.outputs[0].count()) / 8);
    }

    void run(const Frame& frame, int share) const override {
        const View &table = node_.inputs[0], &indices = node_.inputs[1], &out = node_.outputs[0];
        const auto size = static_cast<Index>(size_of(out.type));
        const Index count = out[1].extent, row_bytes = out[2].extent * size;
        for_each_piece(part_of(count_of(out, 2), share, shares), count, count, [&](Range rows) {
            const auto* rows_of_table = frame.at<std::byte>(table, rows.begin / count * table[0].stride);
            const auto* numbers = frame.at<std::byte>(indices, offset_of(indices, 2, rows.begin));
            auto* to = frame.at<std::byte>(out, offset_of(out, 2, rows.begin));
            for (Index i = 0; i < rows.size(); ++i) {
                std::int32_t index = 0;
                std::memcpy(&index, numbers + i * indices[1].stride * Index{sizeof index}, sizeof index);
                std::memcpy(to + i * out[1].stride * size,
                            rows_of_table + std::clamp(index, 0, table[1].extent - 1) * size * table[1].stride,
                            row_bytes);
            }
        });
    }
};

}  // namespace

std::unique_ptr<Step> appends_step(const Target& target, const graph::Graph& graph, std::size_t index) {
    if (target.threads < 2 || graph.grown.size() < 2 || index + 1 == graph.nodes.size()) return nullptr;
    const auto both = std::span(graph.nodes).subspan(index, 2);
    const auto is_input = [&](const View& view) { return graph.tensors[view.tensor].home == graph::Home::input; };
    const auto appends = [&](const Node& node) {
        return node.is<graph::Copy>() && node.outputs.size() == 1 && is_input(node.outputs[0]);
    };
    if (!appends(both[0]) || !appends(both[1]) || both[1].inputs[0].tensor == both[0].outputs[0].tensor) return nullptr;
    Target half = target;
    half.threads /= 2;
    return std::make_unique<AppendsStep>(half, both);
}

void add_steps(const Target& target, const Node& node, const graph::Copy& /*copy*/, Steps& steps) {
    steps.push_back(std::make_unique<CopyStep>(target, node));
}

void add_steps(const Target& target, const Node& node, const graph::Gather& /*gather*/, Steps& steps) {
    steps.push_back(std::make_unique<GatherStep>(target, node));
}

}  // namespace dunnock::cpu
