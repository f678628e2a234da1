#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/preprocess.h"
#include "model/graph_file.h"

// From the command line's files and shapes to a model's inputs.
namespace dunnock::tools {

GraphFile read_graph_file(const ModelPaths& paths);

// For each input of a loaded graph, what the graph says of it, as a Mat without data. The rank or an extent is 0 where
// it says nothing. The type is int32 for token ids.
std::vector<Mat> declared_shapes(const Net& net, const ModelPaths& paths);

// A blob's name, or its number in a binary graph.
std::string blob_name(const Net& net, int blob);

struct BlobFile {
    int blob;
    std::string path;
};

// Each word is BLOB=FILE, or a FILE for the first of `in_order` that has none yet. `role` is "input" or "output".
std::vector<BlobFile> assign_files(const Net& net, const std::vector<std::string>& words,
                                   const std::vector<int>& in_order, const char* role);

struct InputRequest {
    std::vector<std::string> files;        // as for assign_files
    std::vector<std::vector<int>> shapes;  // without files: one for each input, outermost first
    Preprocess preprocess;
};

using bench::fed_extractor;
using bench::Feed;

// The requested shapes, or else the graph's own, without data. None if that leaves a size unknown.
std::optional<std::vector<Feed>> input_shapes(const Net& net, const ModelPaths& paths, const InputRequest& request);
// What the files hold; without any, seeded values in those shapes.
std::vector<Feed> load_inputs(const Net& net, const ModelPaths& paths, const InputRequest& request);
// Every file that those and the model are read from.
std::vector<std::string> files_read(const Net& net, const ModelPaths& paths, const InputRequest& request);

}  // namespace dunnock::tools
