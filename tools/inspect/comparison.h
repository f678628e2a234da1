#pragma once

#include "common/inputs.h"

// Two runs on the same inputs, blob by blob.
namespace dunnock::tools {

struct BlobDifference {
    std::string blob, layer, type;  // the layer that computes the blob, and its type
    Mat shape, base_shape;
    double max_difference = 0;
    double error = 0;  // that over the base's largest magnitude; infinite when the shapes differ
    // NaNs and infinities. Inside a model, -inf on both sides is a mask and is not counted.
    std::int64_t non_finite = 0, base_non_finite = 0;

    bool is_finite() const { return non_finite + base_non_finite == 0; }
};

struct Comparison {
    std::vector<BlobDifference> blobs;    // in running order, with each layer run alone
    std::vector<BlobDifference> outputs;  // of plain runs, in which layers are fused
    double tolerance = 0;

    // Null when there is none.
    const BlobDifference* first_divergent() const;
    const BlobDifference* first_non_finite() const;
    bool matches() const { return first_divergent() == nullptr && first_non_finite() == nullptr; }
};

// What rounding alone explains, in this model at this precision.
double usual_tolerance(const Net& net, const ModelPaths& paths);

// `feeds` are for `net`. Blobs are paired by name, and inputs and outputs otherwise by their order.
Comparison compare_nets(const Net& net, const Net& base, const std::vector<Feed>& feeds, double tolerance);
void print_comparison(const Comparison& comparison, bool every_blob);

}  // namespace dunnock::tools
