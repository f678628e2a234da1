#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/shape.h"

namespace dunnock::graph {

struct Axis {
    int extent = 1;
    int stride = 0;  // in elements; 0 repeats, a negative one runs backwards. Meaningless when the extent is 1.
};

// An axis of one element may be given any step, however large.
inline Axis stepping(int count, std::int64_t stride) { return {count, count > 1 ? static_cast<int>(stride) : 0}; }

// A strided window on one of a graph's tensors. Permutes, slices, flips and most reshapes only make a new View.
struct View {
    static constexpr int max_rank = Shape::max_rank + 1;

    int tensor = -1;
    int offset = 0;  // in elements
    DataType type = DataType::float32;
    int rank = 0;
    std::array<Axis, max_rank> axes{};

    // Row-major, with the batch as axis 0.
    static View dense(const Shape& shape);

    Axis& operator[](int axis) { return axes[axis]; }
    const Axis& operator[](int axis) const { return axes[axis]; }
    const Axis& last() const { return axes[rank - 1]; }
    std::span<Axis> all() { return {axes.data(), static_cast<std::size_t>(rank)}; }
    std::span<const Axis> all() const { return {axes.data(), static_cast<std::size_t>(rank)}; }

    std::int64_t count() const;
    // Whether `axis` steps through neighbouring elements.
    bool unit_stride(int axis) const { return axes[axis].extent == 1 || axes[axis].stride == 1; }
    // Whether the elements follow one another in row-major order.
    bool contiguous() const;
    // The lowest offset that is touched, and one past the highest.
    std::pair<std::int64_t, std::int64_t> bounds() const;

    void insert(int position, Axis axis);
    void erase(int position);
    // Keeps `count` elements of the axis from `first` on, `step` apart; the step may be negative.
    void cut(int axis, int first, int count, int step);
    // Axis i of the result is axis order[i].
    View permuted(std::span<const int> order) const;
    // The same elements in the same row-major order with the extents of `like`, if strides can express that.
    std::optional<View> reshaped(const View& like) const;
    // The quick case of that, where the extents after the batch and those of `shape` differ only by axes of one
    // element.
    std::optional<View> with_unit_axes(const Shape& shape) const;
    // The axes from the largest stride to the smallest. Axes that repeat or have one element stay outermost.
    std::array<int, max_rank> memory_order() const;

    bool operator==(const View& other) const;
};

inline bool is_float(const View& view) { return view.type == DataType::float32; }

// Drops the axes of one element and joins neighbours wherever every view allows it. The views have equal extents on
// every axis but `keep`, which is neither dropped nor joined and whose new number is returned. One axis always remains.
int coalesce(std::span<View> views, int keep = -1);

std::string to_text(const View& view);

}  // namespace dunnock::graph
