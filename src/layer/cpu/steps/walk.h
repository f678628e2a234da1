#pragma once

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// The offset of the item that comes `index`th when the first `axes` axes of a view are walked in row-major order.
inline Index offset_of(const View& view, int axes, Index index) {
    Index offset = 0;
    for (int axis = axes - 1; axis > 0; --axis) {
        if (view[axis].extent == 1) continue;
        offset += index % view[axis].extent * view[axis].stride;
        index /= view[axis].extent;
    }
    return axes > 0 ? offset + index * view[0].stride : 0;
}

inline Index count_of(const View& view, int axes) {
    Index count = 1;
    for (int axis = 0; axis < axes; ++axis) count *= view[axis].extent;
    return count;
}

// Cuts a range into pieces of at most `most` that cross no multiple of `period`, and visits each.
template <typename Visit>
void for_each_piece(Range range, Index period, Index most, Visit visit) {
    for (Index first = range.begin; first < range.end;) {
        const Index end = std::min(range.end, (first / period + 1) * period), size = even_piece(end - first, most);
        for (; first < end; first = std::min(end, first + size)) visit(Range{first, std::min(end, first + size)});
    }
}

// Starts to load these bytes into the first or the second level of the cache.
template <int CacheLevel = 1>
void fetch_bytes(const void* base, Range bytes) {
    for (Index at = bytes.begin; at < bytes.end; at += cache_line)
        __builtin_prefetch(static_cast<const std::byte*>(base) + at, 0, 4 - CacheLevel);
    asm volatile("");  // or gcc takes the function to have no effect, and drops its calls
}

// Narrows one axis of a view to a range.
inline void narrow(View& view, int axis, Range range) {
    view.offset += static_cast<int>(range.begin * view[axis].stride);
    view[axis].extent = static_cast<int>(range.size());
}

}  // namespace dunnock::cpu
