#pragma once

#include <cstdint>
#include <vector>

#include "core/small_vector.h"
#include "graph/primitives.h"
#include "graph/view.h"

namespace dunnock::graph {

// One link of a chain: x = function(x, y). The operand names where y comes from: the function's own constant, the
// value that the chain started from, or an input of the node, which then has the extents of the node's output.
struct Link {
    static constexpr int constant = -1, start = 0;

    Function function;
    int operand = constant;
};

using Views = SmallVector<View, 2>;
using Links = SmallVector<Link, 3>;

// What a layer's feature mask (parameter 31) can switch off.
enum Featmask : int { no_fp16_arithmetic = 1, no_fp16_storage = 2, no_bf16 = 4, no_vulkan = 16, no_winograd = 64 };

struct Node {
    // Bound what a kernel with a chain must hold.
    static constexpr std::size_t max_links = 12, max_inputs = 6;

    explicit Node(Primitive&& primitive) : primitive(std::move(primitive)) {}

    Primitive primitive;
    Views inputs;
    SmallVector<View, 1> outputs;
    Links chain;                  // of a Conv, MatMul, Norm or Map; its result is converted to the output's type
    SmallVector<int, 4> origins;  // the caller's labels for what was lowered to this node
    int featmask = 0;             // of all its origins together, set after `optimize`

    template <typename T>
    bool is() const {
        return std::holds_alternative<T>(primitive);
    }
    // Whether the feature mask lets the node work in float16 or bfloat16.
    bool may_round_to(DataType type) const {
        return (featmask & (type == DataType::float16 ? no_fp16_arithmetic | no_fp16_storage : no_bf16)) == 0;
    }
    // Its inputs, then its outputs.
    template <typename Visit>
    void for_each_view(Visit visit) const {
        for (const std::span<const View> views : {std::span<const View>(inputs), std::span<const View>(outputs)}) {
            for (const View& view : views) visit(view);
        }
    }
    std::int64_t macs() const;
    std::int64_t bytes() const;
};

// A back end may move tensors from the arena to scratch memory of its own.
enum class Home : std::uint8_t { arena, input, output, constant, scratch };

// A flat run of elements that Views index.
struct Tensor {
    Home home = Home::arena;
    DataType type = DataType::float32;
    int count = 0;
    int slot = -1;           // which input, output or constant
    std::size_t offset = 0;  // bytes into the arena

    std::size_t bytes() const { return size_of(type) * count; }
};

// Primitives in the order that they run, for one set of input shapes. It knows no layer and no device.
struct Graph {
    std::vector<Tensor> tensors;
    std::vector<Node> nodes;
    std::vector<Mat> constants;
    std::vector<int> inputs, outputs;  // tensors, by slot
    std::vector<View> grown;           // inputs that a node adds rows to, as they end up
    std::size_t arena_bytes = 0;
};

}  // namespace dunnock::graph
