#pragma once

#include "layer/linear/matrix.h"
#include "layer/parameters.h"

namespace dunnock {

// The filter that `count` weights make.
FilterShape filter_shape(int count, std::int64_t outputs, int taps = 1, int groups = 1);
// Refuses int8 weights in a layer that has no scales for them.
void require_float_weights(DataType type);

// What id 18 of Gemm and MultiHeadAttention selects.
struct Quantization {
    bool int8 = false;
    int bits = 0, block = 0;  // 0 unless the weights are in blocks
    bool input_factors = false;

    Quantization() = default;
    explicit Quantization(int term);
};

// Constant weights with all that their number format needs: float, static int8, dynamic int8 or blocks.
// A layer calls the steps that load them in the order that its file has the arrays.
class Weights {
public:
    Weights() = default;
    explicit Weights(FilterPtr filter) : filter_(std::move(filter)) {}

    // The matrix in any of `mode`'s formats. Blocks are complete only after read_scales.
    void read(WeightReader& reader, const FilterShape& shape, const Quantization& mode);
    // In int8 mode there are `int8_scales` scales, and the input is quantised with this grain.
    void read_scales(WeightReader& reader, const Quantization& mode, int int8_scales, Grain grain);
    void read_input_factors(WeightReader& reader, const Quantization& mode);
    // Reads `count` weight scales, each for an equal share of the outputs, and then the input's scale.
    void read_static_scales(WeightReader& reader, int count);
    void set_dynamic_scales(const Mat& scales, Grain grain);
    void set_bias(Mat bias) { bias_ = std::move(bias); }

    const FilterPtr& filter() const { return filter_; }
    const Mat& scales() const { return scale_; }
    const Mat& bias() const { return bias_; }

    // The float32 values that meet the filter's: the input itself, or its codes under static int8.
    Mat static_input(const Mat& x) const;
    // An output from its sum of products.
    float finish(double sum, int output, float step = 1) const {
        const float value = static_cast<float>(sum) * (scale_.empty() ? 1 : scale_[output]) * step;
        return bias_.empty() ? value : value + bias_[output];
    }
    // For every format but dynamic int8 and blocks with input factors. The windows are left to the caller.
    graph::Conv conv() const { return {filter_, {}, scale_, bias_, 0, input_scale_}; }

    // [M,K] to [M,O]. The scaled forms take an input that is already as the filter needs it.
    Mat multiply(const Mat& x, const Option& opt) const;
    Mat multiply(const ScaledMat& x, const Option& opt) const;
    Value multiply(Builder& b, const Value& x) const;
    Value multiply(Builder& b, const ScaledValue& x) const;

private:
    void set_scales(const Mat& scales);

    FilterPtr filter_;
    Mat scale_, bias_;  // of each output, or empty
    float input_scale_ = 1;
    Grain grain_ = Grain::none;
    Mat input_factors_;
    // Blocks wait here for their scales.
    FilterShape block_shape_;
    Mat block_codes_;
};

}  // namespace dunnock
