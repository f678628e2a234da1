#pragma once

#include <map>
#include <span>

#include "layer/gpu/adapt.h"

namespace dunnock::gpu {

using graph::Node;
using graph::View;

struct Operand {
    int slot;
    View view;
};

// Builds a Schedule. There is an `add_launches` for each primitive.
class Planner {
public:
    Planner(const graph::Graph& graph, Precision precision, const Traits& traits);
    Schedule finish() &&;

    // The reference lasts until the next launch is added.
    Launch& add(Kernel kernel, const Node& node);
    // Binds the views to their slots, and makes their last axis the walk's columns and the others its rows. They differ
    // in extent only on the last axis, where the first of them decides.
    void walk(Launch& launch, std::span<const Operand> operands);
    // The same for a result and the node's inputs from `first_input` on, with the node's chain.
    void walk_with_chain(Launch& launch, const Node& node, std::size_t first_input, std::vector<Operand> more = {});
    // Binds slot 0 to an image, with the given outputs. The walk must be made first.
    void bind_image(Launch& launch, const View& image, const View& result);
    // Gives the launch a thread for each four columns of its walk.
    static void cover_quads(Launch& launch);

    Region region_of(const View& view);
    // Gives the word at which the data starts in the tables.
    int table(Launch& launch, const void* words, std::size_t count);
    Region shared(const Shared& data, std::size_t bytes);
    // Memory that lasts for one node. Its parts are the caller's to lay out.
    Region scratch(std::size_t offset, std::size_t bytes);
    // A row-major view at the start of that memory.
    static View scratch_view(const View& like, DataType type);

    DataType product_type(const Node& node) const { return gpu::product_type(node, precision_, traits); }
    // The threads that keep the device busy.
    std::int64_t full_load() const { return std::int64_t{traits.units} * 1024; }
    // Whether a thread for each quad of the walk, reading all its `taps` at once, suits the device better than fewer
    // threads that share their loads. That holds while there are too few of them to hide the wait for memory.
    bool suits_short_threads(const Launch& launch, int taps) const;

    const Traits& traits;

private:
    std::size_t append_to_tables(const void* data, std::size_t bytes, std::size_t alignment);

    const graph::Graph& graph_;
    Precision precision_;
    Schedule schedule_;
    std::vector<Region> regions_;  // by tensor
    std::map<std::tuple<const void*, int, std::size_t>, int> shared_;
    std::size_t scratch_at_ = 0;
};

Divider divider(std::int64_t value);
// The view's type, and whether it is wide.
int format_of(const View& view);
// The least power of two that reaches `value`, kept from 1 to `most`.
int power_of_two(std::int64_t value, int most);

void add_launches(Planner& planner, const Node& node, const graph::Attention& attention);
void add_launches(Planner& planner, const Node& node, const graph::Conv& conv);
void add_launches(Planner& planner, const Node& node, const graph::Copy& copy);
void add_launches(Planner& planner, const Node& node, const graph::Gather& gather);
void add_launches(Planner& planner, const Node& node, const graph::Map& map);
void add_launches(Planner& planner, const Node& node, const graph::MatMul& product);
void add_launches(Planner& planner, const Node& node, const graph::Norm& norm);
void add_launches(Planner& planner, const Node& node, const graph::Pool& pool);
void add_launches(Planner& planner, const Node& node, const graph::Recurrent& recurrent);
void add_launches(Planner& planner, const Node& node, const graph::Reduce& reduce);
void add_launches(Planner& planner, const Node& node, const graph::Resize& resize);
void add_launches(Planner& planner, const Node& node, const graph::Sample& sample);
void add_launches(Planner& planner, const Node& node, const graph::Scan& scan);
void add_launches(Planner& planner, const Node& node, const graph::Softmax& softmax);

// Completes the launch of a GEMM. `scratch_used` is what the node has taken already.
void cut_into_tiles(Planner& planner, Launch& launch, int planes, std::size_t scratch_used);
// A Conv in the given type. `origin` is the node of the graph that it is part of.
void add_convolution(Planner& planner, const Node& origin, const Node& node, DataType type);

}  // namespace dunnock::gpu
