#include "image/pick_table.h"

#include <algorithm>

#include "core/shape.h"

namespace dunnock::image {

PickTable::PickTable(const RowTaps& taps, int width, int shift, int step)
    : starts_(round_up<Index>(taps.count, table_multiple)), places_(starts_.size() * Picks::window, Picks::none) {
    const auto byte_of = [&](int x) { return (x >> shift) * step; };
    const int last_start = byte_of(width - 1) + 1 - Picks::window;
    const bool rises = taps.offsets[0] <= taps.offsets[taps.count - 1];
    for (Index group = 0; group < taps.count; group += Picks::group) {
        const Index count = std::min<Index>(Picks::group, taps.count - group);
        int windows = 0, start = 0;
        // From left to right, a window opens at the first tap that the one before it misses.
        for (Index k = 0; k < count; ++k) {
            const Index i = rises ? k : count - 1 - k;
            const int left = byte_of(taps.offsets[group + i]), right = byte_of(taps.offsets[group + i] + 1);
            if (k == 0 || right >= start + Picks::window) start = std::min(left, last_start), ++windows;
            const Index slot = Picks::slot(group) + Index{2} * (windows - 1);
            starts_[slot] = start;
            places_[slot * Picks::window + 2 * i] = left - start;
            places_[slot * Picks::window + 2 * i + 1] = right - start;
        }
        windows_ = std::max(windows_, windows);
    }
}

}  // namespace dunnock::image
