#include "layer/shape/expression.h"
#include "layer/shape/shape.h"

// Reading and writing a box within a blob.
namespace dunnock {
namespace {

struct Box {
    ByAxis first;
    Shape shape;
};

// As in ncnn, a box as large as the blob is the blob, wherever it starts.
Box checked_box(const Shape& whole, const ByAxis& first, const ByAxis& extents) {
    if (std::equal(whole.begin(), whole.end(), extents.begin())) return {{}, whole};
    for (int axis = 0; axis < whole.rank(); ++axis) {
        require(first[axis] >= 0 && extents[axis] > 0 && extents[axis] <= whole[axis] - first[axis],
                "{} elements from position {} do not fit axis {} of {}", extents[axis], first[axis], axis, whole);
    }
    return {first, Shape(std::span(extents).first(whole.rank())).as(whole.type)};
}

// The axis of entry k of a list of starts.
int listed_axis(const Shape& shape, std::span<const int> axes, std::size_t k) {
    return axes.empty() ? static_cast<int>(k) : axis_in(shape, axes[k]);
}

// How many of the `given` entries of a list are read.
std::size_t listed_count(const Shape& shape, std::span<const int> axes, std::size_t given) {
    require(axes.size() <= given, "it lists {} axes, but positions for only {}", axes.size(), given);
    return axes.empty() ? std::min<std::size_t>(given, shape.rank()) : axes.size();
}

int start_position(int start, int extent) {
    return start == unset ? 0 : start < 0 ? std::max(start + extent, 0) : start;
}

class Crop final : public Mover<Operator> {
    enum class Mode { expressions, slices, like_input, from_input, fixed };

    Mode mode_ = Mode::fixed;
    NamedAxes offsets_{}, sizes_{}, far_offsets_{};
    std::vector<int> starts_, ends_, axes_;
    ShapeExpression starts_expression_, ends_expression_, axes_expression_;

    void load_param(const ParamDict& params) override {
        offsets_ = NamedAxes::load(params, {0, 1, 13, 2});
        sizes_ = NamedAxes::load(params, {3, 4, 14, 5});
        far_offsets_ = NamedAxes::load(params, {6, 7, 15, 8});
        starts_ = params.ints(9);
        ends_ = params.ints(10);
        axes_ = params.ints(11);
        starts_expression_ = {params.get(19, std::string()), input_count};
        ends_expression_ = {params.get(20, std::string()), input_count};
        axes_expression_ = {params.get(21, std::string()), input_count};
        if (!starts_expression_.empty() && !ends_expression_.empty()) {
            mode_ = Mode::expressions;
        } else if (!starts_.empty() && !ends_.empty()) {
            mode_ = Mode::slices;
        } else if (sizes_.at_rank(4) == ByAxis{} && far_offsets_.at_rank(4) == ByAxis{}) {
            mode_ = offsets_.w == unset ? Mode::from_input : Mode::like_input;
            require(input_count >= 2, "it has no sizes, no starts and ends, and no second input to take them from");
        }
    }

    Arity arity() const override { return {1, Arity::any, 1, 1}; }
    bool runs_on_host() const override { return mode_ == Mode::from_input; }

    static Box sliced(const Shape& in, std::span<const int> starts, std::span<const int> ends,
                      std::span<const int> axes) {
        ByAxis first{}, extents = NamedAxes::of(in).at_rank(in.rank());
        for (std::size_t k = 0; k < listed_count(in, axes, std::min(starts.size(), ends.size())); ++k) {
            const int axis = listed_axis(in, axes, k);
            const int extent = in[axis];
            const int end = ends[k] == unset ? extent : ends[k] <= 0 ? ends[k] + extent : ends[k];
            first[axis] = start_position(starts[k], extent);
            extents[axis] = std::clamp(end, 0, extent) - first[axis];
        }
        return checked_box(in, first, extents);
    }

    Box fixed(const Shape& in) const {
        const ByAxis first = offsets_.at_rank(in.rank()), far = far_offsets_.at_rank(in.rank());
        ByAxis extents = sizes_.at_rank(in.rank());
        for (int axis = 0; axis < in.rank(); ++axis) {
            const std::int64_t room = std::int64_t{in[axis]} - first[axis] - far[axis];
            const int wanted = extents[axis] == unset ? INT_MAX : extents[axis];
            extents[axis] = static_cast<int>(std::min<std::int64_t>(wanted, std::max<std::int64_t>(room, 0)));
        }
        return checked_box(in, first, extents);
    }

    Box box(std::span<const Shape> in) const {
        if (mode_ == Mode::slices) return sliced(in[0], starts_, ends_, axes_);
        if (mode_ == Mode::fixed) return fixed(in[0]);
        if (mode_ == Mode::expressions) {
            return sliced(in[0], starts_expression_.evaluate(in), ends_expression_.evaluate(in),
                          axes_expression_.evaluate(in));
        }
        NamedAxes size = NamedAxes::of(in[1]);
        if (in[1].rank() != in[0].rank()) size.c = in[0].c();
        return checked_box(in[0], offsets_.at_rank(in[0].rank()), size.at_rank(in[0].rank()));
    }

    // The second input holds the offsets and then the sizes, each as w, h, c, or as w, h, d, c for rank 4.
    static int numbers_per_list(const Shape& in) { return std::max(in.rank(), 3); }

    static Box box_from(const Shape& in, const int* numbers) {
        const int count = numbers_per_list(in);
        const auto list = [&](const int* n) { return NamedAxes{n[0], n[1], n[2], n[count - 1]}.at_rank(in.rank()); };
        return checked_box(in, list(numbers), list(numbers + count));
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        if (mode_ != Mode::from_input) {
            out[0] = box(in).shape;
            return;
        }
        const int needed = 2 * numbers_per_list(in[0]);
        require(size_of(in[1].type) == sizeof(int) && in[1].count() >= needed,
                "its second input must hold {} int32 offsets and sizes, but is {} of {}", needed, in[1], in[1].type);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Box cut = runs_on_host() ? box_from(Shape::of(in[0]), in[1]) : box(shapes_of(in));
        if (runs_on_host()) out[0] = allocate(cut.shape);
        reindex(in[0], out[0], opt, [&](int axis, int i) { return cut.first[axis] + i; });
    }

    void lower(Builder& /*b*/, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const Box cut = box(shapes_of(in));
        out[0] = in[0];
        for (int axis = 0; axis < in[0].rank(); ++axis) out[0] = out[0].slice(axis, cut.first[axis], cut.shape[axis]);
    }
};

// The first input, with a box of it overwritten by the second.
class CopyTo final : public Mover<Operator> {
    NamedAxes offsets_{};
    std::vector<int> starts_, axes_;

    void load_param(const ParamDict& params) override {
        offsets_ = NamedAxes::load(params, {0, 1, 13, 2});
        starts_ = params.ints(9);
        axes_ = params.ints(11);
    }

    Arity arity() const override { return {2, 2, 1, 1}; }

    Box box(const Shape& target, const Shape& source) const {
        ByAxis first = starts_.empty() ? offsets_.at_rank(target.rank()) : ByAxis{};
        for (std::size_t k = 0; !starts_.empty() && k < listed_count(target, axes_, starts_.size()); ++k) {
            const int axis = listed_axis(target, axes_, k);
            first[axis] = start_position(starts_[k], target[axis]);
        }
        return checked_box(target, first, NamedAxes::of(by_name(source, target.rank())).at_rank(target.rank()));
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        box(in[0], in[1]);
        out[0] = in[0].as(common_type(in[0].type, in[1].type));
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Box written = box(Shape::of(in[0]), Shape::of(in[1]));
        paste(in[0], out[0], {}, opt);
        paste(reshaped(in[1], written.shape), out[0], written.first, opt);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const Box written = box(in[0].shape(), in[1].shape());
        const int rank = in[0].rank();
        ByAxis after{};
        for (int axis = 0; axis < rank; ++axis) after[axis] = in[0][axis] - written.first[axis] - written.shape[axis];
        out[0] =
            b.pad(b.reshape(in[1], written.shape).reinterpret(shapes[0].type), std::span(written.first).first(rank),
                  std::span(after).first(rank), in[0].reinterpret(shapes[0].type));
    }
};

}  // namespace

void add_box_layers(Registry& registry) {
    registry.add<Crop>("Crop");
    registry.add<CopyTo>("CopyTo");
}

}  // namespace dunnock
