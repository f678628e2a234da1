#pragma once

#include "layer/linear/activation.h"
#include "layer/linear/geometry.h"
#include "layer/linear/weights.h"

namespace dunnock {

// The parameters that convolutions and deconvolutions share.
class ConvolutionBase : public Operator {
public:
    // Only the types named DepthWise are grouped.
    ConvolutionBase(int dims, bool grouped) : dims_(dims), grouped_(grouped) {}

protected:
    // With dynamic weights the inputs are x, W and, if there is one, the bias.
    void load_shared(const ParamDict& params, bool dynamic) {
        dynamic_ = dynamic;
        geometry_ = Geometry::of_convolution(params, dims_);
        activation_ = Activation(params);
        has_bias_ = params.flag(5);
        shape_.groups = grouped_ ? load_count(params, 7, "group", 1) : 1;
        if (dynamic) return;
        geometry_.validate();
        const int outputs = load_count(params, 0, "num_output");
        shape_ = filter_shape(load_count(params, 6, "weight_data_size"), outputs, geometry_.taps(), shape_.groups);
    }

    Arity arity() const override { return {dynamic_ ? (has_bias_ ? 3 : 2) : 1, Arity::any, 1, 1}; }

    void check_bias(std::span<const Shape> in, const FilterShape& filter) const {
        if (!dynamic_ || !has_bias_) return;
        require(in[2].count() == filter.outputs, "expected a bias of {} values, but found {}", filter.outputs, in[2]);
    }

    static Value add_bias(Builder& b, const Value& volume, const Value& bias) {
        return b.add(volume, b.reshape(bias, {volume[0], 1, 1, 1}));
    }

    int dims_;
    bool grouped_;
    bool dynamic_ = false, has_bias_ = false;
    Geometry geometry_;
    FilterShape shape_;  // only the groups when the weights are dynamic
    Activation activation_;
};

}  // namespace dunnock
