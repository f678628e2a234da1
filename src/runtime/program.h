#pragma once

#include <memory>
#include <vector>

#include "core/block.h"
#include "graph/backend.h"
#include "model/model.h"
#include "runtime/blob_value.h"

namespace dunnock {

// A part of a model to compute in one plan. It holds no layer that runs on the host.
struct Request {
    struct Source {
        int blob;
        const BlobValue* value;  // null when it was never fed
        bool grows = false;      // the plan may add rows to it in place
    };

    std::vector<Source> sources;
    std::vector<int> layers;  // in any order
    std::vector<int> dense;   // blobs to give as plain Mats
    std::vector<int> kept;    // blobs that later plans will read, in whatever layout they have

    // Dense blobs to leave on the GPU, where the kept ones always stay. Sorted.
    std::vector<int> resident;

    // Equal for requests that one program serves.
    std::vector<int> key(const Model& model) const;
};

// A request lowered and compiled for its sources' shapes.
class Program {
public:
    Program(const Model& model, const Request& request, graph::Backend& backend, const Option& option);

    // Takes the room that a run will write to. False when some has been taken since the request was made.
    bool claim_room(const Request& request) const;
    // The request's dense blobs, then its kept ones.
    std::vector<BlobValue> run(const Request& request, BlockPool& pool, std::vector<graph::StepTime>* times) const;

    const graph::Graph& graph() const { return graph_; }
    std::size_t bytes_per_run() const;

private:
    graph::Graph graph_;
    std::vector<int> input_sources_;  // by input slot
    std::vector<graph::Value> results_;
    std::unique_ptr<graph::Plan> plan_;
    int kept_outputs_ = 0;  // the first slots, which hold the kept blobs
    bool has_device_;
};

// For use in a catch block: adds the layer's name and the shapes of its inputs to the failure.
[[noreturn]] void rethrow_for_layer(const Model& model, int layer, std::span<const Shape> inputs);

}  // namespace dunnock
