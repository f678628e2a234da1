// Tensors, their layouts and the graph's boundary.
#include "graph/builder.h"

#include "core/convert.h"
#include "core/limits.h"

namespace dunnock::graph {
namespace {

std::int64_t distinct_count(const View& view) {
    std::int64_t count = 1;
    for (int axis = 1; axis < view.rank; ++axis) count *= view[axis].stride == 0 ? 1 : view[axis].extent;
    return count;
}

}  // namespace

void align_batches(std::span<View> views) {
    int batch = 1;
    for (const View& view : views) batch = std::max(batch, view[0].extent);
    for (View& view : views) {
        if (view[0].extent == batch) continue;
        require(view[0].extent == 1, "batches of {} and of {} do not go together", view[0].extent, batch);
        view[0] = {batch, 0};
    }
}

void Builder::reserve(std::size_t nodes) {
    graph_.nodes.reserve(nodes);
    graph_.tensors.reserve(nodes + nodes / 2);
}

Value Builder::input(View view, int count, bool grows) {
    view.tensor = static_cast<int>(graph_.tensors.size());
    graph_.tensors.push_back({Home::input, view.type, count, static_cast<int>(graph_.inputs.size())});
    graph_.inputs.push_back(view.tensor);
    if (grows) growing_.emplace(view.tensor, view);
    return Value(view);
}

void Builder::keep(const Value& value) {
    Tensor& tensor = graph_.tensors[value.view().tensor];
    if (tensor.home != Home::arena) return;
    tensor.home = Home::output;
    tensor.slot = static_cast<int>(graph_.outputs.size());
    graph_.outputs.push_back(value.view().tensor);
}

Value Builder::keep_dense(const Value& value) {
    const Tensor& tensor = tensor_of(value);
    const bool whole = tensor.home == Home::arena && value.view().contiguous() && value.view().count() == tensor.count;
    const Value dense = whole ? value : Value(copied(value.view()));
    keep(dense);
    return dense;
}

Mat Builder::known(const Value& value) const {
    if (value.empty() || value.rank() < 1 || value.rank() > 4 || value.batch() > 1) return {};
    const Tensor& tensor = tensor_of(value);
    if (tensor.home != Home::constant || !value.view().contiguous()) return {};
    const Mat& all = graph_.constants[tensor.slot];
    return reshape_part(all, value.view().offset, value.shape());
}

Value Builder::constant(const Mat& mat) {
    require(!mat.empty(), "a constant is empty");
    View view = View::dense(Shape::of(mat));
    view.tensor = static_cast<int>(graph_.tensors.size());
    const auto slot = static_cast<int>(graph_.constants.size());
    graph_.tensors.push_back({Home::constant, mat.type, static_cast<int>(view.count()), slot});
    graph_.constants.push_back(mat);
    return Value(view);
}

Value Builder::full(const Shape& shape, float value) {
    Mat cell = allocate(Shape{1}.as(shape.type));
    store_element(cell.data, shape.type, 0, value);
    return constant(cell).broadcast(shape);
}

View Builder::create(const View& like, DataType type, std::span<const int> order) {
    require(like.count() <= limits::elements, "a working tensor of {} is past the limit of {} elements", like,
            limits::elements);
    View view = like;
    view.tensor = static_cast<int>(graph_.tensors.size());
    view.offset = 0;
    view.type = type;
    int count = 1;
    for (int i = view.rank - 1; i >= 0; --i) {
        Axis& axis = view[order.empty() ? i : order[i]];
        axis.stride = count;
        count *= axis.extent;
    }
    graph_.tensors.push_back({Home::arena, type, count});
    return view;
}

View Builder::create_like(const View& like, const View& layout, DataType type) {
    return create(like, type, layout.memory_order());
}

// The largest operand decides; among equals the latest to be computed, whose producer can then absorb the consumer.
const View& Builder::best_layout(std::span<const View> views) const {
    const auto rank = [&](const View& view) {
        return std::tuple(distinct_count(view), graph_.tensors[view.tensor].home != Home::constant, view.tensor);
    };
    return *std::max_element(views.begin(), views.end(),
                             [&](const View& a, const View& b) { return rank(a) < rank(b); });
}

View Builder::copied(const View& x, std::span<const int> order) {
    const View result = create(x, x.type, order);
    emit(Copy{}, x, result);
    return result;
}

View Builder::with_unit_stride_last(const View& x) { return x.unit_stride(x.rank - 1) ? x : copied(x); }

Node& Builder::emit(Primitive&& primitive, std::span<const View> inputs, std::span<const View> outputs) {
    for (const View& view : inputs) {
        require(view.rank > 0, "an operand is empty");
        require(view.count() <= limits::elements, "an operand of {} is past the limit of {} elements", view,
                limits::elements);
    }
    Node& node = graph_.nodes.emplace_back(std::move(primitive));
    for (const View& view : inputs) node.inputs.push_back(view);
    for (const View& view : outputs) node.outputs.push_back(view);
    node.origins.push_back(origin_);
    return node;
}

}  // namespace dunnock::graph
