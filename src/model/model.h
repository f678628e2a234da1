#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "layer/operator.h"

namespace dunnock {

struct ModelLayer {
    std::string type, name;
    std::vector<int> inputs, outputs;  // blobs
    std::unique_ptr<Operator> op;      // null for an Input layer
    int featmask = 0;
    bool has_weights = false;
    int twin = -1;  // the first of some layers that compute the same, which may be this one
};

struct ModelBlob {
    std::string name;   // empty in a binary graph
    int producer = -1;  // a layer that comes before every consumer, or -1
    std::vector<int> consumers;
    int surplus_of = -1;  // a layer that lists it as an output, but computes only its first
};

// A loaded graph with its weights. It never changes once an Extractor can see it.
struct Model {
    std::vector<ModelLayer> layers;
    std::vector<ModelBlob> blobs;
    std::vector<int> inputs, outputs;                   // blobs
    std::unordered_map<std::string, int> blob_by_name;  // the first of each name

    // The blob of that name. Fails with a message that helps to find the right one.
    int find_blob(std::string_view name) const;
    // "layer 'stem' (Convolution)" and "blob 'data'", or with numbers where there are no names.
    std::string describe_layer(int layer) const;
    std::string describe_blob(int blob) const;
    // For a blob that no layer computes.
    std::string why_no_value(int blob) const;
};

}  // namespace dunnock
