#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dunnock/datareader.h"
#include "dunnock/paramdict.h"

namespace dunnock {

constexpr int graph_magic = 7767517;
// The keys of counted arrays and of a binary graph's strings are these less the id.
constexpr int array_key = -23300, string_key = -23400;
constexpr int end_of_parameters = -233;  // in a binary graph
// Ids that mean the same on every layer.
constexpr int shape_hints_id = 30, featmask_id = 31;

// A parameter of a text graph, as it stands on either side of the '='.
struct Spelling {
    int key = 0;
    std::string value;

    bool is_counted_array() const { return key < 0; }
    int id() const { return is_counted_array() ? array_key - key : key; }
};

struct LayerLine {
    std::string type, name;
    int type_index = -1;  // in a binary graph
    int line = 0;         // in a text graph
    std::vector<int> inputs, outputs;
    ParamDict params;
    std::vector<Spelling> spellings;  // only on request
};

// What a graph file says, before any layer has interpreted it.
// Each blob has one producer at most, which comes before its consumers.
struct GraphFile {
    std::string source;  // for messages
    std::vector<LayerLine> layers;
    std::vector<std::string> blobs;  // names, which are empty in a binary graph
    std::size_t bytes = 0;           // of the text that was used
    // The layers past this many are ones that the header does not count.
    std::size_t counted_layers = 0, counted_blobs = 0;

    // "model.param:12"
    std::string locate(const LayerLine& layer) const;
};

GraphFile read_text_graph(std::string_view text, const std::string& source, bool keep_spellings = false);
GraphFile read_binary_graph(const DataReader& reader, const std::string& source);

// The name of a built-in type's number, or null.
const char* layer_type_name(int index);

}  // namespace dunnock
