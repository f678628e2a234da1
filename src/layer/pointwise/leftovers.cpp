#include <cmath>

#include "core/convert.h"
#include "layer/pointwise/pointwise.h"

// PyTorch operators that pnnx writes under their own names, with no parameters. They broadcast as in NumPy, and a
// mask is a tensor of zeros and ones.
namespace dunnock {
namespace {

Shape broadcast_all(std::span<const Shape> shapes) {
    Shape result{1};
    for (const Shape& shape : shapes) result = broadcast(result, shape);
    return result;
}

template <typename Base>
class Leftover : public Base {
protected:
    explicit Leftover(int operands) : operands_(operands) {}

private:
    int operands_;

    void load_param(const ParamDict& /*params*/) override {
        require(this->input_count >= operands_,
                "it needs {} inputs, but its line has {}: the converter dropped the constant operand. Take the value "
                "from the .pnnx.param and supply it with a MemoryData layer",
                operands_, this->input_count);
    }
    Arity arity() const override { return {operands_, operands_, 1, 1}; }
    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }
    void infer(std::span<const Shape> in, std::span<Shape> out) const override { out[0] = broadcast_all(in); }
};

class Comparison final : public Leftover<Operator> {
public:
    // A logical operator compares the truth of its operands.
    explicit Comparison(Op op, bool logical = false) : Leftover(2), op_(op), logical_(logical) {}

private:
    static constexpr Function truth{Op::not_equal, 0};
    Op op_;
    bool logical_;

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const auto operand = [&](const Mat& mat) {
            if (!logical_) return mat;
            Mat mask = allocate(Shape::of(mat).as(DataType::float32));
            apply_functions({&truth, 1}, converted(mat), mask, opt);
            return mask;
        };
        combine(op_, operand(in[0]), operand(in[1]), out[0], opt);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = logical_ ? b.map(op_, b.map(in[0], truth), b.map(in[1], truth)) : b.map(op_, in[0], in[1]);
    }
};

// Takes each element from one of two inputs, as a third says.
class Select final : public Leftover<Operator> {
public:
    Select(int mask, int if_set, int if_clear) : Leftover(3), mask_(mask), if_set_(if_set), if_clear_(if_clear) {}

private:
    int mask_, if_set_, if_clear_;

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const auto operand = [&](int input) { return stretched(converted(in[input]), Shape::of(out[0]), opt); };
        const Mat mask = operand(mask_), if_set = operand(if_set_), if_clear = operand(if_clear_);
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t i = 0; i < mask.total(); ++i) out[0][i] = mask[i] != 0 ? if_set[i] : if_clear[i];
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const Value set = b.map(Op::keep_if, in[if_set_], in[mask_]);
        out[0] = b.add(b.map(Op::keep_unless, in[if_clear_], in[mask_]), set);
    }
};

class MaskedSelect final : public Leftover<HostOperator> {
public:
    MaskedSelect() : Leftover(2) {}

private:
    void infer(std::span<const Shape> in, std::span<Shape> /*out*/) const override { broadcast_all(in).count(); }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Shape shape = broadcast(Shape::of(in[0]), Shape::of(in[1]));
        const Mat values = stretched(converted(in[0]), shape, opt), mask = stretched(converted(in[1]), shape, opt);
        std::vector<float> selected;
        for (std::size_t i = 0; i < mask.total(); ++i) {
            if (mask[i] != 0) selected.push_back(values[i]);
        }
        out[0] = selected.empty() ? Mat() : mat_of(selected);
    }
};

enum class BitOp { invert, both, either, differ, shift_left, shift_right };

// The result is int32 when an operand is, and otherwise holds its whole numbers as floats.
class Bitwise final : public Leftover<HostOperator> {
public:
    explicit Bitwise(BitOp op) : Leftover(op == BitOp::invert ? 1 : 2), op_(op) {}

private:
    BitOp op_;

    // MemoryData types its integers float32, and small ones look like denormals or NaNs. A zero of either sign is 0.
    static std::int32_t integer_at(const Mat& mat, std::size_t i) {
        if (mat.elemsize == 4 &&
            (mat.type == DataType::int32 || !(std::isnormal(mat[i]) || std::fpclassify(mat[i]) == FP_ZERO))) {
            return elements<std::int32_t>(mat)[i];
        }
        return truncated(load_element(mat.data, mat.type, static_cast<std::ptrdiff_t>(i)));
    }

    std::int32_t compute(std::int32_t x, std::int32_t y, DataType type) const {
        const bool shifts_out = y < 0 || y > 31;
        switch (op_) {
            // PyTorch has no bitwise_not of floats, so a float operand is a mask.
            case BitOp::invert: return type == DataType::int32 ? ~x : static_cast<std::int32_t>(x == 0);
            case BitOp::both: return x & y;
            case BitOp::either: return x | y;
            case BitOp::differ: return x ^ y;
            case BitOp::shift_left:
                return shifts_out ? 0 : static_cast<std::int32_t>(static_cast<std::uint32_t>(x) << y);
            case BitOp::shift_right: return x >> (shifts_out ? 31 : y);
        }
        return 0;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const bool integers = in.front().type == DataType::int32 || in.back().type == DataType::int32;
        out[0] = broadcast_all(in).as(integers ? DataType::int32 : DataType::float32);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        Shape shape;
        infer(std::array{Shape::of(in.front()), Shape::of(in.back())}, {&shape, 1});
        const Mat x = stretched(in.front(), shape, opt), y = stretched(in.back(), shape, opt);
        Mat result = allocate(shape.as(DataType::int32));
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::size_t i = 0; i < result.total(); ++i) {
            elements<std::int32_t>(result)[i] = compute(integer_at(x, i), integer_at(y, i), shape.type);
        }
        out[0] = converted(result, shape.type);
    }
};

class MatrixVector final : public Leftover<Operator> {
public:
    MatrixVector() : Leftover(2) {}

private:
    bool accepts(int /*input*/, DataType type) const override { return type == DataType::float32; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(in[0].rank() == 2 && in[1] == Shape{in[0].w()}, "it needs [M,K] and [K], but has {} and {}", in[0],
                in[1]);
        out[0] = {in[0][0]};
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
#pragma omp parallel for num_threads(opt.num_threads)
        for (int row = 0; row < in[0].h; ++row) {
            double sum = 0;
            for (int k = 0; k < in[0].w; ++k) sum += static_cast<double>(in[0].row(row)[k]) * in[1].row(0)[k];
            elements(out[0])[row] = static_cast<float>(sum);
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = b.matmul(in[0], in[1].insert_axis(1)).pick(1, 0);
    }
};

class ExpandAs final : public Leftover<Operator> {
public:
    ExpandAs() : Leftover(2) {}

private:
    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        out[0] = broadcast(in[0], in[1]);
        require(out[0] == in[1], "{} cannot be expanded to {}", in[0], in[1]);
    }
    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        out[0] = stretched(in[0], Shape::of(out[0]), opt);
    }
    void lower(Builder& /*b*/, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        out[0] = in[0].broadcast(in[1].shape());
    }
};

class FullLike final : public UnaryOperator {
public:
    explicit FullLike(float value) : value_(value) {}

private:
    float value_;

    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }
    void forward(const Mat& /*in*/, Mat& out, const Option& /*opt*/) const override {
        for (std::ptrdiff_t i = 0; i < Shape::of(out).count(); ++i) store_element(out.data, out.type, i, value_);
    }
    Value lower(Builder& b, const Value& in) const override { return b.full(in.shape(), value_); }
};

}  // namespace

void add_leftover_layers(Registry& registry) {
    constexpr std::pair<const char*, Op> comparisons[] = {{"torch.eq", Op::equal},   {"torch.ne", Op::not_equal},
                                                          {"torch.lt", Op::less},    {"torch.le", Op::less_equal},
                                                          {"torch.gt", Op::greater}, {"torch.ge", Op::greater_equal}};
    constexpr std::pair<const char*, Op> logical[] = {
        {"torch.logical_and", Op::min}, {"torch.logical_or", Op::max}, {"torch.logical_xor", Op::not_equal}};
    constexpr std::pair<const char*, BitOp> bitwise[] = {{"torch.bitwise_not", BitOp::invert},
                                                         {"torch.bitwise_and", BitOp::both},
                                                         {"torch.bitwise_or", BitOp::either},
                                                         {"torch.bitwise_xor", BitOp::differ},
                                                         {"torch.bitwise_left_shift", BitOp::shift_left},
                                                         {"torch.bitwise_right_shift", BitOp::shift_right}};
    for (const auto& [type, op] : comparisons) registry.add<Comparison>(type, op);
    for (const auto& [type, op] : logical) registry.add<Comparison>(type, op, true);
    for (const auto& [type, op] : bitwise) registry.add<Bitwise>(type, op);
    registry.add<Select>("torch.where", 0, 1, 2);
    registry.add<Select>("Tensor.masked_fill", 1, 2, 0);
    registry.add<MaskedSelect>("torch.masked_select");
    registry.add<MatrixVector>("torch.mv");
    registry.add<ExpandAs>("Tensor.expand_as");
    registry.add<FullLike>("torch.zeros_like", 0.0F);
    registry.add<FullLike>("torch.ones_like", 1.0F);
}

}  // namespace dunnock
