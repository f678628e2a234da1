#pragma once

#include <memory>
#include <optional>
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
    // The part of a tensor in scratch that is there now.
    struct Window {
        std::byte* data;
        Index first_byte;
    };

    std::span<const graph::Tensor> tensors;
    std::span<const Mat> constants, inputs, outputs;
    std::byte* arena;
    std::byte* scratches;
    std::size_t scratch_bytes;
    const Window* windows = nullptr;

    // The view's element at `offset` from its first.
    template <typename T = float>
    T* at(const View& view, Index offset = 0) const {
        using graph::Home;
        const graph::Tensor& tensor = tensors[view.tensor];
        const Index bytes = (view.offset + offset) * static_cast<Index>(size_of(view.type));
        if (tensor.home == Home::arena) return reinterpret_cast<T*>(arena + tensor.offset + bytes);
        if (tensor.home == Home::scratch) {
            return reinterpret_cast<T*>(windows[tensor.slot].data + (bytes - windows[tensor.slot].first_byte));
        }
        const auto& mats = tensor.home == Home::input ? inputs : tensor.home == Home::output ? outputs : constants;
        return reinterpret_cast<T*>(static_cast<std::byte*>(mats[tensor.slot].data) + bytes);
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
    const HalfProducts* halves;  // null unless products may round their operands
    bool has_few_weights;        // so that all of the graph's stay in the last cache, even in Winograd's form

    // How many threads are worth using on work of about this many cycles.
    int shares_for(double cycles) const {
        constexpr double least_cycles = 1500;
        return static_cast<int>(std::clamp<double>(cycles / least_cycles, 1, threads));
    }
};

struct Range {
    Index begin, end;

    // What joins any range to give that range.
    static Range none() { return {PTRDIFF_MAX, 0}; }
    Index size() const { return end - begin; }
    Range joined(Range other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }
    Range times(Index factor) const { return {begin * factor, end * factor}; }
};

// Part `index` of `count` things dealt evenly. All steps deal pixels this way, so a thread stays on its own rows.
inline Range part_of(Index count, Index index, Index parts) {
    return {static_cast<Index>(std::int64_t{count} * index / parts),
            static_cast<Index>(std::int64_t{count} * (index + 1) / parts)};
}

// The size of the pieces when `count` is cut evenly into the fewest of at most `most`.
inline Index even_piece(Index count, Index most) { return divide_up(count, divide_up(count, most)); }

// How a step can give any range of its output's rows, which are counted through all the samples.
// Row y of a sample reads `extent` rows of the first input from y * stride - pad on, and row y of any other input.
struct RowMap {
    Index samples = 1, height = 0, source_height = 0;  // a height of 0: any equal parts of the output will do
    Index stride = 1, pad = 0, extent = 1;
    Index grain = 1, least_rows = 1;  // it is efficient on multiples of the first and on no fewer than the second
    double cycles = 0, weight_bytes = 0;

    Index count() const { return samples * height; }
    Index source_count() const { return samples * source_height; }
    void take_rows(Index rows) { height = source_height = rows; }
    // Never empty.
    Range sources(Range rows) const {
        const auto source = [&](Index row, Index tap) {
            const Index sample = samples == 1 ? 0 : row / height;
            return sample * source_height +
                   std::clamp<Index>((row - sample * height) * stride - pad + tap, 0, source_height - 1);
        };
        return {source(rows.begin, 0), source(rows.end - 1, extent - 1) + 1};
    }
};

// A node's work, or one phase of it, in `shares` parts that may run at once. It allocates nothing while running.
class Step {
public:
    Step(const Target& target, const Node& node, const char* name)
        : name(name), nodes(&node, 1), node_(node), kernels_(target.kernels) {}
    virtual ~Step() = default;

    virtual void run(const Frame& frame, int share) const = 0;
    // Starts to load what the share will read first. It is called while the step before may still be running.
    virtual void warm_up(int /*share*/) const {}
    // Only for a step that has `rows`. It uses the share's scratch and nothing else of the share.
    virtual void run_rows(const Frame& /*frame*/, int /*share*/, Range /*rows*/) const {}

    const char* name;
    std::span<const Node> nodes;
    std::optional<RowMap> rows;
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

// One step for this node and the next if each adds rows to a cache, or null.
std::unique_ptr<Step> appends_step(const Target& target, const graph::Graph& graph, std::size_t index);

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
void add_steps(const Target& target, const Node& node, const graph::Attention& attention, Steps& steps);

}  // namespace dunnock::cpu
