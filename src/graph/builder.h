#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/value.h"

namespace dunnock::graph {

// A set of axes, bit i standing for axis i.
using AxisSet = unsigned;

// What Builder::assemble writes: `source` goes to the elements first + i * step of each axis.
struct Piece {
    Value source;
    std::array<int, Shape::max_rank> first{};
    std::array<int, Shape::max_rank> step{1, 1, 1, 1, 1, 1, 1};
};

// Turns tensor expressions into primitives. It chooses each result's layout and copies only where a primitive needs
// another. Lowerings may be generous with maps and copies: the passes fuse them away.
// Shapes are checked here too, so a mistaken lowering fails with a message.
class Builder {
public:
    // The next input slot, of `count` elements. `view` is a window on it; its tensor is filled in.
    // One that `grows` is a growing Mat, whose room a concat may fill instead of copying it.
    Value input(View view, int count, bool grows = false);
    bool has_grown(const Value& value) const {
        return std::find(graph_.grown.begin(), graph_.grown.end(), value.view()) != graph_.grown.end();
    }
    void reserve(std::size_t nodes);
    // Makes the value's tensor outlive the run as it is laid out: one in the arena becomes an output.
    void keep(const Value& value);
    // Makes an output that holds this value alone, row-major.
    Value keep_dense(const Value& value);
    int output_count() const { return static_cast<int>(graph_.outputs.size()); }
    // Labels the nodes that follow.
    void set_origin(int origin) { origin_ = origin; }
    const Tensor& tensor_of(const Value& value) const { return graph_.tensors[value.view().tensor]; }
    // The elements of a constant that lies row-major; otherwise empty.
    Mat known(const Value& value) const;
    Graph finish() && { return std::move(graph_); }

    // Shares the Mat's data.
    Value constant(const Mat& mat);
    Value constant(const Mat& mat, const Shape& shape) { return reshape(constant(mat), shape); }
    // One number throughout, converted to the shape's type.
    Value full(const Shape& shape, float value);

    // Data movement, for any type.
    Value reshape(const Value& x, const Shape& shape);
    // A copy whose axes lie in memory in this order, outermost first.
    Value copy(const Value& x, std::span<const int> order);
    Value concat(std::span<const Value> parts, int axis);
    // The pieces must cover `shape` exactly once.
    Value assemble(const Shape& shape, std::span<const Piece> pieces);
    // Surrounds x with `fill`, which is broadcast to the result's shape. `before` and `after` have an item per axis.
    Value pad(const Value& x, std::span<const int> before, std::span<const int> after, const Value& fill);
    Value pad(const Value& x, int axis, int before, int after, float fill = 0);
    // Rows of a table [V,D] by int32 indices [T], clamped.
    Value gather(const Value& table, const Value& indices);

    // Element-wise. Operands of any type broadcast as in NumPy; results are float32.
    Value map(const Value& x, const Function& function);
    Value map(Op op, const Value& x, const Value& y);
    // The same as the first, where the lowering has no other use for x. A convolution then takes the function at once.
    Value map_over(const Value& x, const Function& function);
    Value add(const Value& x, const Value& y) { return map(Op::add, x, y); }
    Value sub(const Value& x, const Value& y) { return map(Op::sub, x, y); }
    Value mul(const Value& x, const Value& y) { return map(Op::mul, x, y); }
    // These add no node for 0 and 1.
    Value add(const Value& x, float y) { return y == 0 ? x : map(x, {Op::add, y}); }
    Value mul(const Value& x, float y) { return y == 1 ? x : map(x, {Op::mul, y}); }
    // Converts values. To make int8 codes, map with Op::quantize first.
    Value cast(const Value& x, DataType type);

    // Along axes, which are kept.
    Value reduce(const Value& x, ReduceKind kind, AxisSet axes, float scale = 1);
    Value mean(const Value& x, AxisSet axes);
    // The mean of (x - centre)^2, where `centre` has the result's shape.
    Value variance(const Value& x, const Value& centre, AxisSet axes);
    Value normalize(const Value& x, AxisSet axes, const Norm& norm);
    Value softmax(const Value& x, int axis);
    Value scan(const Value& x, int axis);

    // On [C,W], [C,H,W] or [C,D,H,W]; the rank is kept, and windows and spans of absent axes are ignored.
    Value conv(const Value& x, Conv conv);
    Value pool(const Value& x, Pool pool);
    // [...,K] to [...,O], by a filter with one tap.
    Value linear(const Value& x, Conv conv);
    // [...,M,K] by [...,K,N]; leading axes broadcast as in NumPy.
    Value matmul(const Value& a, const Value& b);
    // [C,H,W] to [C,H',W'].
    Value resize(const Value& x, Resize resize);
    // [C,H,W] at [H',W',2], or [C,D,H,W] at [D',H',W',3].
    Value sample(const Value& image, const Value& positions, const Sample& sample);
    // Gates [T,gates * H], state [O] and cell [H] (empty unless LSTM) give every state [T,O] and the last cell.
    std::pair<Value, Value> recurrent(const Value& gates, const Value& state, const Value& cell, Recurrent recurrent);

private:
    // A constant border that a convolution can supply itself.
    struct Border {
        View padded, source;
        std::array<int, Shape::max_rank> before;
        float fill;
    };

    // A new tensor with the extents of `like`, laid out with its axes in `order`, or row-major without one.
    View create(const View& like, DataType type, std::span<const int> order = {});
    // The same, laid out as `layout` is.
    View create_like(const View& like, const View& layout, DataType type);
    const View& best_layout(std::span<const View> views) const;
    View copied(const View& x, std::span<const int> order = {});
    View reshaped(const View& x, const View& like);
    View with_unit_stride_last(const View& x);
    Value grown(const Value& past, const Value& next, int axis);
    View unpadded(const Value& x, Conv& conv) const;
    std::pair<View, View> filtered_images(const View& image, View like, bool pools);
    View convolve(const View& image, Conv&& conv);
    Value reduce(const Value& x, const Value& centre, ReduceKind kind, AxisSet axes, float scale);
    Node& emit(Primitive&& primitive, std::span<const View> inputs, std::span<const View> outputs);
    Node& emit(Primitive&& primitive, const View& input, const View& output) {
        return emit(std::move(primitive), {&input, 1}, {&output, 1});
    }

    Graph graph_;
    std::unordered_map<int, Border> borders_;  // by padded tensor
    std::unordered_map<int, View> growing_;    // by tensor, until its room is taken
    int origin_ = -1;
};

// Gives every view the batch that any has, by repeating single samples.
void align_batches(std::span<View> views);

}  // namespace dunnock::graph
