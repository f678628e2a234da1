#include "layer/linear/linear.h"
#include "layer/linear/matrix.h"

namespace dunnock {
namespace {

// An operand as [outer, inner, rows, columns]; a vector is one row.
Shape as_stack(Shape shape) {
    while (shape.rank() < 4) shape = shape.inserting(0, 1);
    return shape;
}

// NumPy's matmul, with the option of transposing B.
class MatMul final : public Operator {
    void load_param(const ParamDict& params) override { transposed_b_ = params.flag(0); }

    Arity arity() const override { return {2, 2, 1, 1}; }

    // Whether B comes as [N,K], which a vector does.
    bool k_last(int rank) const { return transposed_b_ || rank == 1; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape a = as_stack(in[0]), b = as_stack(in[1]);
        const int k_axis = k_last(in[1].rank()) ? 3 : 2;
        require(a[3] == b[k_axis], "{} cannot multiply {}{}: the inner sizes are {} and {}", in[0],
                transposed_b_ ? "the transpose of " : "", in[1], a[3], b[k_axis]);
        Shape result;
        for (int axis = 4 - std::max(in[0].rank(), in[1].rank()); axis < 2; ++axis) {
            require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1,
                    "the leading axes of {} and {} do not broadcast", in[0], in[1]);
            result = result.appending(std::max(a[axis], b[axis]));
        }
        if (in[0].rank() > 1) result = result.appending(a[2]);
        if (in[1].rank() > 1) result = result.appending(b[5 - k_axis]);
        out[0] = result.empty() ? Shape{1} : result;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Shape a = as_stack(Shape::of(in[0])), b = as_stack(Shape::of(in[1]));
        float* result = out[0];
        for (int outer = 0; outer < std::max(a[0], b[0]); ++outer) {
            for (int inner = 0; inner < std::max(a[1], b[1]); ++inner) {
                const Mat left = matrix_at(in[0], outer % a[0] * a[1] + inner % a[1]);
                const Mat right = matrix_at(in[1], outer % b[0] * b[1] + inner % b[1]);
                const Mat y =
                    multiply_transposed({left, {}}, {k_last(in[1].dims) ? right : transposed(right), {}}, opt);
                result = std::copy_n(&y[0], y.total(), result);
            }
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const Value left = b.reshape(in[0], as_stack(in[0].shape())), right = b.reshape(in[1], as_stack(in[1].shape()));
        out[0] = b.reshape(b.matmul(left, k_last(in[1].rank()) ? right.transpose() : right), shapes[0]);
    }

    bool transposed_b_ = false;
};

}  // namespace

void add_matmul_layers(Registry& registry) { registry.add<MatMul>("MatMul"); }

}  // namespace dunnock
