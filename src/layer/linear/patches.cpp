#include "layer/linear/patches.h"

namespace dunnock {
namespace {

// The cells from `first` to `first + count` of an axis, with `fill` wherever that range leaves it.
Value frame(Builder& b, const Value& x, int axis, std::int64_t first, std::int64_t count, float fill = 0) {
    const Shape shape = x.shape().with(axis, count);
    const std::int64_t begin = std::max<std::int64_t>(first, 0), end = std::min<std::int64_t>(first + count, x[axis]);
    if (begin >= end) return b.full(shape, fill);
    const Value inside = x.slice(axis, static_cast<int>(begin), static_cast<int>(end - begin));
    if (end - begin == count) return inside;
    return b.pad(inside, axis, static_cast<int>(begin - first), static_cast<int>(first + count - end), fill);
}

// Lays the runs of axis 2 along axis 1, each from a multiple of `stride` with zeros between, and frames the result.
Value spread(Builder& b, const Value& x, std::int64_t stride, std::int64_t first, std::int64_t count) {
    const Shape line = x.shape().without(2);
    if (stride <= count)
        return frame(b, b.reshape(frame(b, x, 2, 0, stride), line.with(1, x[1] * stride)), 1, first, count);
    // The frame meets two runs at most, so the long gaps between the others are never made.
    std::vector<Value> parts;
    for (std::int64_t at = first; at < first + count; at += parts.back()[1]) {
        const std::int64_t run = divide_up(at + 1, stride) - 1,
                           length = std::min(first + count, (run + 1) * stride) - at;
        parts.push_back(run >= 0 && run < x[1]
                            ? frame(b, x.pick(1, static_cast<int>(run)), 1, at - run * stride, length)
                            : b.full(line.with(1, length), 0));
    }
    return b.concat(parts, 1);
}

// [A, position, B, C, tap, D] to [A, block, phase, B, C, D], for the blocks from `first` up to `end`. A block is one
// stride of cells, and is the sum over j of tap j * stride + phase at position block - j. Near the ends fewer positions
// exist, so those blocks are summed one by one and nothing is padded.
Value overlap_add(Builder& b, const Value& x, const graph::Window& window, int first, int end) {
    const Value taps = x.move_axis(4, 2);
    const Shape shape = taps.shape().with(1, end - first).with(2, window.stride);
    std::vector<graph::Piece> pieces;
    const auto add_phases = [&](int phase, int phases, int terms) {
        for (int block = first; block < end && phases > 0;) {
            const int low = std::max(0, block - x[1] + 1), high = std::min(terms - 1, block);
            const int count = high - low + 1 == terms ? std::min(end, x[1]) - block : 1;
            Value sum;
            for (int j = low; j <= high; ++j) {
                const Value term = taps.slice(1, block - j, count).slice(2, j * window.stride + phase, phases);
                sum = sum.empty() ? term : b.add(sum, term);
            }
            pieces.push_back(
                {sum.empty() ? b.full(shape.with(1, 1).with(2, phases), 0) : sum, {0, block - first, phase}});
            block += count;
        }
    };
    const int whole = window.kernel / window.stride, longer = window.kernel % window.stride;
    add_phases(0, longer, whole + 1);
    add_phases(longer, window.stride - longer, whole);
    return b.assemble(shape, pieces);
}

// [A, position, B, C, tap, D] to [A, length, B, C, D].
Value fold_axis(Builder& b, const Value& x, const graph::Window& window, int length) {
    if (window.kernel == 1 || (window.dilation == 1 && window.kernel <= window.stride)) {
        return spread(b, x.move_axis(4, 2), window.stride, window.pad, length);
    }
    constexpr int most_terms = 8;  // the nodes grow with their square
    if (const int terms = divide_up(window.kernel, window.stride); window.dilation == 1 && terms <= most_terms) {
        const int first = std::max(window.pad, 0) / window.stride;
        const auto end = static_cast<int>(
            std::min(divide_up(std::int64_t{window.pad} + length, window.stride), std::int64_t{x[1]} + terms - 1));
        if (first < end) {
            return spread(b, overlap_add(b, x, window, first, end), window.stride, window.pad - first * window.stride,
                          length);
        }
    }
    // In general, cell c is the sum over taps t of the spread positions at c + pad - t * dilation.
    const std::int64_t back = std::int64_t{window.kernel - 1} * window.dilation;
    const Value line = spread(b, x.insert_axis(2), window.stride, window.pad - back, length + back);
    const Value terms =
        line.windows(1, length, 1, window.kernel, window.dilation).flip(2).diagonal(2, 5, window.kernel);
    return b.reduce(terms, graph::ReduceKind::sum, 1U << 2).pick(2, 0);
}

}  // namespace

Value unfold(Builder& b, const Value& volume, const Windows& windows, float fill) {
    Value x = volume;
    for (int axis = 0; axis < 3; ++axis) {
        const graph::Window& w = windows[axis];
        const std::int64_t seen = std::int64_t{w.outputs - 1} * w.stride + std::int64_t{w.kernel - 1} * w.dilation + 1;
        x = frame(b, x, axis + 1, -w.pad, seen, fill);
    }
    for (int axis = 2; axis >= 0; --axis) {
        const graph::Window& w = windows[axis];
        x = x.windows(axis + 1, w.outputs, w.stride, w.kernel, w.dilation);
    }
    const std::int64_t positions = volume_of(1, windows).count();
    return b.reshape(x.permute({0, 2, 4, 6, 1, 3, 5}), {x.shape().count() / positions, positions});
}

Value fold(Builder& b, const Value& patches, int groups, const Windows& windows, const Shape& volume) {
    Value x = patches;
    std::int64_t outer = 1, inner = patches[0], rest = patches[1] / groups;
    // Outermost first: the last step then only joins neighbours in memory.
    for (int axis = 0; axis < 3; ++axis) {
        const graph::Window& window = windows[axis];
        inner /= window.outputs;
        rest /= window.kernel;
        x = b.reshape(x, {outer, window.outputs, inner, groups, window.kernel, rest});
        x = fold_axis(b, x, window, volume[axis + 1]);
        outer *= volume[axis + 1];
    }
    return b.reshape(x, {volume[1], volume[2], volume[3], volume[0]}).move_axis(3, 0);
}

}  // namespace dunnock
