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
};

// A graph made ready to run. Any number of threads may run one Plan at once.
class Plan {
public:
    virtual ~Plan() = default;

    // One Mat for each input and output slot of the graph, of at least that tensor's size. `times` may be null.
    virtual void run(std::span<const Mat> inputs, std::span<Mat> outputs, std::vector<StepTime>* times) const = 0;
    // What one run needs besides its inputs and outputs.
    virtual std::size_t working_bytes() const = 0;
};

// What a device implements. One serves a Net and holds whatever its plans share: derived weights and working memory.
class Backend {
public:
    virtual ~Backend() = default;

    // The graph has been through `optimize`. It and the back end outlive the plan. May be called from several threads.
    virtual std::unique_ptr<Plan> compile(const Graph& graph, const Option& option) = 0;
};

}  // namespace dunnock::graph
