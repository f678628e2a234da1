#pragma once

#include <memory>

#include "model/graph_file.h"
#include "model/model.h"
#include "model/weight_stream.h"

namespace dunnock {

// Where the layers of a graph come from.
class LayerFactory {
public:
    virtual ~LayerFactory() = default;
    virtual bool knows(const LayerLine& line) const = 0;
    // Null for an Input layer.
    virtual std::unique_ptr<Operator> create(const LayerLine& line) const = 0;
};

// Keeps or drops the layers that the header does not count, fails with a list of all the unknown types, and warns of
// wiring that is probably a mistake.
void review_graph(GraphFile& graph, const LayerFactory& factory);

// The layers with their parameters, and no weights yet.
std::shared_ptr<Model> build_model(const GraphFile& graph, const LayerFactory& factory);

void warn_of_surplus_outputs(const Model& model, const GraphFile& graph);

void load_weights(Model& model, WeightStream& weights);

// Calls load_param, and fails if it read a value of the wrong kind.
void load_parameters(Operator& op, const ParamDict& params);
// Fails unless the operator takes its input_count and output_count.
void check_arity(const Operator& op);

}  // namespace dunnock
