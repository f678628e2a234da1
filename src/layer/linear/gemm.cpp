#include "core/convert.h"
#include "layer/indexing.h"
#include "layer/linear/linear.h"
#include "layer/linear/weights.h"

namespace dunnock {
namespace {

enum class ConstantC { none = -1, scalar, per_row, column, matrix, per_column };

// A or B. Both are handled as [rows, K], so that the product is A times the transpose of B.
struct Operand {
    const char* name;
    bool constant = false;
    bool k_first = false;  // it comes as [K, rows]
    Shape shape;           // of a constant
    int input = -1;

    Shape rows_of(std::span<const Shape> in) const {
        if (constant) return shape;
        const Shape& given = in[input];
        require(given.rank() < 4, "expected {} to have rank 1, 2 or 3, but found {}", name, given);
        const int rows = given.rank() == 3 ? given.c() : given.h();
        return k_first ? Shape{given.w(), rows} : Shape{rows, given.w()};
    }

    // A stack of matrices, of which only the first row of each is read.
    bool is_stack(std::span<const Shape> in) const { return !constant && in[input].rank() == 3 && in[input].h() > 1; }

    // The first `depth` elements of each row.
    Mat rows_of(std::span<const Mat> in, int depth) const {
        const Mat& given = in[input];
        const int rows = given.dims == 3 ? given.c : given.h;
        const std::size_t pitch = given.dims == 3 ? given.cstep : given.w;
        Mat matrix = allocate(k_first ? Shape{depth, given.w} : Shape{rows, depth});
        for (int row = 0; row < matrix.h; ++row) std::copy_n(&given[row * pitch], matrix.w, matrix.row(row));
        return k_first ? transposed(matrix) : matrix;
    }

    Value rows_of(std::span<const Value> in, int depth) const {
        const Value& given = in[input];
        const Value matrix = given.rank() == 3 ? given.pick(1, 0) : given.rank() == 1 ? given.insert_axis(0) : given;
        return (k_first ? matrix.transpose() : matrix).slice(1, 0, depth);
    }

    Mat read(WeightReader& reader) const {
        const Mat stored = reader.stored(shape.count());
        return k_first ? transposed(stored.reshape(shape[0], shape[1])) : stored.reshape(shape[1], shape[0]);
    }
};

// alpha * (A * B + beta * C), where each of the three is an input or a constant.
class Gemm final : public Operator {
    void load_param(const ParamDict& params) override {
        alpha_ = params.get(0, 1.0F);
        beta_ = params.get(1, 1.0F);
        a_.k_first = params.flag(2);
        b_.k_first = !params.flag(3);
        a_.constant = params.flag(4);
        b_.constant = params.flag(5);
        rank_3_output_ = params.flag(11);
        transposed_output_ = params.flag(14);
        mode_ = Quantization(params.get(18, 0));
        require(mode_.bits == 0 || (!a_.constant && b_.constant && !b_.k_first),
                "block-quantised weights need constantA = 0, constantB = 1 and transB = 1");

        const auto m = [&] { return load_count(params, 7, "constantM"); };
        const auto n = [&] { return load_count(params, 8, "constantN"); };
        if (a_.constant) a_.shape = {m(), load_count(params, 9, "constantK")};
        if (b_.constant) b_.shape = {n(), load_count(params, 9, "constantK")};
        a_.input = a_.constant ? -1 : operand_inputs_++;
        b_.input = b_.constant ? -1 : operand_inputs_++;
        if (!params.flag(6)) {
            c_is_input_ = input_count > operand_inputs_;
            return;
        }
        switch (const int type = params.get(10, 0); static_cast<ConstantC>(type)) {
            case ConstantC::none: break;
            case ConstantC::scalar: c_shape_ = {1, 1}; break;
            case ConstantC::per_row:
            case ConstantC::column: c_shape_ = {m(), 1}; break;
            case ConstantC::matrix: c_shape_ = {m(), n()}; break;
            case ConstantC::per_column: c_shape_ = {1, n()}; break;
            default: fail("constant_broadcast_type_C (id 10) is {}, but must be from -1 to 4", type);
        }
    }

    Arity arity() const override { return {operand_inputs_, Arity::any, 1, 1}; }

    void load_model(WeightReader& reader) override {
        const bool both = a_.constant && b_.constant;
        const Mat stored_a = both ? a_.read(reader) : Mat();
        if (a_.constant || b_.constant) read_filter(reader, b_.constant ? b_ : a_);
        if (!c_shape_.empty()) c_ = reader.tagged(c_shape_.count()).reshape(c_shape_[1], c_shape_[0]);
        if (both) keep_constant_a(reader, stored_a);
        if (b_.constant) {
            weights_.read_scales(reader, mode_, 1, Grain::row);
            weights_.read_input_factors(reader, mode_);
        } else if (a_.constant) {
            weights_.read_scales(reader, mode_, a_.shape[0], Grain::whole);
        }
    }

    void read_filter(WeightReader& reader, const Operand& operand) {
        const FilterShape shape{operand.shape[0], operand.shape[1]};
        if (!operand.k_first) return weights_.read(reader, shape, mode_);
        weights_ = Weights(Filter::of(shape, operand.read(reader)));
    }

    void keep_constant_a(WeightReader& reader, const Mat& stored) {
        if (!mode_.int8) require_float_weights(stored.type);
        constant_a_ = {converted(stored), mode_.int8 ? reader.raw(stored.h) : Mat()};
        if (mode_.int8 && stored.type != DataType::int8) {
            constant_a_ = quantize(constant_a_.values, Grain::row);
        } else if (mode_.int8) {
            for (float& step : elements(constant_a_.steps)) step = step == 0 ? 0 : 1 / step;
        }
    }

    Grain grain(Grain in_int8) const { return mode_.int8 ? in_int8 : Grain::none; }

    static Shape c_as_matrix(const Shape& c, int rows, int columns) {
        to_matrix(c, "C");
        return addend_shape(c, rows, columns, "C");
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape a = a_.rows_of(in), b = b_.rows_of(in);
        // Old converters wrote a batched product as a Gemm. Published models rely on ncnn ignoring the rest of B.
        const bool b_may_be_longer = !b_.constant && (a_.is_stack(in) || b_.is_stack(in));
        require(a[1] == b[1] || (a[1] < b[1] && b_may_be_longer),
                "A is [{},{}] and B is [{},{}] once transposes are undone, so the inner sizes differ", a[0], a[1], b[1],
                b[0]);
        if (c_is_input_ || !c_shape_.empty()) c_as_matrix(c_is_input_ ? in[operand_inputs_] : c_shape_, a[0], b[0]);
        out[0] = transposed_output_ ? Shape{b[0], a[0]} : Shape{a[0], b[0]};
        if (rank_3_output_) out[0] = out[0].inserting(1, 1);
    }

    Mat product(std::span<const Mat> in, const Option& opt) const {
        const int depth = a_.rows_of(shapes_of(in))[1];
        if (a_.constant && b_.constant) return weights_.multiply(constant_a_, opt);
        if (b_.constant) return weights_.multiply(a_.rows_of(in, depth), opt);
        if (a_.constant) return transposed(weights_.multiply(b_.rows_of(in, depth), opt));
        return multiply_transposed(quantize(a_.rows_of(in, depth), grain(Grain::row)),
                                   quantize(b_.rows_of(in, depth), grain(Grain::whole)), opt);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        Mat y = product(in, opt);
        if (const Mat& c = c_is_input_ ? in[operand_inputs_] : c_; !c.empty()) {
            add_broadcast(y, wrap(c_as_matrix(Shape::of(c), y.h, y.w), c.data), beta_);
        }
        for (float& value : elements(y)) value *= alpha_;
        copy_into(transposed_output_ ? transposed(y) : y, out[0]);
    }

    Value product(Builder& b, std::span<const Value> in) const {
        const int depth = a_.rows_of(shapes_of(in))[1];
        if (a_.constant && b_.constant) {
            const Value steps = mode_.int8 ? b.constant(constant_a_.steps).insert_axis(1) : Value();
            return weights_.multiply(b, ScaledValue{b.constant(constant_a_.values), steps});
        }
        if (b_.constant) return weights_.multiply(b, a_.rows_of(in, depth));
        if (a_.constant) return weights_.multiply(b, b_.rows_of(in, depth)).transpose();
        const ScaledValue left = quantize(b, a_.rows_of(in, depth), grain(Grain::row));
        return multiply_transposed(b, left, quantize(b, b_.rows_of(in, depth), grain(Grain::whole)));
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        // Scaled first, so that it is ready when the product's epilogue needs it.
        Value c = c_is_input_ ? in[operand_inputs_] : c_.empty() ? Value() : b.constant(c_);
        if (!c.empty()) c = b.mul(c, beta_);
        Value y = product(b, in);
        if (!c.empty()) y = b.add(y, b.reshape(c, c_as_matrix(c.shape(), y[0], y[1])));
        y = b.mul(y, alpha_);
        if (transposed_output_) y = y.transpose();
        out[0] = rank_3_output_ ? y.insert_axis(1) : y;
    }

    float alpha_ = 1, beta_ = 1;
    Operand a_{"A", false, false, {}}, b_{"B", false, false, {}};
    int operand_inputs_ = 0;
    bool c_is_input_ = false, rank_3_output_ = false, transposed_output_ = false;
    Shape c_shape_;  // of a constant C, or empty
    Quantization mode_;

    Weights weights_;       // B if it is constant, or else A
    ScaledMat constant_a_;  // when both are
    Mat c_;
};

}  // namespace

void add_gemm_layers(Registry& registry) { registry.add<Gemm>("Gemm"); }

}  // namespace dunnock
