#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dunnock/option.h"
#include "graph/graph.h"

namespace dunnock::graph {

struct StepTime {
    std::string kernel;
    std::vector<int> nodes;
    double milliseconds;
    std::int64_t bytes = 0;  // besides its nodes'
};

// A tensor's memory on a GPU, as DeviceMat holds it.
using DeviceData = std::shared_ptr<void>;

class DeviceMemory {
public:
    virtual DeviceData upload(const Mat& mat) = 0;
    virtual void download(const DeviceData& data, Mat& mat) = 0;

protected:
    ~DeviceMemory() = default;
};

// A graph made ready to run. Any number of threads may run one Plan at once.
class Plan {
public:
    virtual ~Plan() = default;

    // One Mat for each input and output slot of the graph, of at least that tensor's size. `times` may be null.
    virtual void run(std::span<const Mat> inputs, std::span<Mat> outputs, std::vector<StepTime>* times) const = 0;
    // The same where slots may be on the device: an input that has DeviceData, and an output whose Mat has no data.
    virtual void run_on_device(std::span<const Mat> inputs, std::span<const DeviceData> /*device_inputs*/,
                               std::span<Mat> outputs, std::span<DeviceData> /*device_outputs*/,
                               std::vector<StepTime>* times) const {
        run(inputs, outputs, times);
    }
    // What one run needs besides its inputs and outputs.
    virtual std::size_t working_bytes() const = 0;
};

// What a device implements. One serves a Net and holds whatever its plans share: derived weights and working memory.
class Backend {
public:
    virtual ~Backend() = default;

    // Null unless it has memory of its own, in which blobs can stay between plans.
    virtual DeviceMemory* device_memory() { return nullptr; }
    // Its own passes, which follow `optimize`. They must leave the inputs and outputs as they are.
    virtual void adapt(Graph& /*graph*/, const Option& /*option*/) {}
    // The graph has been through `adapt`. It and the back end outlive the plan. May be called from several threads.
    virtual std::unique_ptr<Plan> compile(const Graph& graph, const Option& option) = 0;
};

}  // namespace dunnock::graph
