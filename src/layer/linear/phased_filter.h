#pragma once

#include <vector>

#include "layer/linear/activation.h"
#include "layer/linear/geometry.h"

namespace dunnock {

// A deconvolution's weights, held once, as the filters of ordinary convolutions.
//
// Along an axis, taps that lie a whole number of strides apart reach the same outputs. Such a set is a phase, and on
// its outputs the deconvolution is a stride-1 convolution with the phase's taps reversed. Either each phase has its own
// filter and writes its outputs in place, or one filter has every phase's outputs and they are then folded together.
class PhasedFilter {
public:
    PhasedFilter() = default;
    // `rows` is [outputs][inputs][taps], in float32 or float16.
    PhasedFilter(const Geometry& geometry, const FilterShape& shape, const Mat& rows, Mat bias);

    float bias(int output) const { return bias_.empty() ? 0 : bias_[output]; }
    // One output's [inputs][taps] values. `scratch` is as long as they are.
    void read_row(int output, std::span<float> values, std::span<float> scratch) const;

    // The deconvolution of a volume. `windows` slide over the result, with a position for each cell of `x`.
    Value lower(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                const Activation& activation) const;

private:
    struct Phase {
        PerAxis first;   // of its taps in the whole kernel
        PerAxis kernel;  // of its filter
        int taps;
    };

    int phase_count() const { return phases_[0] * phases_[1] * phases_[2]; }
    Phase phase(int index) const;
    // The tap of the whole kernel that a phase's tap stands for, or -1 for the zeros that even out merged phases.
    int source_tap(const Phase& phase, int tap) const;
    // Where an output's phase is among the rows of the merged filter.
    int merged_row(int output, int phase) const;
    void pack(const Mat& rows, int output, const Phase& phase, void* target) const;
    graph::Window phase_window(int axis, int kernel, std::int64_t first, int count) const;

    Value lower_apart(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                      const Activation& activation) const;
    Value lower_merged(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                       const Activation& activation) const;

    Geometry geometry_;
    FilterShape shape_;
    PerAxis phases_{};
    bool merged_ = false;
    bool single_taps_ = false;  // each tap is a phase of its own, in a merged filter
    std::vector<FilterPtr> filters_;
    Mat bias_;
    Mat merged_bias_;          // for each row of the merged filter
    bool interleaves_ = true;  // whether each output comes from exactly one position of one merged phase
};

}  // namespace dunnock
