#include "graph/view.h"

#include <cstdlib>

namespace dunnock::graph {

View View::dense(const Shape& shape) {
    View view;
    view.type = shape.type;
    view.rank = shape.rank() + 1;
    auto stride = static_cast<int>(shape.count());
    view[0] = {shape.batch, stride};
    for (int axis = 1; const int extent : shape) view[axis++] = {extent, stride /= extent};
    return view;
}

std::int64_t View::count() const {
    std::int64_t count = 1;
    // Repeated axes can multiply past any integer, and every such count is refused anyway.
    for (const Axis& axis : all()) count = std::min(count * axis.extent, (std::int64_t{1} << 32) - 1);
    return count;
}

bool View::contiguous() const {
    std::int64_t expected = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
        if (axes[axis].extent > 1 && axes[axis].stride != expected) return false;
        expected *= axes[axis].extent;
    }
    return true;
}

std::pair<std::int64_t, std::int64_t> View::bounds() const {
    std::int64_t low = offset, high = offset;
    for (const Axis& axis : all()) (axis.stride < 0 ? low : high) += std::int64_t{axis.stride} * (axis.extent - 1);
    return {low, high + 1};
}

void View::insert(int position, Axis axis) {
    require(rank < max_rank, "a tensor of more than {} axes is needed", Shape::max_rank);
    for (int i = rank++; i > position; --i) axes[i] = axes[i - 1];
    axes[position] = axis;
}

void View::erase(int position) {
    for (int i = position + 1; i < rank; ++i) axes[i - 1] = axes[i];
    --rank;
}

void View::cut(int axis, int first, int count, int step) {
    const auto [extent, stride] = axes[axis];
    const std::int64_t last = first + (std::int64_t{count} - 1) * step;
    require(count > 0 && first >= 0 && first < extent && last >= 0 && last < extent,
            "{} elements from {} by {} do not fit an axis of {}", count, first, step, extent);
    offset += first * stride;
    axes[axis] = stepping(count, std::int64_t{stride} * step);
}

View View::permuted(std::span<const int> order) const {
    View result = *this;
    for (int axis = 0; axis < rank; ++axis) result[axis] = axes[order[axis]];
    return result;
}

std::optional<View> View::reshaped(const View& like) const {
    View result = *this;
    result.rank = like.rank;
    // From the inside out, each new axis is cut from a run of evenly spaced elements, which grows as it must.
    std::int64_t run = 1, stride = 0;
    int source = rank - 1;
    for (int axis = like.rank - 1; axis >= 0; --axis) {
        const int extent = like[axis].extent;
        while (run != extent && run % extent != 0) {
            if (source < 0) return std::nullopt;
            const Axis next = axes[source--];
            if (next.extent == 1) continue;
            if (run > 1 && next.stride != stride * run) return std::nullopt;
            if (run == 1) stride = next.stride;
            run *= next.extent;
        }
        result[axis] = {extent, extent > 1 ? static_cast<int>(stride) : 0};
        run = run == extent ? 1 : run / extent;
        stride *= extent;
    }
    return result;
}

std::optional<View> View::with_unit_axes(const Shape& shape) const {
    if (rank == 0 || shape.empty()) return std::nullopt;
    View result{tensor, offset, type, 1, {stepping(axes[0].extent, axes[0].stride)}};
    int source = 1;
    const auto skip_units = [&] {
        while (source < rank && axes[source].extent == 1) ++source;
    };
    for (const int extent : shape) {
        skip_units();
        if (extent > 1 && (source == rank || axes[source].extent != extent)) return std::nullopt;
        result[result.rank++] = extent > 1 ? axes[source++] : Axis{};
    }
    skip_units();
    return source == rank ? std::optional(result) : std::nullopt;
}

std::array<int, View::max_rank> View::memory_order() const {
    const auto key = [&](int axis) {
        return axes[axis].extent == 1 || axes[axis].stride == 0 ? INT32_MAX : std::abs(axes[axis].stride);
    };
    std::array<int, max_rank> order{};
    for (int axis = 0; axis < rank; ++axis) {
        int place = axis;
        for (; place > 0 && key(order[place - 1]) < key(axis); --place) order[place] = order[place - 1];
        order[place] = axis;
    }
    return order;
}

bool View::operator==(const View& other) const {
    const auto same = [](Axis a, Axis b) { return a.extent == b.extent && (a.extent == 1 || a.stride == b.stride); };
    return tensor == other.tensor && offset == other.offset && type == other.type && rank == other.rank &&
           std::equal(axes.begin(), axes.begin() + rank, other.axes.begin(), same);
}

int coalesce(std::span<View> views, int keep) {
    const int rank = views[0].rank;
    int kept = -1, count = 0;
    for (int axis = 0; axis < rank; ++axis) {
        if (views[0][axis].extent == 1 && axis != keep) continue;
        const auto joins = [&](const View& view) {
            return view[count - 1].stride == std::int64_t{view[axis].stride} * view[axis].extent &&
                   std::int64_t{view[count - 1].extent} * view[axis].extent <= INT32_MAX;
        };
        if (count > 0 && axis != keep && count - 1 != kept && std::all_of(views.begin(), views.end(), joins)) {
            for (View& view : views) view[count - 1] = {view[count - 1].extent * view[axis].extent, view[axis].stride};
            continue;
        }
        for (View& view : views) view[count] = view[axis];
        if (axis == keep) kept = count;
        ++count;
    }
    for (View& view : views) {
        if (count == 0) view[0] = {1, 1};
        view.rank = std::max(count, 1);
    }
    return kept;
}

std::string to_text(const View& view) {
    std::string text = "[";
    for (const Axis& axis : view.all()) {
        if (axis.extent > 1) text += std::to_string(axis.extent) + ",";
    }
    if (text.size() == 1) return "[1]";
    text.back() = ']';
    return text;
}

}  // namespace dunnock::graph
