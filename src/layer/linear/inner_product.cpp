#include "layer/linear/activation.h"
#include "layer/linear/linear.h"
#include "layer/linear/weights.h"

namespace dunnock {
namespace {

// A fully connected layer, on each row of a matrix or on a whole blob flattened.
class InnerProduct final : public UnaryOperator {
    void load_param(const ParamDict& params) override {
        const int outputs = load_count(params, 0, "num_output");
        shape_ = filter_shape(load_count(params, 2, "weight_data_size"), outputs);
        has_bias_ = params.flag(1);
        int8_ = params.flag(8);
        activation_ = Activation(params);
    }

    void load_model(WeightReader& reader) override {
        weights_ = Weights(reader.filter(shape_));
        if (has_bias_) weights_.set_bias(reader.raw(shape_.outputs));
        if (!int8_) return require_float_weights(weights_.filter()->type());
        weights_.read_static_scales(reader, shape_.outputs);
    }

    bool accepts(int /*input*/, DataType type) const override {
        return type == DataType::float32 || (type == DataType::int8 && int8_);
    }

    Shape infer(const Shape& in) const override {
        if (in.rank() == 2 && in[1] == shape_.inputs) return {in[0], shape_.outputs};
        require(in.count() == shape_.inputs, "expected {} input values or a matrix with rows that long, but {} has {}",
                shape_.inputs, in, in.count());
        return {shape_.outputs};
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        copy_into(weights_.multiply(in.reshape(shape_.inputs, out.h), opt), out);
        activation_.apply(elements(out));
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape result = infer(in.shape());
        const Value y = weights_.multiply(b, b.reshape(in, {result.h(), shape_.inputs}));
        return b.reshape(activation_.lower(b, y), result);
    }

    FilterShape shape_;
    bool has_bias_ = false, int8_ = false;
    Activation activation_;
    Weights weights_;
};

}  // namespace

void add_inner_product_layers(Registry& registry) { registry.add<InnerProduct>("InnerProduct"); }

}  // namespace dunnock
