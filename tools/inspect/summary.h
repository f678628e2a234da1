#pragma once

#include <map>
#include <optional>

#include "common/inputs.h"

// What `dunnock info` says of a model. Nothing is run.
namespace dunnock::tools {

struct NamedShape {
    std::string name;
    Mat shape;  // an extent or the rank is 0 where it is not known
};

struct LayerSummary {
    std::string type, name;
    std::int64_t parameters = 0;
    std::vector<NamedShape> outputs;
};

struct ModelSummary {
    std::vector<NamedShape> inputs, outputs;
    std::vector<LayerSummary> layers;
    std::map<std::string, std::int64_t> parameters;  // by stored type
    std::int64_t weight_bytes = 0;
    std::optional<std::int64_t> macs, run_bytes;  // when the inputs' shapes are known

    std::int64_t total_parameters() const;
};

ModelSummary summarize(const ModelPaths& paths, const InputRequest& request);
void print_summary(const ModelSummary& summary, bool each_layer);

}  // namespace dunnock::tools
