// The Builder's element-wise calls and those that work along axes.
#include <bit>
#include <utility>

#include "graph/builder.h"

namespace dunnock::graph {
namespace {

Shape broadcast_shape(const Shape& a, const Shape& b) {
    Shape result = a.rank() >= b.rank() ? a : b;
    for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis)
        result = result.with(axis, std::max(a[axis], b[axis]));
    return result;
}

float reciprocal_count(const Value& x, AxisSet axes) {
    double count = 1;
    for (int axis = 0; axis < x.rank(); ++axis) count *= (axes >> axis & 1) != 0 ? x[axis] : 1;
    return static_cast<float>(1 / count);
}

}  // namespace

Value Builder::map(const Value& x, const Function& function) {
    const View result = create_like(x.view(), x.view(), DataType::float32);
    emit(Map{}, x.view(), result).chain.push_back({function});
    return Value(result);
}

Value Builder::map_over(const Value& x, const Function& function) {
    Node* last = graph_.nodes.empty() ? nullptr : &graph_.nodes.back();
    if (last == nullptr || !last->is<Conv>() || !last->chain.empty() || last->origins[0] != origin_ ||
        last->outputs[0].tensor != x.view().tensor)
        return map(x, function);
    last->chain.push_back({function});
    return x;
}

Value Builder::map(Op op, const Value& x, const Value& y) {
    const Shape shape = broadcast_shape(x.shape(), y.shape());
    Views inputs{x.broadcast(shape).view(), y.broadcast(shape).view()};
    align_batches(inputs);
    Link link{{op}, 1};
    if (const Mat scalar = y.view().count() == 1 ? known(y) : Mat(); !scalar.empty() && y.type() == DataType::float32) {
        link = {{op, scalar[0]}};
        inputs.truncate(1);
    }
    const View result = create_like(inputs[0], best_layout(inputs), DataType::float32);
    emit(Map{}, inputs, {&result, 1}).chain.push_back(link);
    return Value(result);
}

Value Builder::cast(const Value& x, DataType type) {
    if (x.type() == type) return x;
    const View result = create_like(x.view(), x.view(), type);
    emit(Map{}, x.view(), result);
    return Value(result);
}

Value Builder::reduce(const Value& x, ReduceKind kind, AxisSet axes, float scale) {
    return reduce(x, Value(), kind, axes, scale);
}

Value Builder::mean(const Value& x, AxisSet axes) {
    return reduce(x, ReduceKind::sum, axes, reciprocal_count(x, axes));
}

Value Builder::variance(const Value& x, const Value& centre, AxisSet axes) {
    return reduce(x, centre, ReduceKind::sum_squares, axes, reciprocal_count(x, axes));
}

// Axes that follow one another in memory are reduced as one. Each stage takes the longest such run that is left.
Value Builder::reduce(const Value& x, const Value& centre, ReduceKind kind, AxisSet axes, float scale) {
    require(axes >> x.rank() == 0, "an axis to reduce is not among the {} that there are", x.rank());
    Views inputs{cast(x, DataType::float32).view()};
    if (!centre.empty()) inputs.push_back(centre.broadcast(x.shape()).view());
    align_batches(inputs);
    for (unsigned left = axes << 1;; kind = second_stage(kind)) {
        View source = inputs[0];
        int longest = -1, previous = -1;
        const auto order = source.memory_order();
        std::array<unsigned, View::max_rank> joined{};
        for (const int axis : std::span(order).first(source.rank)) {
            if (source[axis].extent == 1) left &= ~(1U << axis);
            if ((left >> axis & 1) == 0) continue;
            joined[axis] = 1U << axis;
            if (previous >= 0 && source[previous].stride == std::int64_t{source[axis].stride} * source[axis].extent) {
                source[axis].extent *= std::exchange(source[previous].extent, 1);
                joined[axis] |= joined[previous];
            }
            if (longest < 0 || source[axis].extent > source[longest].extent) longest = axis;
            previous = axis;
        }
        if (longest < 0) {  // nothing to combine, though the kind may still square or scale
            source.insert(source.rank, {});
            longest = source.rank - 1;
        }
        left &= ~joined[longest];
        View like = inputs[0];
        for (int axis = 0; axis < like.rank; ++axis) {
            if ((joined[longest] >> axis & 1) != 0) {
                like[axis].extent = 1;
            } else {
                source[axis] = like[axis];
            }
        }
        const View result = create_like(like, inputs[0], DataType::float32);
        Views operands{source};
        View target = result;
        if (source.rank > like.rank) target.insert(target.rank, {});
        if (inputs.size() > 1) {
            operands.push_back(inputs[1]);
            if (source.rank > like.rank) operands[1].insert(like.rank, {});
            for (int axis = 0; axis < like.rank; ++axis) operands[1][axis].extent = like[axis].extent;
        }
        emit(Reduce{kind, longest, left == 0 ? scale : 1}, operands, {&target, 1});
        if (left == 0) return Value(result);
        inputs = {result};
    }
}

Value Builder::normalize(const Value& x, AxisSet axes, const Norm& norm) {
    // Rows are the common case. The axes must be the last ones, in one run of neighbouring elements.
    const int first = std::countr_zero(axes);
    if (x.type() == DataType::float32 && first < x.rank() && axes >> first == (1U << (x.rank() - first)) - 1) {
        View rows = x.view();
        for (; rows.rank > first + 2; --rows.rank) rows[rows.rank - 2].extent *= rows.last().extent;
        const auto source = x.view().reshaped(rows);
        if (source && source->unit_stride(rows.rank - 1)) {
            const View result = create(rows, DataType::float32);
            emit(norm, *source, result);
            return Value(result.reshaped(x.view()).value());
        }
    }
    const Value centre = norm.centred ? mean(x, axes) : Value();
    const Value factor = map(add(variance(x, centre, axes), norm.epsilon), {Op::rsqrt});
    return mul(norm.centred ? sub(x, centre) : x, factor);
}

Value Builder::softmax(const Value& x, int axis) {
    const View source = cast(x, DataType::float32).view(), result = create_like(source, source, DataType::float32);
    emit(Softmax{x.view_axis(axis)}, source, result);
    return Value(result);
}

Value Builder::scan(const Value& x, int axis) {
    const View source = cast(x, DataType::float32).view(), result = create_like(source, source, DataType::float32);
    emit(Scan{x.view_axis(axis)}, source, result);
    return Value(result);
}

}  // namespace dunnock::graph
