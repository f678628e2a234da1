#include "layer/cpu/bands.h"

#include <cmath>
#include <utility>

#include "layer/cpu/band_step.h"

namespace dunnock::cpu {
namespace {

constexpr double window_budget = 320 << 10, most_window_bytes = 768 << 10;

// The most equal parts of the view, in its own order, that lie in the matching equal parts of its tensor; or 0.
int most_rows(View view, const graph::Tensor& tensor) {
    if (tensor.home != graph::Home::arena) return 0;
    if (view.offset == 0 && view.contiguous() && view.count() == tensor.count) return tensor.count;
    graph::coalesce({&view, 1});
    const graph::Axis outer = std::exchange(view[0], {});
    const auto [low, high] = view.bounds();
    const bool follows = std::int64_t{outer.extent} * outer.stride == tensor.count && low >= 0 && high <= outer.stride;
    return follows ? outer.extent : 0;
}

bool follows_rows(int most, Index rows) { return most != 0 && most % rows == 0; }

// That for a step's views, worked out once for all the candidates that it is part of.
struct MostRows {
    int output = 0;
    std::array<int, Node::max_inputs> inputs{};
};

// Steps that might run in bands, grown from the last one backwards.
class Candidate {
public:
    Candidate(const Target& target, std::span<const graph::Tensor> tensors, std::span<const Range> users, int last)
        : target_(target), tensors_(tensors), users_(users), last_(last) {}

    // False when the step cannot join, and so neither can any before it.
    bool prepend(const Step& step, const MostRows& most, int index) {
        if (!step.rows) return false;
        const Node& node = step.nodes[0];
        RowMap map = *step.rows;
        Wants wants;
        if (index == last_) {
            if (map.count() < 2) return false;
            output_tensor_ = node.outputs[0].tensor;
            shares_ = std::min<Index>(step.shares > 1 ? target_.threads : 1, map.count());
            rows_ = divide_up(map.count(), shares_);
            const Index first = part_of(map.count(), shares_ / 2, shares_).end - rows_, middle = map.count() / 2;
            wants = {{{std::max<Index>(first, 0), first + rows_}, {middle - 1, middle}, {middle - 1, middle + 1}}};
            least_rows_ = std::min(rows_, map.grain);
        } else {
            Flow* flow = find(node.outputs[0].tensor);
            if (flow == nullptr || !make_inner(*flow, most.output, map)) return false;
            wants = flow->wants;
        }
        stage_rows_[last_ - index] = map.count();
        const double part = static_cast<double>(wants[0].size()) / static_cast<double>(map.count());
        cycles_ += map.cycles * part;
        weight_bytes_ += map.weight_bytes;
        // A band should hold enough pixels to be worth a pass over the weights.
        const Index step_rows = std::max<Index>(1, wants[2].size() - wants[1].size());
        least_rows_ = std::max(least_rows_, std::min(rows_, divide_up(map.least_rows, step_rows)));
        for (std::size_t input = 0; input < node.inputs.size(); ++input)
            note_reader(node.inputs[input], most.inputs[input], input == 0, map, wants);
        return true;
    }

    // Whether no step before `index` touches a tensor that is to become a window.
    bool closed_at(int index) const { return first_user_ >= index; }

    Index band_rows() const {
        const double fixed = window_bytes(0),
                     fitting = (window_budget - fixed) / std::max(1.0, window_bytes(1) - fixed);
        return std::max(least_rows_, static_cast<Index>(std::clamp(fitting, 1.0, static_cast<double>(rows_))));
    }

    // A bound that is quick to get.
    double least_cycles() const { return cycles_; }

    double cycles() const {
        const Index rows = band_rows();
        const double bytes = window_bytes(rows);
        if (bytes > most_window_bytes) return HUGE_VAL;
        const auto bands = static_cast<double>(divide_up(rows_, rows));
        const double refetched = weight_bytes_ + bytes > most_window_bytes ? weight_bytes_ / 48 : 0;
        return cycles_ + (bands - 1) * (refetched + std::max(0.0, window_bytes(0)) / 32) + bands * 300;
    }

    // The stage `distance` before the last has this many rows.
    Index stage_rows(int distance) const { return stage_rows_[distance]; }

    BandStep::Inners inner() const {
        BandStep::Inners inner;
        for (const Flow& flow : flows()) {
            if (flow.inner) inner.push_back({flow.tensor, flow.rows, flow.row_bytes});
        }
        return inner;
    }

private:
    // The rows needed for a whole share of the last stage, for one of its rows, and for two.
    using Wants = std::array<Range, 3>;

    struct Flow {
        int tensor;
        Index rows;  // 0 when its readers do not go by rows, or disagree
        Wants wants;
        bool inner;
        Index row_bytes;  // once it is inner
    };

    std::span<const Flow> flows() const { return {flows_.data(), flow_count_}; }

    Flow* find(int tensor) {
        for (std::size_t i = 0; i < flow_count_; ++i) {
            if (flows_[i].tensor == tensor) return &flows_[i];
        }
        return nullptr;
    }

    bool make_inner(Flow& flow, int most_written, RowMap& map) {
        if (map.count() == 0) map.take_rows(flow.rows);
        if (flow.rows == 0 || flow.rows != map.count() || users_[flow.tensor].end > last_ + 1 ||
            flow.tensor == output_tensor_ || !follows_rows(most_written, flow.rows)) {
            return false;
        }
        flow.inner = true;
        flow.row_bytes = static_cast<Index>(tensors_[flow.tensor].bytes()) / flow.rows;
        first_user_ = std::min(first_user_, users_[flow.tensor].begin);
        return true;
    }

    void note_reader(const View& view, int most, bool windowed, const RowMap& map, Wants wants) {
        if (tensors_[view.tensor].home != graph::Home::arena) return;
        Index rows = windowed ? map.source_count() : map.count();
        if (!follows_rows(most, rows)) rows = 0;
        for (Range& range : wants) range = windowed ? map.sources(range) : range;
        Flow* flow = find(view.tensor);
        if (flow == nullptr) {
            flows_[flow_count_++] = {view.tensor, rows, wants, false, 0};
            return;
        }
        if (flow->rows != rows && flow->inner) first_user_ = -1;
        if (flow->rows != rows && !flow->inner) flow->rows = 0;
        for (std::size_t i = 0; i < wants.size(); ++i) flow->wants[i] = flow->wants[i].joined(wants[i]);
    }

    double window_bytes(Index band_rows) const {
        double bytes = 0;
        for (const Flow& flow : flows()) {
            if (!flow.inner) continue;
            const Index rows = flow.wants[1].size() + (band_rows - 1) * (flow.wants[2].size() - flow.wants[1].size());
            bytes += static_cast<double>(flow.row_bytes) * static_cast<double>(std::min(rows, flow.rows));
        }
        return bytes;
    }

    const Target& target_;
    std::span<const graph::Tensor> tensors_;
    std::span<const Range> users_;
    int last_, output_tensor_ = -1;
    Index first_user_ = INT32_MAX, shares_ = 1, rows_ = 0, least_rows_ = 1;
    double cycles_ = 0, weight_bytes_ = 0;
    std::array<Index, BandStep::most_stages> stage_rows_;
    std::array<Flow, BandStep::most_stages * Node::max_inputs> flows_;
    std::size_t flow_count_ = 0;
};

// What it costs to hand a step's result on through the arena.
double handover_cycles(const Step& step) {
    const View& out = step.nodes[0].outputs[0];
    const double bytes = static_cast<double>(out.count() * size_of(out.type)) / step.shares;
    const double per_byte = (bytes > window_budget ? 0.1 : 0) + (step.shares > 1 ? 0.1 : 0);
    return bytes * per_byte + (step.shares > 1 ? 3000 : 0);
}

}  // namespace

void join_into_bands(const Target& target, std::span<graph::Tensor> tensors, Steps& steps) {
    const auto count = static_cast<int>(steps.size());
    std::vector<Range> users(tensors.size(), Range::none());
    std::vector<MostRows> most(count);
    for (int index = 0; index < count; ++index) {
        for (const Node& node : steps[index]->nodes) {
            node.for_each_view([&](const View& view) {
                users[view.tensor] = users[view.tensor].joined({index, index + 1});
            });
        }
        if (!steps[index]->rows) continue;
        const Node& node = steps[index]->nodes[0];
        const auto most_of = [&](const View& view) { return most_rows(view, tensors[view.tensor]); };
        most[index].output = most_of(node.outputs[0]);
        std::transform(node.inputs.begin(), node.inputs.end(), most[index].inputs.begin(), most_of);
    }
    const auto grow = [&](int last, int first, auto visit) {
        Candidate candidate(target, tensors, users, last);

        for (int index = last; index >= first && candidate.prepend(*steps[index], most[index], index); --index) {
            if (index < last && candidate.closed_at(index)) visit(candidate, index);
        }
    };

    // The cheapest way to run the first n steps, and where its last group starts.
    std::vector<double> best(count + 1);
    std::vector<int> start(count + 1);
    for (int last = 0; last < count; ++last) {
        const Step& step = *steps[last];
        best[last + 1] = best[last] + (step.rows ? step.rows->cycles / step.shares : 0);
        start[last + 1] = last;
        grow(last, std::max(0, last + 1 - static_cast<int>(BandStep::most_stages)),
             [&](const Candidate& group, int first) {
                 if (best[first] + group.least_cycles() >= best[last + 1]) return;
                 const double cycles = best[first] + group.cycles();
                 if (cycles >= best[last + 1]) return;
                 best[last + 1] = cycles;
                 start[last + 1] = first;
             });
        best[last + 1] += handover_cycles(step);
    }

    Steps joined;
    joined.reserve(count);
    for (int end = count; end > 0; end = start[end]) {
        const int first = start[end];
        if (first == end - 1) {
            joined.push_back(std::move(steps[first]));
            continue;
        }
        grow(end - 1, first, [&](const Candidate& group, int index) {
            if (index != first) return;
            for (int stage = first; stage < end; ++stage) {
                RowMap& map = steps[stage]->rows.value();
                if (map.count() == 0) map.take_rows(group.stage_rows(end - 1 - stage));
            }
            const BandStep::Inners inner = group.inner();
            for (int slot = 0; const BandStep::Inner& each : inner) {
                tensors[each.tensor].home = graph::Home::scratch;
                tensors[each.tensor].slot = slot++;
            }
            Steps stages(std::make_move_iterator(steps.begin() + first), std::make_move_iterator(steps.begin() + end));
            joined.push_back(std::make_unique<BandStep>(target, std::move(stages), inner, group.band_rows()));
        });
    }
    std::reverse(joined.begin(), joined.end());
    steps = std::move(joined);
}

}  // namespace dunnock::cpu
