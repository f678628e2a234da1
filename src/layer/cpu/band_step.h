#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Steps that run together in bands. Only the last one's output leaves it.
class BandStep final : public Step {
public:
    static constexpr std::size_t most_stages = 8;

    // A tensor between the stages, as `rows` equal parts.
    struct Inner {
        int tensor;
        Index rows, row_bytes;
    };
    using Inners = SmallVector<Inner, most_stages>;

    // Each band gives up to `band_rows` of the last stage's rows.
    BandStep(const Target& target, Steps stages, const Inners& inner, Index band_rows);

    void run(const Frame& frame, int share) const override;

private:
    // Runs a stage on some rows, or moves a window so that it starts at some rows and keeps them.
    struct Command {
        enum class Kind { run, slide } kind;
        int index;
        Range rows;
    };

    // Which of the inner tensors a stage writes and reads; -1 for any other tensor.
    struct Places {
        int output;
        SmallVector<int, Node::max_inputs> inputs;
    };

    Places places_of(const Node& node) const;
    void schedule(Range rows, Index band_rows, std::span<const Places> places, std::span<Index> capacities);

    Steps stages_;
    Inners inner_;
    SmallVector<std::size_t, most_stages> windows_at_;
    std::vector<Command> commands_;
    SmallVector<std::size_t, 5> first_command_;  // by share, and then the end
};

}  // namespace dunnock::cpu
