#include "core/convert.h"
#include "layer/linear/activation.h"
#include "layer/linear/linear.h"
#include "layer/linear/weights.h"

namespace dunnock {
namespace {

// One number for all elements, or one for each index of axis 0. It is absent when its size is 0.
struct Coefficients {
    const char* name;
    int size = 0;
    Mat values{};

    void load_param(const ParamDict& params, int id, int lowest) {
        size = load_bounded(params, id, name, lowest, lowest);
    }

    // A vector uses only the first.
    int used_by(const Shape& shape) const { return size > 1 && shape.rank() > 1 ? shape[0] : 1; }
    float at(int index) const { return values[size > 1 ? index : 0]; }

    Value apply(Builder& b, Op op, const Value& x) const {
        if (size == 0) return x;
        const int used = used_by(x.shape());
        if (used == 1) return b.map(x, {op, values[0]});
        Value column = b.constant(values).slice(0, 0, used);
        while (column.rank() < x.rank()) column = column.insert_axis(1);
        return b.map(op, x, column);
    }
};

// Q(act(x * scale_in + bias) * scale_out), of which Quantize is the outer step and Dequantize the inner one.
class Requantize final : public UnaryOperator {
public:
    Requantize(bool from_int32, bool to_int8) : from_int32_(from_int32), to_int8_(to_int8) {}

private:
    void load_param(const ParamDict& params) override {
        int id = 0;
        if (from_int32_) scale_in_.load_param(params, id++, 1);
        if (to_int8_) scale_out_.load_param(params, id++, 1);
        if (from_int32_) bias_.load_param(params, id++, 0);
        if (from_int32_ && to_int8_) activation_ = Activation(params, id);
    }

    void load_model(WeightReader& reader) override {
        for (Coefficients* array : {&scale_in_, &scale_out_, &bias_}) {
            if (array->size > 0) array->values = reader.raw(array->size);
        }
    }

    bool accepts(int /*input*/, DataType type) const override {
        return type == DataType::float32 || (type == DataType::int32 && from_int32_);
    }

    Shape infer(const Shape& in) const override {
        for (const Coefficients* array : {&scale_in_, &scale_out_, &bias_}) {
            require(array->size == 0 || array->size >= array->used_by(in), "{} is {}, but axis 0 of {} has {} items",
                    array->name, array->size, in, in[0]);
        }
        return in.as(to_int8_ ? DataType::int8 : DataType::float32);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const int slices = in.dims > 1 ? Shape::of(in)[0] : 1;
        const std::int64_t length = static_cast<std::int64_t>(in.total()) / slices;
#pragma omp parallel for num_threads(opt.num_threads)
        for (int slice = 0; slice < slices; ++slice) {
            for (std::int64_t i = slice * length; i < (slice + 1) * length; ++i) {
                float value = from_int32_ ? load_element(in.data, DataType::int32, i) * scale_in_.at(slice) : in[i];
                if (bias_.size > 0) value += bias_.at(slice);
                activation_.apply({&value, 1});
                if (to_int8_) value = to_int8(value * scale_out_.at(slice));
                store_element(out.data, out.type, i, value);
            }
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        Value x = scale_in_.apply(b, Op::mul, from_int32_ ? in.reinterpret(DataType::int32) : in);
        x = activation_.lower(b, bias_.apply(b, Op::add, x));
        return to_int8_ ? b.cast(scale_out_.apply(b, Op::quantize, x), DataType::int8) : x;
    }

    bool from_int32_, to_int8_;
    Coefficients scale_in_{"the number of input scales"}, scale_out_{"the number of output scales"};
    Coefficients bias_{"the number of biases"};
    Activation activation_;
};

}  // namespace

void add_quantize_layers(Registry& registry) {
    registry.add<Requantize>("Quantize", false, true);
    registry.add<Requantize>("Dequantize", true, false);
    registry.add<Requantize>("Requantize", true, true);
}

}  // namespace dunnock
