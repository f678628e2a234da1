#pragma once

#include <initializer_list>
#include <span>

#include "graph/view.h"

namespace dunnock::graph {

// A tensor as a lowering sees it: a View whose batch axis is hidden, so that every layer runs batches unaware.
// The calls here cost nothing at run time. A negative axis counts from the end.
class Value {
public:
    Value() = default;  // the empty tensor
    explicit Value(const View& view) : view_(view) {}

    bool empty() const { return view_.rank == 0; }
    int rank() const { return empty() ? 0 : view_.rank - 1; }
    int operator[](int axis) const { return view_[view_axis(axis)].extent; }
    DataType type() const { return view_.type; }
    Shape shape() const;  // of one sample
    int batch() const { return view_[0].extent; }

    // Axis i of the result is axis order[i].
    Value permute(std::span<const int> order) const;
    Value permute(std::initializer_list<int> order) const { return permute({order.begin(), order.size()}); }
    Value transpose(int a = -2, int b = -1) const;
    Value move_axis(int from, int to) const;
    // `count` elements from `first`, `step` apart; the step may be negative.
    Value slice(int axis, int first, int count, int step = 1) const;
    // One index of the axis, which is removed.
    Value pick(int axis, int index) const;
    Value flip(int axis) const { return slice(axis, (*this)[axis] - 1, (*this)[axis], -1); }
    // Inserts, before `position`, an axis along which the whole value repeats.
    Value insert_axis(int position, int extent = 1) const;
    // Stretches extents of 1 to those of `shape`, after adding outer axes up to its rank.
    Value broadcast(const Shape& shape) const;
    // The axis becomes [count, length]: element (i, j) is element i * step + j * dilation. They may overlap.
    Value windows(int axis, int count, int step, int length, int dilation = 1) const;
    // Axis `a` steps along both axes at once, for `count` elements, and axis `b` is removed.
    Value diagonal(int a, int b, int count) const;
    // The same bits as another type of the same size.
    Value reinterpret(DataType type) const;

    // The batch becomes axis 0 of a single sample, and the reverse.
    Value batch_to_axis() const;
    Value axis_to_batch() const;
    // Makes a batch that repeats the first sample.
    void repeat_sample(int batch) { view_[0] = {batch, 0}; }

    // Axis 0 of the view is the batch.
    const View& view() const { return view_; }
    int view_axis(int axis) const;

private:
    View view_;
};

}  // namespace dunnock::graph
