#include "layer/linear/weights.h"

#include <cmath>

#include "core/convert.h"
#include "layer/linear/scratch.h"

namespace dunnock {

FilterShape filter_shape(int count, std::int64_t outputs, int taps, int groups) {
    require(outputs % groups == 0, "{} outputs do not divide into {} groups", outputs, groups);
    require(count % outputs == 0 && count / outputs % taps == 0,
            "weight_data_size is {}, which is not a multiple of {} outputs times {} kernel cells", count, outputs,
            taps);
    return {static_cast<int>(outputs), static_cast<int>(count / outputs / taps), taps, groups};
}

void require_float_weights(DataType type) {
    require(type != DataType::int8, "its weights are stored as int8, but its parameters ask for no quantisation");
}

Quantization::Quantization(int term) {
    if (term < 400) {
        require(term < 4 || term > 6, "quantize_term (id 18) is {}, an encoding that ncnn has withdrawn", term);
        int8 = term != 0;
        return;
    }
    bits = term / 100;
    const int factors = term / 10 % 10, size = term % 10;
    require((bits == 4 || bits == 6 || bits == 8) && factors <= 1 && size <= 2,
            "quantize_term (id 18) is {}, but a block code is 400, 600 or 800, plus 0 or 10, plus 0, 1 or 2", term);
    block = 32 << size;
    input_factors = factors == 1;
}

void Weights::read(WeightReader& reader, const FilterShape& shape, const Quantization& mode) {
    if (mode.bits == 0) {
        filter_ = reader.filter(shape);
        return;
    }
    block_shape_ = shape;
    block_codes_ = reader.packed(shape.outputs * divide_up(std::int64_t{shape.inputs} * mode.bits, 8));
}

void Weights::read_scales(WeightReader& reader, const Quantization& mode, int int8_scales, Grain grain) {
    if (mode.int8) return set_dynamic_scales(reader.raw(int8_scales), grain);
    if (mode.bits == 0) return require_float_weights(filter_->type());
    const Mat scales = reader.raw(std::int64_t{block_shape_.outputs} * divide_up(block_shape_.inputs, mode.block));
    filter_ = Filter::of_blocks(block_shape_, mode.bits, mode.block, block_codes_, scales);
    block_codes_.release();
}

void Weights::read_input_factors(WeightReader& reader, const Quantization& mode) {
    if (mode.input_factors) input_factors_ = reader.raw(filter_->shape().inputs);
}

void Weights::read_static_scales(WeightReader& reader, int count) {
    const Mat scales = reader.raw(count);
    input_scale_ = reader.raw(1)[0];
    set_scales(scales);
}

void Weights::set_dynamic_scales(const Mat& scales, Grain grain) {
    grain_ = grain;
    if (filter_->type() == DataType::int8) return set_scales(scales);
    // Float weights are quantised as an input would be, and the stored scales are ignored.
    const FilterShape& shape = filter_->shape();
    std::vector<float> row(shape.row_length()), measured(scales.w, INFINITY);
    for (int output = 0; output < shape.outputs; ++output) {
        filter_->read_row(output, row);
        float& scale = measured[output / (shape.outputs / scales.w)];
        scale = std::min(scale, int8_scale(row));
    }
    set_scales(mat_of(measured));
}

void Weights::set_scales(const Mat& scales) {
    const int outputs = filter_->shape().outputs;
    scale_ = allocate({outputs});
    for (int output = 0; output < outputs; ++output) scale_[output] = scales[output / (outputs / scales.w)];
    if (filter_->type() != DataType::int8) filter_ = filter_->quantized(elements(scale_));
    for (float& scale : elements(scale_)) scale = scale * input_scale_ == 0 ? 0 : 1 / (scale * input_scale_);
}

Mat Weights::static_input(const Mat& x) const {
    if (filter_->type() != DataType::int8 || x.type == DataType::int8) return converted(x);
    Mat codes = allocate(Shape::of(x));
    for (std::size_t i = 0; i < x.total(); ++i) codes[i] = to_int8(x[i] * input_scale_);
    return codes;
}

Mat Weights::multiply(const Mat& x, const Option& opt) const {
    if (grain_ != Grain::none) return multiply(quantize(x, grain_), opt);
    if (input_factors_.empty()) return multiply(ScaledMat{static_input(x), {}}, opt);
    Mat scaled = allocate(Shape::of(x));
    for (std::size_t i = 0; i < x.total(); ++i) scaled[i] = x[i] * input_factors_[i % x.w];
    return multiply(ScaledMat{scaled, {}}, opt);
}

Mat Weights::multiply(const ScaledMat& x, const Option& opt) const {
    const int outputs = filter_->shape().outputs, length = filter_->shape().row_length();
    const int threads = threads_for(outputs, opt);
    Mat y = allocate({x.values.h, outputs});
    Scratch<float> rows(length, threads);
#pragma omp parallel for num_threads(threads)
    for (int output = 0; output < outputs; ++output) {
        const std::span<float> row = rows.mine();
        filter_->read_row(output, row);
        for (int m = 0; m < y.h; ++m) {
            y.row(m)[output] = finish(dot(x.values.row(m), row.data(), length), output, x.step(m));
        }
    }
    return y;
}

Value Weights::multiply(Builder& b, const Value& x) const {
    return multiply(b, quantize(b, input_factors_.empty() ? x : b.mul(x, b.constant(input_factors_)), grain_));
}

Value Weights::multiply(Builder& b, const ScaledValue& x) const {
    if (x.steps.empty()) return b.linear(x.values, conv());
    const Value y = b.mul(b.linear(b.cast(x.values, DataType::int8), {filter_, {}, scale_, {}}), x.steps);
    return bias_.empty() ? y : b.add(y, b.constant(bias_));
}

}  // namespace dunnock
