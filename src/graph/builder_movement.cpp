// The Builder's calls that move data.
#include <cstdlib>

#include "core/convert.h"
#include "graph/builder.h"

namespace dunnock::graph {
namespace {

// When a reshape must copy, each block of axes that it regroups stays where it lay in memory. A channel shuffle of a
// channels-last tensor is then channels-last too.
std::array<int, View::max_rank> order_after_reshape(const View& from, const View& to) {
    View keys = to;
    int source = 0, target = 0;
    while (target < to.rank) {
        const int first = target;
        std::int64_t taken = 1, given = to[target++].extent;
        int largest = 0;
        while (taken != given) {
            if (taken > given) {
                given *= to[target++].extent;
                continue;
            }
            const Axis axis = from[source++];
            taken *= axis.extent;
            if (axis.extent > 1) largest = std::max(largest, std::abs(axis.stride));
        }
        for (int axis = first; axis < target; ++axis) keys[axis].stride = largest;
    }
    return keys.memory_order();
}

}  // namespace

View Builder::reshaped(const View& x, const View& like) {
    if (const auto view = x.reshaped(like)) return *view;
    const View result = create(like, x.type, order_after_reshape(x, like));
    emit(Copy{}, x, result.reshaped(x).value());
    return result;
}

Value Builder::reshape(const Value& x, const Shape& shape) {
    if (const auto view = x.view().with_unit_axes(shape)) return Value(*view);
    const Shape from = x.shape();
    require(!x.empty() && from.count() == shape.count(), "{} cannot be reshaped to {}", from, shape);
    Shape batched = shape;
    batched.batch = x.batch();
    return Value(reshaped(x.view(), View::dense(batched)));
}

Value Builder::copy(const Value& x, std::span<const int> order) {
    x.permute(order);  // checks the order
    std::array<int, View::max_rank> axes{};
    std::transform(order.begin(), order.end(), axes.begin() + 1, [&](int axis) { return x.view_axis(axis); });
    return Value(copied(x.view(), axes));
}

// Empty unless `next` fits in the room after the rows of `past`.
Value Builder::grown(const Value& past, const Value& next, int axis) {
    const auto whole = growing_.find(past.view().tensor);
    if (whole == growing_.end() || !(whole->second == past.view()) || axis != 1 || next.batch() > 1 ||
        next.type() != past.type())
        return {};
    View view = whole->second;
    if (std::int64_t{past[1]} + next[1] >= view[1].stride / past[2]) return {};
    view[2] = {past[1] + next[1], past[2]};
    graph_.grown.push_back(view);
    growing_.erase(whole);
    emit(Copy{}, next.view(), Value(view).slice(1, past[1], next[1]).view());
    return Value(view);
}

Value Builder::concat(std::span<const Value> parts, int axis) {
    require(!parts.empty(), "there is nothing to join");
    if (parts.size() == 1) return parts[0];
    Shape shape = parts[0].shape();
    axis = shape.axis(axis);
    if (const Value longer = parts.size() == 2 ? grown(parts[0], parts[1], axis) : Value(); !longer.empty())
        return longer;
    SmallVector<Piece, 4> pieces;
    std::int64_t length = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        pieces.push_back({parts[i]});
        pieces[i].first[axis] = static_cast<int>(length);
        length += parts[i][axis];
        shape = shape.with(axis, length);
    }
    return assemble(shape, pieces);
}

Value Builder::assemble(const Shape& shape, std::span<const Piece> pieces) {
    Views sources, targets;
    std::int64_t covered = 0;
    for (const Piece& piece : pieces) {
        require(piece.source.rank() == shape.rank(), "a piece of rank {} is no part of {}", piece.source.rank(), shape);
        sources.push_back(piece.source.reinterpret(pieces[0].source.type()).view());
        covered += piece.source.shape().count();
    }
    require(covered == shape.count(), "pieces of {} elements do not fill {}", covered, shape);
    align_batches(sources);

    Shape batched = shape;
    batched.batch = sources[0][0].extent;
    // An axis on which the best piece is one element thick still lies somewhere in its memory, if it has a stride.
    View layout = best_layout(sources);
    for (int axis = 1; axis < layout.rank; ++axis) layout[axis].extent = shape[axis - 1];
    const Value result(create_like(View::dense(batched), layout, sources[0].type));
    for (const Piece& piece : pieces) {
        targets.push_back(result.view());
        for (int axis = 0; axis < shape.rank(); ++axis) {
            targets.back().cut(axis + 1, piece.first[axis], piece.source[axis], piece.step[axis]);
        }
    }
    emit(Copy{}, sources, targets);
    return result;
}

Value Builder::pad(const Value& x, std::span<const int> before, std::span<const int> after, const Value& fill) {
    Shape shape = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) {
        require(before[axis] >= 0 && after[axis] >= 0, "a pad is negative");
        shape = shape.with(axis, std::int64_t{x[axis]} + before[axis] + after[axis]);
    }
    if (shape == x.shape()) return x;

    // The border is cut into slabs: each axis takes both its ends, and the later axes share what is left.
    std::vector<Piece> pieces{{x}};
    Piece rest{fill.broadcast(shape)};
    for (int axis = 0; axis < x.rank(); ++axis) {
        for (const auto& [first, count] :
             {std::pair(0, before[axis]), std::pair(before[axis] + x[axis], after[axis])}) {
            if (count == 0) continue;
            pieces.push_back({rest.source.slice(axis, first, count), rest.first});
            pieces.back().first[axis] = first;
        }
        rest.source = rest.source.slice(axis, before[axis], x[axis]);
        rest.first[axis] = before[axis];
    }
    pieces[0].first = rest.first;
    const Value result = assemble(shape, pieces);

    const Tensor& filler = tensor_of(fill);
    if (filler.home == Home::constant && filler.count == 1) {
        const float value = load_element(graph_.constants[filler.slot].data, fill.type(), 0);
        borders_.emplace(result.view().tensor, Border{result.view(), x.view(), rest.first, value});
    }
    return result;
}

Value Builder::pad(const Value& x, int axis, int before, int after, float fill) {
    std::array<int, Shape::max_rank> befores{}, afters{};
    befores[x.view_axis(axis) - 1] = before;
    afters[x.view_axis(axis) - 1] = after;
    return pad(x, befores, afters, full(Shape{1}.as(x.type()), fill));
}

Value Builder::gather(const Value& table, const Value& indices) {
    require(table.rank() == 2 && indices.rank() == 1, "gather takes a matrix and a vector");
    Views inputs{with_unit_stride_last(table.view()), indices.reinterpret(DataType::int32).view()};
    align_batches(inputs);
    View like = inputs[0];
    like[1].extent = indices[0];
    const View result = create(like, table.type());
    emit(Gather{}, inputs, {&result, 1});
    return Value(result);
}

}  // namespace dunnock::graph
