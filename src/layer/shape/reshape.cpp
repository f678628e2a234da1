#include <cstring>

#include "layer/shape/expression.h"
#include "layer/shape/shape.h"

// Layers that keep the elements in their row-major order.
namespace dunnock {
namespace {

std::string list_text(std::span<const int> numbers) {
    std::string text;
    for (const int number : numbers) text += (text.empty() ? "" : ",") + to_text(number);
    return "[" + text + "]";
}

class Reshape final : public Mover<Operator> {
    static constexpr int no_batch_axis = 233;

    std::vector<int> extents_;  // outermost first
    ShapeExpression expression_;
    int in_batch_axis_ = no_batch_axis, out_batch_axis_ = no_batch_axis;

    void load_param(const ParamDict& params) override {
        in_batch_axis_ = params.get(12, no_batch_axis);
        out_batch_axis_ = params.get(13, no_batch_axis);
        expression_ = {params.get(6, std::string()), input_count};
        const int most = out_batch_axis_ == no_batch_axis ? 4 : 5;
        require(expression_.length() <= most, "its expression has {} items, but may have {}", expression_.length(),
                most);
        if (!expression_.empty()) return;
        const NamedAxes size = NamedAxes::load(params, {0, 1, 11, 2}, unset);
        require(size.w != unset, "it has neither a width (id 0) nor an expression (id 6)");
        const int rank = size.h == unset ? 1 : size.c == unset ? 2 : size.d == unset ? 3 : 4;
        const ByAxis extents = size.at_rank(rank);
        extents_.assign(extents.begin(), extents.begin() + rank);
    }

    Arity arity() const override { return {1, Arity::any, 1, 1}; }
    bool sees_batch() const override { return in_batch_axis_ != no_batch_axis || out_batch_axis_ != no_batch_axis; }

    // The shape with its batch as an ordinary axis, where one is named.
    static Shape logical(const Shape& blob, int batch_axis) {
        Shape shape = blob;
        shape.batch = 1;
        if (batch_axis == no_batch_axis) return shape;
        return shape.inserting(shape.appending(1).axis(batch_axis), blob.batch);
    }

    Shape target(std::span<const Shape> in) const {
        const Shape source = logical(in[0], in_batch_axis_);
        std::vector<int> extents = expression_.empty() ? extents_ : expression_.evaluate(in);
        if (!expression_.empty()) std::reverse(extents.begin(), extents.end());
        const int rank = static_cast<int>(extents.size());
        const std::int64_t count = source.count();
        const ByAxis same_name = NamedAxes::of(source).at_rank(rank);
        std::int64_t known = 1;
        int inferred = -1;
        for (int axis = 0; axis < rank; ++axis) {
            if (extents[axis] == 0) extents[axis] = sees_batch() ? source[axis] : same_name[axis];
            if (extents[axis] == -1 && inferred < 0) {
                inferred = axis;
            } else {
                known = extents[axis] < 0 ? count + 1 : std::min(known * extents[axis], count + 1);
            }
        }
        if (inferred < 0 ? known != count : count % known != 0) {
            fail("{} has {} elements, which do not make {}", source, count, list_text(extents));
        }
        if (inferred >= 0) extents[inferred] = static_cast<int>(count / known);
        return Shape(extents).as(source.type);
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        require(in[0].batch == 1 || in_batch_axis_ != no_batch_axis, "{} is a batch, but input_batch_axis is unset",
                in[0]);
        const Shape whole = out[0] = target(in);
        if (out_batch_axis_ == no_batch_axis) return;
        require(whole.rank() > 1, "taking the batch axis from {} leaves none", whole);
        out[0] = whole.without(out_batch_axis_);
        out[0].batch = whole[out_batch_axis_];
    }

    // Maps a position in the logical row-major order to one in the blob, which holds the samples one after another.
    struct BatchOrder {
        AxisSplit split{1, 1, 1};

        BatchOrder(const Mat& blob, int axis) {
            if (axis != no_batch_axis) split = logical(Shape::of(blob), axis).split(axis);
        }
        std::int64_t operator()(std::int64_t i) const {
            const std::int64_t run = i / split.inner;
            return (run % split.length * split.outer + run / split.length) * split.inner + i % split.inner;
        }
    };

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        if (!sees_batch()) {
            out[0] = reshaped(in[0], Shape::of(out[0]));
            return;
        }
        const BatchOrder from(in[0], in_batch_axis_), to(out[0], out_batch_axis_);
        const std::int64_t count = Shape::of(in[0]).count() * in[0].n;
        const std::size_t size = in[0].elemsize;
        const std::byte* source = in[0];
        std::byte* result = out[0];
#pragma omp parallel for num_threads(opt.num_threads)
        for (std::int64_t i = 0; i < count; ++i) std::memcpy(result + to(i) * size, source + from(i) * size, size);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        Value x = in[0];
        if (in_batch_axis_ != no_batch_axis) x = x.batch_to_axis().move_axis(0, in_batch_axis_);
        x = b.reshape(x, logical(shapes[0], out_batch_axis_));
        out[0] = out_batch_axis_ == no_batch_axis ? x : x.move_axis(out_batch_axis_, 0).axis_to_batch();
    }
};

// A layer that is nothing but its shape rule.
class Relabel : public Mover<UnaryOperator> {
    void forward(const Mat& in, Mat& out, const Option& /*opt*/) const override { out = reshaped(in, Shape::of(out)); }
    Value lower(Builder& b, const Value& in) const override { return b.reshape(in, infer(in.shape())); }
};

class Flatten final : public Relabel {
    Shape infer(const Shape& in) const override { return Shape{in.count()}.as(in.type); }
};

bool lists(std::span<const int> axes, int axis, int rank) {
    return std::any_of(axes.begin(), axes.end(), [&](int listed) { return listed == axis || listed == axis - rank; });
}

// Removes those of the chosen axes that have one element.
class Squeeze final : public Relabel {
    NamedAxes flags_{};
    std::vector<int> axes_;

    void load_param(const ParamDict& params) override {
        flags_ = NamedAxes::load(params, {0, 1, 11, 2});
        axes_ = params.ints(3);
    }

    Shape infer(const Shape& in) const override {
        AxisSet removed = 0;
        for (int axis = 0; axis < in.rank(); ++axis) {
            const bool chosen = axes_.empty() ? flags_.at_rank(in.rank())[axis] != 0 : lists(axes_, axis, in.rank());
            if (chosen && in[axis] == 1) removed |= 1U << axis;
        }
        return dropping(in, removed);
    }
};

// Inserts axes of one element at positions of the output. As in ncnn, it does nothing if the rank would pass 4 or no
// position exists; otherwise the axis of a position that does not exist goes in front.
class ExpandDims final : public Relabel {
    std::vector<int> axes_;

    void load_param(const ParamDict& params) override { axes_ = params.ints(3); }

    Shape infer(const Shape& in) const override {
        if (in.rank() + axes_.size() > 4) return in;
        const int rank = in.rank() + static_cast<int>(axes_.size());
        Shape result = in;
        for (int axis = -1; axis >= -rank; --axis) {
            if (lists(axes_, axis + rank, rank)) result = result.inserting(std::max(result.rank() + axis + 1, 0), 1);
        }
        return result.rank() == in.rank() ? in : raised(result, rank);
    }
};

}  // namespace

void add_reshape_layers(Registry& registry) {
    registry.add<Reshape>("Reshape");
    registry.add<Flatten>("Flatten");
    registry.add<Squeeze>("Squeeze");
    registry.add<ExpandDims>("ExpandDims");
}

}  // namespace dunnock
