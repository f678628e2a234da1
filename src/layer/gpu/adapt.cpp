#include "layer/gpu/adapt.h"

#include <utility>

#include "core/limits.h"
#include "graph/passes/passes.h"

namespace dunnock::gpu {
namespace {

using namespace graph;

constexpr int widest_attention = 256;  // kernels/attention.inc holds its queries in shared memory
// Up to here a product is bound by reading its weights. Blocks would also have to be expanded for a GEMM.
constexpr int most_gemv_rows = 4, most_block_gemv_rows = 16;

DataType half_type(Precision precision, const Traits& traits) {
    if (precision == Precision::fp16 && traits.float16) return DataType::float16;
    return precision == Precision::bf16 && traits.bfloat16 ? DataType::bfloat16 : DataType::float32;
}

// A row-major tensor with the extents of `like`, whose rows start on multiples of `row_multiple`.
View add_tensor(Graph& graph, View like, DataType type, int row_multiple) {
    std::int64_t count = 1;
    for (int axis = like.rank - 1; axis >= 0; --axis) {
        like[axis].stride = static_cast<int>(count);
        count *= axis == like.rank - 1 ? round_up(std::int64_t{like[axis].extent}, row_multiple) : like[axis].extent;
        require(count <= limits::elements,
                "an operand of {} is past the limit of {} elements once its rows are aligned", like, limits::elements);
    }
    like.tensor = static_cast<int>(graph.tensors.size());
    like.offset = 0;
    like.type = type;
    graph.tensors.push_back({Home::arena, type, static_cast<int>(count)});
    return like;
}

Node map_beside(const Node& node, const View& input, const View& output) {
    Node map(Map{});
    map.inputs = {input}, map.outputs = {output};
    map.origins = node.origins, map.featmask = node.featmask;
    return map;
}

// Moves each chain that has a rare op to a Map of its own.
void split_rare_chains(Graph& graph) {
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (node.is<Map>() || !has_rare_op(node)) {
            graph.nodes.push_back(std::move(node));
            continue;
        }
        Node map = map_beside(node, add_tensor(graph, node.outputs[0], DataType::float32, 1), node.outputs[0]);
        const int own_inputs = node.is<MatMul>() ? 2 : 1;
        map.inputs.insert(map.inputs.end(), node.inputs.begin() + own_inputs, node.inputs.end());
        map.chain = std::exchange(node.chain, {});
        for (Link& link : map.chain) link.operand -= link.operand > 0 ? own_inputs - 1 : 0;
        node.inputs.truncate(own_inputs);
        node.outputs[0] = map.inputs[0];
        graph.nodes.push_back(std::move(node));
        graph.nodes.push_back(std::move(map));
    }
}

// How many of a node's first inputs lose next to nothing by being stored in 16 bits: a product rounds them anyway.
int rounded_inputs(const Node& node) {
    if (const auto* pool = std::get_if<Pool>(&node.primitive)) return pool->kind == PoolKind::max ? 1 : 0;
    return node.is<Attention>() ? 3 : node.is<MatMul>() ? 2 : node.is<Conv>() || node.is<Resize>() ? 1 : 0;
}

bool needs_float(const Node& node, int input) {
    if (const auto* conv = std::get_if<Conv>(&node.primitive))
        return input == 0 && conv->filter->type() == DataType::int8;
    return node.is<Recurrent>() || (node.is<Sample>() && input == 1) || (node.is<Attention>() && input == 3);
}

// Everything else stays in float32: statistics, positions, a transformer's residual stream.
Narrowing narrowing(const Node& node, int input) {
    if (input == any_output) return node.is<Recurrent>() ? Narrowing::barred : Narrowing::allowed;
    if (needs_float(node, input)) return Narrowing::barred;
    return input < rounded_inputs(node) ? Narrowing::wanted : Narrowing::allowed;
}

// Adds a Map that copies the view into chunks of `type`, and gives the copy. Repeated axes stay repeated.
View packed(Graph& graph, const Node& reader, const View& view, DataType type, Links chain = {}) {
    View source = view;
    for (int axis = 0; axis < view.rank - 1; ++axis)
        source[axis].extent = view[axis].stride == 0 ? 1 : view[axis].extent;
    View copy = add_tensor(graph, source, type, chunk_length(type));
    graph.nodes.push_back(map_beside(reader, source, copy));
    graph.nodes.back().chain = std::move(chain);
    for (int axis = 0; axis < view.rank - 1; ++axis) {
        if (view[axis].stride == 0) copy[axis] = view[axis];
    }
    return copy;
}

// A GEMM can gather and convert its left operand as it goes, but would do so again for each tap.
bool gains_from_packing(const Node& node, DataType type, const Traits& traits) {
    if (direct_bytes(node, type, traits) != 0 || node.inputs[0].count() > limits::elements / chunk_bytes) return false;
    const auto* conv = std::get_if<Conv>(&node.primitive);
    if (conv == nullptr) return traits.copies_inputs;
    const FilterShape& shape = conv->filter->shape();
    if (conv->pad_value != 0 || shape.depthwise() || suits_gemv(node)) return false;
    if (!traits.copies_inputs) return shape.groups == 1 && shape.taps > 1;
    return shape.groups == 1 || shape.inputs * size_of(type) % 4 == 0;
}

void pack_operands(Graph& graph, Precision precision, const Traits& traits) {
    for (Node& node : std::exchange(graph.nodes, {})) {
        const DataType type = product_type(node, precision, traits);
        if ((node.is<Conv>() || node.is<MatMul>()) && gains_from_packing(node, type, traits)) {
            Links chain;
            if (type == DataType::int8 && node.inputs[0].type != type)
                chain.push_back({{Op::quantize, std::get<Conv>(node.primitive).input_scale}});
            node.inputs[0] = packed(graph, node, node.inputs[0], type, std::move(chain));
        }
        if (node.is<MatMul>() && !lies_in_pieces(transposed(node.inputs[1]), type)) {
            node.inputs[1] = transposed(packed(graph, node, transposed(node.inputs[1]), type));
        }
        graph.nodes.push_back(std::move(node));
    }
}

}  // namespace

void adapt(Graph& graph, Precision precision, const Traits& traits) {
    fuse_attention(graph, widest_attention);
    split_rare_chains(graph);
    if (const DataType half = half_type(precision, traits); half != DataType::float32)
        narrow_storage(graph, half, narrowing);
    pack_operands(graph, precision, traits);
    plan_arena(graph);
}

DataType product_type(const Node& node, Precision precision, const Traits& traits) {
    const auto* conv = std::get_if<Conv>(&node.primitive);
    if (conv != nullptr && conv->filter->type() == DataType::int8) return DataType::int8;
    const DataType half = half_type(precision, traits);
    return node.may_round_to(half) ? half : DataType::float32;
}

bool lies_in_pieces(const View& view, DataType type, int bytes) {
    const int length = bytes / static_cast<int>(size_of(type));
    const auto aligned = [&](const Axis& axis) { return axis.extent == 1 || axis.stride % length == 0; };
    return view.type == type && view.unit_stride(view.rank - 1) && view.offset % length == 0 &&
           std::all_of(&view[0], &view.last(), aligned);
}

int direct_bytes(const Node& node, DataType type, const Traits& traits) {
    const auto* conv = std::get_if<Conv>(&node.primitive);
    if (conv != nullptr && conv->pad_value != 0) return 0;
    const bool grouped = conv != nullptr && conv->filter->shape().groups > 1;
    const auto suits = [&](int bytes) {
        return lies_in_pieces(node.inputs[0], type, bytes) &&
               (!grouped || conv->filter->shape().inputs * size_of(type) % bytes == 0);
    };
    return suits(chunk_bytes) ? chunk_bytes : traits.copies_inputs && suits(4) ? 4 : 0;
}

bool suits_gemv(const Node& node) {
    const auto& conv = std::get<Conv>(node.primitive);
    const FilterShape& shape = conv.filter->shape();
    for (int axis = 0; axis < 3; ++axis) {
        if (conv.windows[axis].reads_outside(node.inputs[0][axis + 1].extent)) return false;
    }
    const std::int64_t rows = node.outputs[0].count() / shape.outputs;
    return shape.taps == 1 && shape.groups == 1 &&
           rows <= (conv.filter->block_bits() != 0 ? most_block_gemv_rows : most_gemv_rows);
}

View transposed(View view) {
    std::swap(view[view.rank - 2], view[view.rank - 1]);
    return view;
}

bool has_rare_op(const Node& node) {
    return !std::all_of(node.chain.begin(), node.chain.end(), [](const Link& link) {
        const int code = code_of(link.function.op);
        return IS_COMMON_OP(code);
    });
}

int code_of(Op op) {
    static constexpr std::array codes{
#define DUNNOCK_OP(name, expression) op_##name,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    };
    return codes[static_cast<std::size_t>(op)];
}

}  // namespace dunnock::gpu
