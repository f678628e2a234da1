#include "layer/shape/shape.h"

// Joining blobs along an axis, and cutting one apart.
namespace dunnock {
namespace {

class Concat final : public Mover<Operator> {
    int axis_ = 0;

    void load_param(const ParamDict& params) override { axis_ = params.get(0, 0); }
    Arity arity() const override { return {1, Arity::any, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const int axis = axis_in(in[0], axis_);
        out[0] = in[0];
        for (const Shape& input : in.subspan(1)) {
            const Shape part = by_name(input, in[0].rank());
            require(part.with(axis, in[0][axis]) == in[0],
                    "{} and {} cannot be joined along axis {}: their other extents must be equal", in[0], part, axis);
            out[0] = out[0].with(axis, std::int64_t{out[0][axis]} + part[axis]).as(common_type(out[0].type, part.type));
        }
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const int axis = axis_in(Shape::of(in[0]), axis_);
        ByAxis first{};
        for (const Mat& part : in) {
            const Shape shape = by_name(Shape::of(part), out[0].dims);
            paste(reshaped(part, shape), out[0], first, opt);
            first[axis] += shape[axis];
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        SmallVector<Value, 4> parts;
        for (const Value& part : in) {
            parts.push_back(b.reshape(part, by_name(part.shape(), shapes[0].rank())).reinterpret(shapes[0].type));
        }
        out[0] = b.concat(parts, axis_in(shapes[0], axis_));
    }
};

// Cuts consecutive pieces, one for each output, by their lengths or by where they end.
class Slice final : public Mover<Operator> {
    int axis_ = 0;
    std::vector<int> lengths_, ends_;

    void load_param(const ParamDict& params) override {
        lengths_ = params.ints(0);
        axis_ = params.get(1, 0);
        ends_ = params.ints(2);
        require(std::ssize(ends_.empty() ? lengths_ : ends_) >= (ends_.empty() ? output_count : output_count - 1),
                "it has {} outputs, but {} slices (id 0) and {} indices (id 2)", output_count, lengths_.size(),
                ends_.size());
    }

    Arity arity() const override { return {1, Arity::any, 1, Arity::any}; }

    std::int64_t piece_length(int piece, std::int64_t taken, std::int64_t whole) const {
        if (ends_.empty()) return lengths_[piece] == unset ? (whole - taken) / (output_count - piece) : lengths_[piece];
        if (piece == output_count - 1) return whole - taken;
        return (ends_[piece] < 0 ? ends_[piece] + whole : ends_[piece]) - taken;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const int axis = axis_in(in[0], axis_);
        std::int64_t taken = 0;
        for (int piece = 0; piece < output_count; ++piece) {
            const std::int64_t length = piece_length(piece, taken, in[0][axis]);
            require(length > 0 && taken + length <= in[0][axis],
                    "piece {} would be {} long from position {}, which does not fit axis {} of {}", piece, length,
                    taken, axis, in[0]);
            out[piece] = in[0].with(axis, length);
            taken += length;
        }
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const int cut = axis_in(Shape::of(in[0]), axis_);
        for (int first = 0; Mat & piece : out) {
            reindex(in[0], piece, opt, [&](int axis, int i) { return axis == cut ? first + i : i; });
            first += Shape::of(piece)[cut];
        }
    }

    void lower(Builder& /*b*/, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const int axis = axis_in(shapes[0], axis_);
        for (int piece = 0, first = 0; piece < output_count; first += shapes[piece++][axis]) {
            out[piece] = in[0].slice(axis, first, shapes[piece][axis]);
        }
    }
};

}  // namespace

void add_join_layers(Registry& registry) {
    registry.add<Concat>("Concat");
    registry.add<Slice>("Slice");
}

}  // namespace dunnock
