#pragma once

#include "layer/indexing.h"

namespace dunnock {

// Arrays of weights, such as a scale and then a bias, that each hold one value for every position along `axes` of a
// tensor. Those axes are neighbours. With no axes the first value serves throughout.
class AxisWeights {
public:
    using Step = std::pair<Op, Mat>;

    AxisWeights() = default;
    AxisWeights(std::initializer_list<Step> steps) : steps_(steps) {}
    void append(Op op, Mat values) { steps_.emplace_back(op, std::move(values)); }

    void check(const Shape& shape, AxisSet axes) const;
    // `shape` is how the elements of `in` and `out`, which may be the same Mat, are seen.
    void forward(const Mat& in, Mat& out, const Shape& shape, AxisSet axes, const Option& opt) const;
    Value lower(Builder& b, const Value& in, AxisSet axes) const;

private:
    std::vector<Step> steps_;
};

// Turns a BatchNorm's slope and bias into the scale and bias that do all its work.
void normalise_batch(std::span<float> scale, std::span<const float> mean, std::span<const float> variance,
                     std::span<float> bias, float epsilon);

}  // namespace dunnock
