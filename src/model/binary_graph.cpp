#include <algorithm>
#include <cstring>

#include "core/limits.h"
#include "core/shape.h"
#include "model/graph_file.h"
#include "model/source.h"

namespace dunnock {
namespace {

class BinaryParser {
public:
    explicit BinaryParser(const DataReader& reader) : reader_(reader) {}

    void parse(GraphFile& graph) {
        check_magic();
        graph.counted_layers = count("the number of layers", 1, limits::layers);
        word();  // the number of blobs, which the layers also tell
        while (graph.layers.size() < graph.counted_layers) {
            try {
                layer(graph.layers.emplace_back());
            } catch (...) {
                rethrow_with(format("layer {} of {}", graph.layers.size() - 1, graph.counted_layers));
            }
        }
    }

private:
    std::int32_t word() {
        std::int32_t value = 0;
        require(offset_ < limits::graph_bytes, "a graph file is limited to {} bytes", limits::graph_bytes);
        require(read_fully(reader_, &value, sizeof value) == sizeof value, "the graph is truncated at byte {}",
                offset_);
        offset_ += sizeof value;
        return value;
    }

    // It grows as words arrive, so a false count costs nothing.
    std::vector<std::int32_t> words(int count) {
        std::vector<std::int32_t> values;
        while (std::ssize(values) < count) values.push_back(word());  // NOLINT(performance-*)
        return values;
    }

    int count(const char* what, int least, int most) {
        const int value = word();
        require(value >= least && value <= most, "{} is {}, but must be from {} to {}", what, value, least, most);
        return value;
    }

    void check_magic() {
        const std::int32_t magic = word();
        require(std::memcmp(&magic, "7767", 4) != 0 && std::memcmp(&magic, "\357\273\2777", 4) != 0,
                "expected a binary graph, but this is a text graph, which load_param or load_param_mem reads");
        require(magic == graph_magic, "a binary graph starts with the word {}, but this starts with {}", graph_magic,
                magic);
    }

    void layer(LayerLine& layer) {
        layer.type_index = word();
        const char* name = layer_type_name(layer.type_index);
        layer.type = name != nullptr ? name : format("#{}", layer.type_index);
        const int inputs = count("the number of inputs", 0, limits::blobs_per_layer);
        const int outputs = count("the number of outputs", 0, limits::blobs_per_layer);
        layer.inputs = words(inputs);
        layer.outputs = words(outputs);
        for (int key = word(); key != end_of_parameters; key = word()) parameter(layer.params, key);
    }

    void parameter(ParamDict& params, int key) {
        const auto is_below = [&](int base) { return key <= base && key > base - ParamDict::max_ids; };
        if (is_below(array_key)) {
            params.set_words(array_key - key, words(count("an array's length", 0, limits::graph_bytes / 4)));
        } else if (is_below(string_key)) {
            const int length = count("a string's length", 0, limits::graph_bytes);
            const std::vector<std::int32_t> padded = words(divide_up(length, 4));
            const auto* text = reinterpret_cast<const char*>(padded.data());
            params.set(string_key - key, std::string(text, std::find(text, text + length, '\0')));
        } else {
            require(key >= 0 && key < ParamDict::max_ids, "{} is not a parameter id", key);
            params.set_words(key, words(1));
        }
    }

    const DataReader& reader_;
    std::int64_t offset_ = 0;
};

std::size_t count_blobs(const std::vector<LayerLine>& layers) {
    // Blobs are numbered as they are first listed. The slack allows for layers that were cut out.
    std::int64_t most = 4096;
    for (const LayerLine& layer : layers) most += std::ssize(layer.inputs) + std::ssize(layer.outputs);
    std::vector<bool> listed;
    for (int index = 0; const LayerLine& layer : layers) {
        const auto list = [&](int blob, bool is_output) {
            require(blob >= 0 && blob < most, "layer {} lists blob {}, but a graph of this size has no such number",
                    index, blob);
            if (blob >= std::ssize(listed)) listed.resize(blob + 1);
            require(!is_output || !listed[blob], "layer {} outputs blob {}, which is already in use", index, blob);
            listed[blob] = true;
        };
        for (const int blob : layer.inputs) list(blob, false);
        for (const int blob : layer.outputs) list(blob, true);
        ++index;
    }
    return listed.size();
}

}  // namespace

GraphFile read_binary_graph(const DataReader& reader, const std::string& source) {
    GraphFile graph;
    graph.source = source;
    try {
        BinaryParser(reader).parse(graph);
        graph.counted_blobs = count_blobs(graph.layers);
    } catch (...) {
        rethrow_with(source);
    }
    graph.blobs.resize(graph.counted_blobs);
    return graph;
}

}  // namespace dunnock
