#pragma once

#include <climits>
#include <span>
#include <vector>

#include "core/shape.h"
#include "dunnock/option.h"
#include "dunnock/paramdict.h"
#include "graph/builder.h"
#include "model/weight_reader.h"

namespace dunnock {

using graph::Builder;
using graph::Function;
using graph::Op;
using graph::Value;

// How many blobs a layer's line may list.
struct Arity {
    static constexpr int any = INT_MAX;
    int min_inputs = 1, max_inputs = 1;
    int min_outputs = 1, max_outputs = 1;
};

// What a layer type computes: its parameters, shape rule, naive forward and lowering. After loading it is constant,
// so any number of threads may use it. Failures are thrown; the caller adds the layer's name to the message.
class Operator {
public:
    virtual ~Operator() = default;

    virtual void load_param(const ParamDict& /*params*/) {}
    virtual void load_model(WeightReader& /*weights*/) {}
    // Checked after load_param.
    virtual Arity arity() const { return {}; }

    // Whether an input may have this type. An int32 input is often typed float32, since ncnn records only the size.
    virtual bool accepts(int /*input*/, DataType type) const { return type == DataType::float32; }
    virtual bool accepts_empty(int /*input*/) const { return false; }
    // Otherwise the calls below see one sample, and its results are stacked.
    virtual bool sees_batch() const { return false; }

    // The shape rule, which is also all the validation: whatever it passes, forward and lower must handle.
    virtual void infer(std::span<const Shape> in, std::span<Shape> out) const = 0;
    // The plain definition. `out` is allocated as `infer` said; an item may be replaced by a Mat that shares data.
    // It must not throw inside an OpenMP region.
    virtual void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const = 0;
    // Gives values of `shapes`. It runs for every new input shape, so it must be quick and must not make Filters.
    virtual void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
                       std::span<Value> out) const = 0;

    // A layer whose output shapes depend on values runs its forward between plans. Its `infer` gives only the shapes
    // that it can know, its forward allocates the outputs, and it is never lowered.
    virtual bool runs_on_host() const { return false; }

    // Whether callers feed this output back, to come out again with more rows.
    virtual bool grows(int /*output*/) const { return false; }

    // Whether it is sure to compute just what `other`, a layer of the same type, does. They then share plans.
    virtual bool is_like(const Operator& /*other*/) const { return false; }

    // The blobs on the layer's line; set before load_param.
    int input_count = 1, output_count = 1;
};

// A layer with one input and one output.
class UnaryOperator : public Operator {
protected:
    virtual Shape infer(const Shape& in) const { return in; }
    virtual void forward(const Mat& in, Mat& out, const Option& opt) const = 0;
    virtual Value lower(Builder& b, const Value& in) const = 0;

private:
    // As in ncnn, further inputs are ignored.
    Arity arity() const override { return {1, Arity::any, 1, 1}; }
    void infer(std::span<const Shape> in, std::span<Shape> out) const final { out[0] = infer(in[0]); }
    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const final {
        forward(in[0], out[0], opt);
    }
    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const final {
        out[0] = lower(b, in[0]);
    }
};

class HostOperator : public Operator {
    bool runs_on_host() const final { return true; }
    void lower(Builder& /*b*/, std::span<const Value> /*in*/, std::span<const Shape> /*shapes*/,
               std::span<Value> /*out*/) const final {
        fail("this layer runs on the host and cannot be lowered");
    }
};

// The output shapes, batch included, after checking each input's type and presence.
void infer_checked(const Operator& op, std::span<const Shape> in, std::span<Shape> out);

// Checks the inputs, allocates the outputs and runs the naive forward on every sample.
void forward_checked(const Operator& op, std::span<const Mat> in, std::span<Mat> out, const Option& opt);

}  // namespace dunnock
