#include "layer/cpu/band_step.h"

#include <cstring>

namespace dunnock::cpu {

BandStep::BandStep(const Target& target, Steps stages, const Inners& inner, Index band_rows)
    : Step(target, stages[0]->nodes[0], "bands"), stages_(std::move(stages)), inner_(inner) {
    nodes = {nodes.data(), stages_.size()};
    for (const auto& stage : stages_) {
        scratch_bytes = std::max(scratch_bytes, stage->scratch_bytes);
        shares = std::max(shares, stage->shares);
    }
    const Index rows = stages_.back()->rows->count();
    shares = static_cast<int>(std::min<Index>(shares, rows));
    std::array<Places, most_stages> places;
    for (std::size_t i = 0; i < stages_.size(); ++i) places[i] = places_of(stages_[i]->nodes[0]);
    std::array<Index, most_stages> capacities{};
    commands_.reserve(shares * divide_up(divide_up<Index>(rows, shares), band_rows) * (inner_.size() + stages_.size()));
    for (int share = 0; share < shares; ++share) {
        first_command_.push_back(commands_.size());
        schedule(part_of(rows, share, shares), band_rows, places, capacities);
    }
    first_command_.push_back(commands_.size());
    for (std::size_t i = 0; i < inner_.size(); ++i) {
        windows_at_.push_back(reserve<std::byte>(capacities[i] * inner_[i].row_bytes));
    }
}

BandStep::Places BandStep::places_of(const Node& node) const {
    const auto inner_of = [&](const View& view) {
        const auto found =
            std::find_if(inner_.begin(), inner_.end(), [&](const Inner& i) { return i.tensor == view.tensor; });
        return found == inner_.end() ? -1 : static_cast<int>(found - inner_.begin());
    };
    Places places{inner_of(node.outputs[0]), {}};
    for (const View& view : node.inputs) places.inputs.push_back(inner_of(view));
    return places;
}

void BandStep::schedule(Range rows, Index band_rows, std::span<const Places> places, std::span<Index> capacities) {
    const auto count = static_cast<int>(stages_.size());
    std::array<Range, most_stages> work{}, held{}, last_rows{};

    // From the last stage to the first, each is asked for the rows that those after it read.
    const auto trace = [&](Range wanted, std::array<Range, most_stages>& ranges, auto adjust) {
        std::array<Range, most_stages> needed;
        needed.fill(Range::none());
        for (int index = count - 1; index >= 0; --index) {
            const Step& stage = *stages_[index];
            const auto& [output, inputs] = places[index];
            const Range range = ranges[index] = adjust(index, output < 0 ? wanted : needed[output]);
            // A stage with nothing to do in this band will still need its input for the next.
            const Range later{range.begin, std::max(range.end, range.begin + 1)};
            if (output >= 0) needed[output] = needed[output].joined(range);
            for (std::size_t input = 0; input < inputs.size() && range.begin < stage.rows->count(); ++input) {
                const int source = inputs[input];
                if (source < 0) continue;
                Range reads = input == 0 ? stage.rows->sources(later) : later;
                if (range.size() == 0) reads.end = reads.begin;
                needed[source] = needed[source].joined(reads);
            }
        }
        return needed;
    };
    trace(rows, last_rows, [](int, Range range) { return range; });
    for (int index = 0; index < count; ++index) work[index] = {last_rows[index].begin, last_rows[index].begin};

    const Index step = round_up(even_piece(rows.size(), band_rows), stages_.back()->rows->grain);
    for (Index first = rows.begin; first < rows.end; first += step) {
        const auto needed = trace({first, std::min(rows.end, first + step)}, work, [&](int index, Range wanted) {
            const Index done = work[index].end, more = std::max(wanted.end, done) - done;
            return Range{done, std::min(last_rows[index].end, done + round_up(more, stages_[index]->rows->grain))};
        });
        for (std::size_t i = 0; i < inner_.size(); ++i) {
            const Range kept{needed[i].begin, std::max(needed[i].begin, held[i].end)};
            commands_.push_back({Command::Kind::slide, static_cast<int>(i), kept});
            held[i] = kept.joined(needed[i]);
            capacities[i] = std::max(capacities[i], held[i].size());
        }
        for (int index = 0; index < count; ++index) {
            if (work[index].size() > 0) commands_.push_back({Command::Kind::run, index, work[index]});
        }
    }
}

void BandStep::run(const Frame& frame, int share) const {
    std::array<Frame::Window, most_stages> windows{};
    for (std::size_t i = 0; i < inner_.size(); ++i) windows[i].data = frame.scratch<std::byte>(share, windows_at_[i]);
    Frame banded = frame;
    banded.windows = windows.data();
    for (std::size_t i = first_command_[share]; i < first_command_[share + 1]; ++i) {
        const auto& [kind, index, rows] = commands_[i];
        if (kind == Command::Kind::run) {
            stages_[index]->run_rows(banded, share, rows);
            continue;
        }
        Frame::Window& window = windows[index];
        const Index row_bytes = inner_[index].row_bytes, shift = rows.begin * row_bytes - window.first_byte;
        if (rows.size() > 0 && shift != 0) std::memmove(window.data, window.data + shift, rows.size() * row_bytes);
        window.first_byte += shift;
    }
}

}  // namespace dunnock::cpu
