#include "layer/indexing.h"

#include <cstring>

#include "core/convert.h"

namespace dunnock {
namespace {

// Every sum of one offset from each of `axes`, in row-major order.
std::vector<int> offset_table(const Shape& shape, AxisSet axes, const std::function<std::int64_t(int, int)>& offset) {
    std::vector<int> table{0};
    for (int axis = 0; axis < shape.rank(); ++axis) {
        if (!contains(axes, axis)) continue;
        std::vector<int> steps(shape[axis]), longer;
        for (int i = 0; i < shape[axis]; ++i) steps[i] = static_cast<int>(offset(axis, i));
        longer.reserve(table.size() * steps.size());
        for (const int outer : table) {
            for (const int step : steps) longer.push_back(outer + step);
        }
        table = std::move(longer);
    }
    return table;
}

ByAxis strides_of(const Shape& shape) {
    ByAxis strides{};
    for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = static_cast<int>(shape.split(axis).inner);
    return strides;
}

AxisSet last_axis(const Shape& shape) { return axes_from(shape, shape.rank() - 1); }

template <std::size_t Size>
void copy_elements(const Mat& in, Mat& out, const std::vector<int>& rows, const std::vector<int>& columns,
                   const Option& opt) {
    using Element = std::array<std::byte, Size>;
    const Element* source = in;
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t row = 0; row < rows.size(); ++row) {
        Element* target = static_cast<Element*>(out.data) + row * columns.size();
        for (const int column : columns) *target++ = source[rows[row] + column];
    }
}

}  // namespace

NamedAxes NamedAxes::load(const ParamDict& params, const NamedAxes& ids, int fallback) {
    return {params.get(ids.w, fallback), params.get(ids.h, fallback), params.get(ids.d, fallback),
            params.get(ids.c, fallback)};
}

ByAxis NamedAxes::at_rank(int rank) const {
    switch (rank) {
        case 1: return {w};
        case 2: return {h, w};
        case 3: return {c, h, w};
        default: return {c, d, h, w};
    }
}

AxisSet axis_set(const Shape& shape, std::span<const int> axes) {
    AxisSet set = 0;
    for (const int axis : axes) set |= 1U << axis_in(shape, axis);
    return set;
}

Shape keeping(const Shape& shape, AxisSet axes) {
    Shape result = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
        if (!contains(axes, axis)) result = result.with(axis, 1);
    }
    return result;
}

Shape dropping(const Shape& shape, AxisSet axes) {
    Shape result = shape;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
        if (contains(axes, axis)) result = result.without(axis);
    }
    return raised(result, 1);
}

Shape raised(const Shape& shape, int rank) {
    Shape result = shape;
    while (result.rank() < rank) result = result.inserting(0, 1);
    return result;
}

Shape by_name(const Shape& shape, int rank) {
    if (shape.rank() == rank) return shape;
    const Shape result = Shape(std::span<const int>(NamedAxes::of(shape).at_rank(rank).data(), rank)).as(shape.type);
    require(result.count() == shape.count(), "{} does not go with an input of rank {}", shape, rank);
    return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
    Shape result = raised(a, b.rank());
    const Shape other = raised(b, a.rank());
    for (int axis = 0; axis < result.rank(); ++axis) {
        require(result[axis] == other[axis] || result[axis] == 1 || other[axis] == 1,
                "{} and {} do not broadcast: on axis {} the extents must be equal, or one of them 1", a, b, axis);
        result = result.with(axis, std::max(result[axis], other[axis]));
    }
    return result;
}

std::vector<Shape> shapes_of(std::span<const Mat> mats) {
    std::vector<Shape> shapes(mats.size());
    std::transform(mats.begin(), mats.end(), shapes.begin(), Shape::of);
    return shapes;
}

std::vector<Shape> shapes_of(std::span<const Value> values) {
    std::vector<Shape> shapes(values.size());
    std::transform(values.begin(), values.end(), shapes.begin(), std::mem_fn(&Value::shape));
    return shapes;
}

Groups::Groups(const Shape& shape, AxisSet axes) {
    const auto offset = [&](int axis, int index) { return index * shape.split(axis).inner; };
    starts = offset_table(shape, ~axes, offset);
    members = offset_table(shape, axes, offset);
}

Mat reshaped(const Mat& mat, Shape shape) {
    shape.type = mat.type;
    return reshape_part(mat, 0, shape);
}

void rearrange(const Mat& in, Mat& out, const Option& opt, const std::function<std::int64_t(int, int)>& offset) {
    const Shape shape = Shape::of(out);
    const std::vector<int> rows = offset_table(shape, ~last_axis(shape), offset);
    const std::vector<int> columns = offset_table(shape, last_axis(shape), offset);
    switch (out.elemsize) {
        case 1: return copy_elements<1>(in, out, rows, columns, opt);
        case 2: return copy_elements<2>(in, out, rows, columns, opt);
        default: return copy_elements<4>(in, out, rows, columns, opt);
    }
}

void reindex(const Mat& in, Mat& out, const Option& opt, const std::function<int(int, int)>& source) {
    const ByAxis strides = strides_of(Shape::of(in));
    rearrange(in, out, opt, [&](int axis, int index) { return source(axis, index) * strides[axis]; });
}

void paste(const Mat& in, Mat& out, const ByAxis& first, const Option& opt) {
    const Shape shape = Shape::of(in);
    const ByAxis strides = strides_of(Shape::of(out));
    const std::vector<int> rows =
        offset_table(shape, ~last_axis(shape), [&](int axis, int i) { return (first[axis] + i) * strides[axis]; });
    const std::size_t row_bytes = in.w * in.elemsize;
    const std::byte* source = in;
    std::byte* target = static_cast<std::byte*>(out.data) + first[in.dims - 1] * in.elemsize;
#pragma omp parallel for num_threads(opt.num_threads)
    for (std::size_t row = 0; row < rows.size(); ++row) {
        std::memcpy(target + rows[row] * in.elemsize, source + row * row_bytes, row_bytes);
    }
}

Mat stretched(const Mat& in, const Shape& shape, const Option& opt) {
    const Shape from = raised(Shape::of(in), shape.rank());
    Mat source = reshaped(in, from);
    if (from == shape) return source;
    Mat out = allocate(shape.as(in.type));
    reindex(source, out, opt, [&](int axis, int index) { return from[axis] == 1 ? 0 : index; });
    return out;
}

int truncated(float value) {
    std::int32_t result = 0;
    store_element(&result, DataType::int32, 0, value);
    return result;
}

}  // namespace dunnock
