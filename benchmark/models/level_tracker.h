#pragma once

#include <vector>

#include "layer/registry.h"
#include "model/graph_file.h"
#include "models/recipes.h"

namespace dunnock::bench {

// Estimates how large each blob's values will be, without shapes and without running the graph.
// A short vector of sample values stands for each blob, and element-wise layers really run on those.
class LevelTracker {
public:
    // Takes the graph's `source_values`.
    explicit LevelTracker(const std::vector<Values>& sources);

    // Give it each layer in file order.
    Levels visit(const LayerLine& layer);

private:
    Mat result_of(const LayerLine& layer, const std::vector<Mat>& in);
    Mat activated(const Mat& samples, const ParamDict& params) const;
    Mat apply(const std::string& type, const ParamDict& params, const std::vector<Mat>& in) const;

    std::mt19937 random_;
    Registry pointwise_;
    std::vector<Mat> samples_;  // by blob
};

}  // namespace dunnock::bench
