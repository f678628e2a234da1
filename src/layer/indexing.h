#pragma once

#include <array>
#include <functional>
#include <vector>

#include "layer/operator.h"
#include "layer/parameters.h"

// Axis arithmetic that lets one loop serve blobs of every rank.
namespace dunnock {

using graph::AxisSet;

// The format's marker for "unset" or "automatic".
constexpr int unset = -233;

// One number for each axis of a blob, outermost first.
using ByAxis = std::array<int, 4>;

// One number for each of ncnn's axis names.
struct NamedAxes {
    int w, h, d, c;

    static NamedAxes of(const Shape& shape) { return {shape.w(), shape.h(), shape.d(), shape.c()}; }
    static NamedAxes load(const ParamDict& params, const NamedAxes& ids, int fallback = 0);
    // Those of the axes that a blob of this rank has.
    ByAxis at_rank(int rank) const;
};

// As Shape::axis, except that a rank-1 blob ignores the number, as in ncnn.
inline int axis_in(const Shape& shape, int axis) { return shape.rank() == 1 ? 0 : shape.axis(axis); }
AxisSet axis_set(const Shape& shape, std::span<const int> axes);
inline bool contains(AxisSet axes, int axis) { return ((axes >> axis) & 1U) != 0; }
inline AxisSet axes_from(const Shape& shape, int first) { return (1U << shape.rank()) - (1U << first); }
// Blobs of rank 1 and 2 are one channel, and have no such axis.
inline AxisSet channel_axis(const Shape& shape) { return shape.rank() >= 3 ? 1U : 0U; }
inline AxisSet spatial_axes(const Shape& shape) { return axes_from(shape, 0) & ~channel_axis(shape); }

// The shape with every other extent set to 1.
Shape keeping(const Shape& shape, AxisSet axes);
// The shape without these axes; [1] when none is left.
Shape dropping(const Shape& shape, AxisSet axes);
// The shape with extents of 1 put in front, up to this rank.
Shape raised(const Shape& shape, int rank);
// The shape with the same w, h, d and c at another rank, which is how ncnn sees a further input of some layers.
// Fails if that would lose an axis of more than one element.
Shape by_name(const Shape& shape, int rank);
// The shape that both stretch to under NumPy's rule; fails when there is none.
Shape broadcast(const Shape& a, const Shape& b);

std::vector<Shape> shapes_of(std::span<const Mat> mats);
std::vector<Shape> shapes_of(std::span<const Value> values);

// The sets of elements that differ only along some axes. Element k of set i is at starts[i] + members[k].
struct Groups {
    Groups(const Shape& shape, AxisSet axes);

    std::vector<int> starts, members;
};

// Shares the data.
Mat reshaped(const Mat& mat, Shape shape);
// Fills `out`, of any type: its element (i, j, ...) is element offset(0, i) + offset(1, j) + ... of `in`.
void rearrange(const Mat& in, Mat& out, const Option& opt, const std::function<std::int64_t(int, int)>& offset);
// As above, with element (source(0, i), source(1, j), ...) of `in`, which has the same rank.
void reindex(const Mat& in, Mat& out, const Option& opt, const std::function<int(int, int)>& source);
// Overwrites the box of `out` that begins at `first` with `in`, which has the same rank.
void paste(const Mat& in, Mat& out, const ByAxis& first, const Option& opt);
// `in` stretched to the extents of `shape` under NumPy's rule.
Mat stretched(const Mat& in, const Shape& shape, const Option& opt);

// Toward zero, and clamped to the range of int. NaN gives 0.
int truncated(float value);

}  // namespace dunnock
