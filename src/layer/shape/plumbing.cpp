#include "layer/shape/shape.h"

namespace dunnock {
namespace {

// Split gives its input to every output. Noop and DeepCopy give input k to output k.
class PassOn final : public Mover<Operator> {
public:
    explicit PassOn(bool fan_out) : fan_out_(fan_out) {}

private:
    bool fan_out_;

    template <typename T>
    void pass(std::span<const T> in, std::span<T> out) const {
        for (std::size_t i = 0; i < out.size(); ++i) out[i] = in[fan_out_ ? 0 : i];
    }

    Arity arity() const override { return {fan_out_ ? 1 : 0, Arity::any, 0, fan_out_ ? Arity::any : input_count}; }
    bool accepts_empty(int /*input*/) const override { return true; }
    void infer(std::span<const Shape> in, std::span<Shape> out) const override { pass(in, out); }
    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& /*opt*/) const override { pass(in, out); }
    void lower(Builder& /*b*/, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        pass(in, out);
    }
};

// A constant. Its bits are kept as they are, since pnnx stores integers here too.
class MemoryData final : public Operator {
    Shape shape_;
    bool stored_ = true, tagged_ = false;
    Mat data_;

    void load_param(const ParamDict& params) override {
        const NamedAxes size = NamedAxes::load(params, {0, 1, 11, 2});
        const int rank = size.d != 0 ? 4 : size.c != 0 ? 3 : size.h != 0 ? 2 : 1;
        stored_ = rank > 1 || size.w != 0;
        shape_ = stored_ ? Shape(std::span<const int>(size.at_rank(rank).data(), rank)) : Shape{1};
        tagged_ = load_bounded(params, 21, "load_type", 1, 0, 1) == 0;
    }

    void load_model(WeightReader& weights) override {
        const std::int64_t count = shape_.count();
        data_ = reshaped(!stored_  ? mat_of(std::array{0.0F})
                         : tagged_ ? weights.tagged(count)
                                   : weights.raw(count),
                         shape_);
    }

    Arity arity() const override { return {0, 0, 1, 1}; }
    void infer(std::span<const Shape> /*in*/, std::span<Shape> out) const override { out[0] = shape_; }
    // A copy, since whoever extracts the blob may write to it.
    void forward(std::span<const Mat> /*in*/, std::span<Mat> out, const Option& opt) const override {
        paste(data_, out[0], {}, opt);
    }
    void lower(Builder& b, std::span<const Value> /*in*/, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = b.constant(data_);
    }
};

}  // namespace

void add_plumbing_layers(Registry& registry) {
    registry.add<PassOn>("Split", true);
    registry.add<PassOn>("Noop", false);
    registry.add<PassOn>("DeepCopy", false);
    registry.add<MemoryData>("MemoryData");
}

}  // namespace dunnock
