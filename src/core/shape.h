#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>

#include "core/error.h"
#include "core/limits.h"
#include "dunnock/mat.h"

namespace dunnock {

// A tensor seen as [outer, length, inner] around one axis, so that one loop serves every rank.
struct AxisSplit {
    std::int64_t outer, length, inner;

    std::int64_t index(std::int64_t o, std::int64_t k, std::int64_t i) const { return (o * length + k) * inner + i; }
};

// Extents, outermost first, with the element type and the batch count. Rank 0 is the empty tensor.
// Blobs have rank 4 at most; lowerings pass through higher ranks. A negative axis counts from the end.
class Shape {
public:
    static constexpr int max_rank = 7;

    Shape() = default;
    // Extents arrive as 64 bits and must be from 1 to limits::elements, so shape rules need not fear overflow.
    Shape(std::initializer_list<std::int64_t> extents);
    explicit Shape(std::span<const int> extents);
    static Shape of(const Mat& mat);

    int rank() const { return rank_; }
    bool empty() const { return rank_ == 0; }
    // The axis from 0 to rank - 1 that `axis` names; fails when there is none.
    int axis(int axis) const {
        if (axis < -rank_ || axis >= rank_) fail_axis(axis);
        return axis < 0 ? axis + rank_ : axis;
    }
    int operator[](int index) const { return extents_[axis(index)]; }
    const int* begin() const { return extents_.data(); }
    const int* end() const { return extents_.data() + rank_; }

    // ncnn's names for the extents; 1 where the rank has no such axis.
    int w() const { return rank_ >= 1 ? extents_[rank_ - 1] : 1; }
    int h() const { return rank_ >= 2 ? extents_[rank_ - 2] : 1; }
    int d() const { return rank_ >= 4 ? extents_[1] : 1; }
    int c() const { return rank_ >= 3 ? extents_[0] : 1; }

    // Elements in one sample; fails past limits::elements.
    std::int64_t count() const;
    AxisSplit split(int axis) const;

    void append(std::int64_t extent) {
        if (rank_ == max_rank || extent < 1 || extent > limits::elements) fail_extent(extent);
        extents_[rank_++] = static_cast<int>(extent);
    }

    // Each of these keeps the type and the batch.
    Shape with(int axis, std::int64_t extent) const;
    Shape without(int axis) const;
    Shape inserting(int position, std::int64_t extent) const;
    Shape appending(std::int64_t extent) const { return inserting(rank_, extent); }
    Shape as(DataType element) const;

    // Compares the extents alone.
    bool operator==(const Shape& other) const {
        return std::equal(begin(), end(), other.begin(), other.end(), std::equal_to());  // a loop, and not memcmp
    }

    DataType type = DataType::float32;
    int batch = 1;

private:
    [[noreturn]] void fail_axis(int axis) const;
    [[noreturn]] void fail_extent(std::int64_t extent) const;

    int rank_ = 0;
    std::array<int, max_rank> extents_{};
};

std::string to_text(const Shape& shape);
std::string to_text(DataType type);

// A Mat of this shape over memory that the caller owns, or over none.
Mat wrap(const Shape& shape, void* data);
// Uninitialised. Fails past the limits or when out of memory.
Mat allocate(const Shape& shape);
// The elements of `mat` from `offset` on, as a Mat of `shape` that keeps them alive.
Mat reshape_part(const Mat& mat, std::size_t offset, const Shape& shape);
// A rank-1 float32 Mat holding a copy of `values`.
Mat mat_of(std::span<const float> values);

// Every element of every sample.
template <typename T = float>
std::span<T> elements(Mat& mat) {
    return {static_cast<T*>(mat.data), mat.total() * mat.n};
}
template <typename T = float>
std::span<const T> elements(const Mat& mat) {
    return {static_cast<const T*>(mat.data), mat.total() * mat.n};
}

template <typename T>
constexpr T divide_up(T a, std::type_identity_t<T> b) {
    return a / b + (a % b > 0 ? 1 : 0);
}
template <typename T>
constexpr T round_up(T a, std::type_identity_t<T> b) {
    return divide_up(a, b) * b;
}

}  // namespace dunnock
