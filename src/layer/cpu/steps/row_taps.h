#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// The tables of a Lookup, which pools or resizes the rows of an image of one channel.
class RowTaps {
public:
    struct Tap {
        int source;  // may be Lookup::none
        float weight;
    };

    // `tap_of(output, tap)` gives a Tap, whose weight counts only if `weighted`.
    template <typename TapOf>
    RowTaps(int lanes, int outputs, int taps, bool weighted, TapOf tap_of) : outputs_(outputs), taps_(taps) {
        const Index count = divide_up<Index>(outputs, lanes) * taps;
        starts_.resize(count);
        sources_.resize(count * lanes, Lookup::none);
        weights_.resize(weighted ? count * lanes : 0);
        for (Index i = 0; i < count; ++i) {
            const Index first = i / taps * lanes, tap = i % taps;
            for (Index lane = 0; lane < lanes && first + lane < outputs; ++lane) {
                const Tap found = tap_of(first + lane, tap);
                sources_[i * lanes + lane] = found.source;
                if (weighted) weights_[i * lanes + lane] = found.weight;
            }
            starts_[i] = rebase(std::span(sources_).subspan(i * lanes, lanes));
        }
    }

    Lookup of(const float* line, float* out, float neutral = 0) const {
        return {line,  starts_.data(), sources_.data(), weights_.empty() ? nullptr : weights_.data(),
                taps_, outputs_,       neutral,         out};
    }

private:
    // Makes a vector's sources relative to the lowest and returns that, unless they are too far apart.
    static int rebase(std::span<int> sources) {
        const int high = std::max(0, *std::max_element(sources.begin(), sources.end()));
        int low = high;
        for (const int source : sources) low = source == Lookup::none ? low : std::min(low, source);
        if (high - low >= 2 * std::ssize(sources)) return Lookup::none;
        for (int& source : sources) source -= source == Lookup::none ? 0 : low;
        return low;
    }

    int outputs_, taps_;
    std::vector<int> starts_, sources_;
    std::vector<float> weights_;
};

}  // namespace dunnock::cpu
