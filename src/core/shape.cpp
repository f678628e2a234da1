#include "core/shape.h"

namespace dunnock {
namespace {

inline int checked_extent(std::int64_t extent) {
    require(extent >= 1 && extent <= limits::elements, "an extent comes to {}, but must be from 1 to {}", extent,
            limits::elements);
    return static_cast<int>(extent);
}

}  // namespace

Shape::Shape(std::initializer_list<std::int64_t> extents) {
    for (const std::int64_t extent : extents) append(extent);
}

Shape::Shape(std::span<const int> extents) {
    for (const int extent : extents) append(extent);
}

Shape Shape::of(const Mat& mat) {
    Shape shape;
    switch (mat.dims) {
        case 0: return shape;
        case 1: shape = {mat.w}; break;
        case 2: shape = {mat.h, mat.w}; break;
        case 3: shape = {mat.c, mat.h, mat.w}; break;
        case 4: shape = {mat.c, mat.d, mat.h, mat.w}; break;
        default: fail("a Mat has rank 1 to 4, not {}", mat.dims);
    }
    shape.type = mat.type;
    shape.batch = mat.n;
    return shape;
}

void Shape::fail_axis(int axis) const { fail("there is no axis {} in {}", axis, *this); }

void Shape::fail_extent(std::int64_t extent) const {
    checked_extent(extent);
    fail("rank {} is past the limit of {}", rank_ + 1, max_rank);
}

std::int64_t Shape::count() const {
    std::int64_t count = empty() ? 0 : 1;
    for (const int extent : *this) count = std::min<std::int64_t>(count * extent, std::int64_t{limits::elements} + 1);
    require(count * batch <= limits::elements, "{} is past the limit of {} elements", *this, limits::elements);
    return count;
}

AxisSplit Shape::split(int index) const {
    const int middle = axis(index);
    AxisSplit split{1, extents_[middle], 1};
    for (int i = 0; i < middle; ++i) split.outer *= extents_[i];
    for (int i = middle + 1; i < rank_; ++i) split.inner *= extents_[i];
    return split;
}

Shape Shape::with(int index, std::int64_t extent) const {
    Shape result = *this;
    result.extents_[axis(index)] = checked_extent(extent);
    return result;
}

Shape Shape::without(int index) const {
    Shape result = *this;
    const int removed = axis(index);
    for (int i = removed + 1; i < rank_; ++i) result.extents_[i - 1] = extents_[i];
    --result.rank_;
    return result;
}

Shape Shape::inserting(int position, std::int64_t extent) const {
    require(rank_ < max_rank && position >= 0 && position <= rank_, "no axis can be inserted at {} in {}", position,
            *this);
    Shape result = *this;
    for (int i = position; i < rank_; ++i) result.extents_[i + 1] = extents_[i];
    result.extents_[position] = checked_extent(extent);
    ++result.rank_;
    return result;
}

Shape Shape::as(DataType element) const {
    Shape result = *this;
    result.type = element;
    return result;
}

std::string to_text(const Shape& shape) {
    if (shape.empty()) return "the empty tensor";
    std::string text = shape.batch > 1 ? format("{} x [", shape.batch) : "[";
    for (const int extent : shape) text += std::to_string(extent) + ",";
    text.back() = ']';
    return text;
}

std::string to_text(DataType type) {
    constexpr std::array names{"float32", "int32", "float16", "bfloat16", "int8"};
    return names.at(static_cast<std::size_t>(type));
}

Mat wrap(const Shape& shape, void* data) {
    require(shape.rank() <= 4, "{} has rank {}, but a blob has rank 4 at most", shape, shape.rank());
    if (shape.count() == 0) return {};
    Mat mat(shape.w(), shape.h(), shape.d(), shape.c(), data, size_of(shape.type));
    mat.dims = shape.rank();
    mat.type = shape.type;
    mat.n = shape.batch;
    return mat;
}

Mat allocate(const Shape& shape) {
    Mat mat;
    if (shape.empty()) return mat;
    mat.create_like(wrap(shape, nullptr));
    if (mat.empty()) throw Error(format("out of memory for a tensor of {}", shape), Status::out_of_memory);
    return mat;
}

Mat reshape_part(const Mat& mat, std::size_t offset, const Shape& shape) {
    Mat part = wrap(shape, static_cast<std::byte*>(mat.data) + offset * mat.elemsize);
    Mat owner = mat;
    std::swap(part.refcount, owner.refcount);
    return part;
}

Mat mat_of(std::span<const float> values) {
    Mat mat = allocate({static_cast<std::int64_t>(values.size())});
    std::copy(values.begin(), values.end(), elements(mat).begin());
    return mat;
}

}  // namespace dunnock
