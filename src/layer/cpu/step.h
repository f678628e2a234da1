#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "layer/cpu/kernels.h"

namespace dunnock::cpu {

using graph::Node;
using graph::View;

class WeightCache;

// Where one run's tensors are.
struct Frame {
    const graph::Graph& graph;
    std::span<const Mat> inputs;
    std::span<Mat> outputs;
    std::byte* arena;
    std::byte* scratches;
    std::size_t scratch_bytes;

    // The view's element at `offset` from its first.
    template <typename T = float>
    T* at(const View& view, Index offset = 0) const {
        const graph::Tensor& tensor = graph.tensors[view.tensor];
        void* base = tensor.home == graph::Home::arena    ? arena + tensor.offset
                     : tensor.home == graph::Home::input  ? inputs[tensor.slot].data
                     : tensor.home == graph::Home::output ? outputs[tensor.slot].data
                                                          : graph.constants[tensor.slot].data;
        const auto bytes = (view.offset + offset) * static_cast<Index>(size_of(view.type));
        return reinterpret_cast<T*>(static_cast<std::byte*>(base) + bytes);
    }

    template <typename T = float>
    T* scratch(int share, std::size_t offset) const {
        return reinterpret_cast<T*>(scratches + share * scratch_bytes + offset);
    }
};

// What steps are planned for.
struct Target {
    const Kernels& kernels;
    WeightCache& weights;
    int threads;
    bool winograd;

    // How many threads are worth using on work of about this many cycles.
    int shares_for(double cycles) const {
        constexpr double least_cycles = 1500;
        return static_cast<int>(std::clamp<double>(cycles / least_cycles, 1, threads));
    }
};

struct Range {
    Index begin, end;

    Index size() const { return end - begin; }
};

// Part `index` of `count` things dealt evenly. All steps deal pixels this way, so a thread stays on its own rows.
inline Range part_of(Index count, Index index, Index parts) {
    return {static_cast<Index>(std::int64_t{count} * index / parts),
            static_cast<Index>(std::int64_t{count} * (index + 1) / parts)};
}

// The size of the pieces when `count` is cut evenly into the fewest of at most `most`.
inline Index even_piece(Index count, Index most) { return divide_up(count, divide_up(count, most)); }

// A node's work, or one phase of it, in `shares` parts that may run at once. It allocates nothing while running.
class Step {
public:
    Step(const Target& target, const Node& node, const char* name)
        : name(name), node_(node), kernels_(target.kernels) {}
    virtual ~Step() = default;

    virtual void run(const Frame& frame, int share) const = 0;

    const Node& node() const { return node_; }

    const char* name;
    int shares = 1;
    std::size_t scratch_bytes = 0;  // for each share

protected:
    // Returns the offset in a share's scratch.
    template <typename T>
    std::size_t reserve(std::size_t count) {
        const std::size_t offset = scratch_bytes;
        scratch_bytes += round_up(count * sizeof(T), cache_line);
        return offset;
    }

    const Node& node_;
    const Kernels& kernels_;
};

using Steps = std::vector<std::unique_ptr<Step>>;

// Each adds the steps of one node.
void add_steps(const Target& target, const Node& node, const graph::Conv& conv, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::MatMul& matmul, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Pool& pool, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Map& map, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Reduce& reduce, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Norm& norm, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Softmax& softmax, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Scan& scan, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Copy& copy, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Gather& gather, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Resize& resize, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Sample& sample, Steps& steps);
void add_steps(const Target& target, const Node& node, const graph::Recurrent& recurrent, Steps& steps);

}  // namespace dunnock::cpu
