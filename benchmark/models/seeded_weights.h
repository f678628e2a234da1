#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dunnock/datareader.h"

namespace dunnock::bench {

// The bytes of a .bin for any text graph: seeded, never zero, and scaled to keep activations near 1. Main weights are
// float16, or int8 in a quantised layer. Each array repeats a short pattern, so the file is never held in memory.
class SeededWeights final : public DataReader {
public:
    // `graph` must be one that a Net has loaded.
    explicit SeededWeights(std::string_view graph);

    std::size_t read(void* buffer, std::size_t size) const override;

private:
    class Planner;
    // `pattern` again and again, cut at `size` bytes.
    struct Run {
        std::string pattern;
        std::uint64_t size;
    };

    std::vector<Run> runs_;
    mutable std::size_t run_ = 0;
    mutable std::uint64_t offset_ = 0;  // in that run
};

}  // namespace dunnock::bench
