#include "graph/value.h"

namespace dunnock::graph {

int Value::view_axis(int axis) const {
    if (axis < -rank() || axis >= rank()) fail("there is no axis {} in {}", axis, shape());
    return axis < 0 ? axis + view_.rank : axis + 1;
}

Shape Value::shape() const {
    Shape shape;
    for (int axis = 1; axis < view_.rank; ++axis) shape.append(view_[axis].extent);
    shape.type = view_.type;
    return shape;
}

Value Value::permute(std::span<const int> order) const {
    View result = view_;
    unsigned seen = 0;
    require(static_cast<int>(order.size()) == rank(), "{} axes do not permute rank {}", order.size(), rank());
    for (int axis = 0; axis < rank(); ++axis) {
        const int source = view_axis(order[axis]);
        require((seen >> source & 1) == 0, "a permutation names axis {} twice", order[axis]);
        seen |= 1U << source;
        result[axis + 1] = view_[source];
    }
    return Value(result);
}

Value Value::transpose(int a, int b) const {
    View result = view_;
    std::swap(result[view_axis(a)], result[view_axis(b)]);
    return Value(result);
}

Value Value::move_axis(int from, int to) const {
    View result = view_;
    result.erase(view_axis(from));
    result.insert(view_axis(to), view_[view_axis(from)]);
    return Value(result);
}

Value Value::slice(int axis, int first, int count, int step) const {
    View result = view_;
    result.cut(view_axis(axis), first, count, step);
    return Value(result);
}

Value Value::pick(int axis, int index) const {
    View result = slice(axis, index, 1).view_;
    result.erase(view_axis(axis));
    return Value(result);
}

Value Value::insert_axis(int position, int extent) const {
    require(position >= -rank() - 1 && position <= rank() && extent > 0, "no axis of {} fits at {} in rank {}", extent,
            position, rank());
    View result = view_;
    result.insert(position < 0 ? position + view_.rank + 1 : position + 1, {extent, 0});
    return Value(result);
}

Value Value::broadcast(const Shape& target) const {
    View result = view_;
    if (empty() || rank() > target.rank()) fail("{} does not broadcast to {}", shape(), target);
    while (result.rank <= target.rank()) result.insert(1, {});
    for (int axis = 0; axis < target.rank(); ++axis) {
        Axis& stretched = result[axis + 1];
        if (stretched.extent == target[axis]) continue;
        if (stretched.extent != 1) fail("{} does not broadcast to {}", shape(), target);
        stretched = {target[axis], 0};
    }
    return Value(result);
}

Value Value::windows(int axis, int count, int step, int length, int dilation) const {
    View result = view_;
    const int at = view_axis(axis);
    const Axis source = view_[at];
    const std::int64_t last = (std::int64_t{count} - 1) * step + (std::int64_t{length} - 1) * dilation;
    require(count > 0 && length > 0 && step >= 0 && dilation >= 0 && last < source.extent,
            "{} windows of {} do not fit an axis of {}", count, length, source.extent);
    result[at] = stepping(count, std::int64_t{source.stride} * step);
    result.insert(at + 1, stepping(length, std::int64_t{source.stride} * dilation));
    return Value(result);
}

Value Value::diagonal(int a, int b, int count) const {
    View result = view_;
    const int first = view_axis(a), second = view_axis(b);
    require(first != second && count > 0 && count <= std::min((*this)[a], (*this)[b]),
            "axes of {} and {} have no diagonal of {}", (*this)[a], (*this)[b], count);
    result[first] = stepping(count, std::int64_t{view_[first].stride} + view_[second].stride);
    result.erase(second);
    return Value(result);
}

Value Value::reinterpret(DataType type) const {
    require(size_of(type) == size_of(view_.type), "{} cannot be read as {}", view_.type, type);
    View result = view_;
    result.type = type;
    return Value(result);
}

Value Value::batch_to_axis() const {
    View result = view_;
    result.insert(0, {});
    return Value(result);
}

Value Value::axis_to_batch() const {
    require(batch() == 1 && rank() > 1, "{} x {} has no axis to spare for a batch", batch(), shape());
    View result = view_;
    result.erase(0);
    return Value(result);
}

}  // namespace dunnock::graph
