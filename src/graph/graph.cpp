#include "graph/graph.h"

namespace dunnock::graph {
namespace {

std::int64_t distinct_bytes(const View& view) {
    auto bytes = static_cast<std::int64_t>(size_of(view.type));
    for (const Axis& axis : view.all()) bytes *= axis.stride == 0 ? 1 : axis.extent;
    return bytes;
}

}  // namespace

std::int64_t Node::macs() const {
    if (const auto* conv = std::get_if<Conv>(&primitive))
        return outputs[0].count() * conv->filter->shape().row_length();
    if (const auto* cell = std::get_if<Recurrent>(&primitive)) return inputs[0].count() * cell->hidden->shape().inputs;
    if (is<Attention>()) return (inputs[0].count() + outputs[0].count()) * inputs[1].last().extent;
    return is<MatMul>() ? outputs[0].count() * inputs[0].last().extent : 0;
}

std::int64_t Node::bytes() const {
    std::int64_t bytes = 0;
    for (const View& view : inputs) bytes += distinct_bytes(view);
    for (const View& view : outputs) bytes += distinct_bytes(view);
    if (const auto* conv = std::get_if<Conv>(&primitive)) bytes += static_cast<std::int64_t>(conv->filter->bytes());
    return bytes;
}

}  // namespace dunnock::graph
