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

    // Each band gives up to `band_rows` of the last stage's rows.
    BandStep(const Target& target, Steps stages, std::vector<Inner> inner, Index band_rows);

    void run(const Frame& frame, int share) const override;

private:
    // Runs a stage on some rows, or moves a window so that it starts at some rows and keeps them.
    struct Command {
        enum class Kind { run, slide } kind;
        int index;
        Range rows;
    };

    void schedule(Range rows, Index band_rows, std::vector<Index>& capacities);
    int inner_of(const View& view) const;

    Steps stages_;
    std::vector<Inner> inner_;
    std::vector<std::size_t> windows_at_;
    std::vector<Command> commands_;
    std::vector<std::size_t> first_command_;  // by share, and then the end
};

}  // namespace dunnock::cpu
