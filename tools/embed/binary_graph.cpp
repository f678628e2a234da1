#include <algorithm>
#include <bit>

#include "dunnock/layer.h"
#include "embed/embed.h"
#include "model/layer_arrays.h"
#include "model/spelling.h"

namespace dunnock::edit {
namespace {

void put(std::string& out, std::int64_t number) {
    const auto word = static_cast<std::int32_t>(number);
    out.append(reinterpret_cast<const char*>(&word), sizeof word);
}

void put_string(std::string& out, int id, std::string_view text) {
    if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
    put(out, string_key - id);
    put(out, std::ssize(text));
    out += text;
    out.resize(round_up<std::size_t>(out.size(), 4));
}

// A word has no type, so each number keeps the one that ncnn gives its spelling.
void put_parameter(std::string& out, const Spelling& param) {
    const std::vector<std::string_view> items = items_of(param);
    const bool all_floats = !param.is_counted_array() && !items.empty() && !parse_int(items[0]);
    std::string words;
    for (const std::string_view item : items) {
        const std::optional<int> whole = all_floats ? std::nullopt : parse_int(item);
        const std::optional<double> real = whole ? *whole : parse_real(item);
        if (!real) return put_string(out, param.id(), param.value);
        put(words, whole ? *whole : std::bit_cast<std::int32_t>(static_cast<float>(*real)));
    }
    if (param.value.empty()) return put_string(out, param.id(), "");
    put(out, is_array(param) ? array_key - param.id() : param.id());
    if (is_array(param)) put(out, std::ssize(items));
    out += words;
}

// Text can be read in ways that words cannot: an unquoted -1,4 is both numbers and a shape expression.
void check_loads(const EditableModel& model, const std::string& bytes) {
    const auto* memory = reinterpret_cast<const unsigned char*>(bytes.data());
    const GraphFile graph = read_binary_graph(DataReaderFromMemory(memory, bytes.size()), "the binary graph");
    for (std::size_t index = 0; const LayerLine& line : graph.layers) {
        const EditableLayer& original = model.layers[index++];
        create_operator({original.type, original.name, line.inputs, line.outputs, SpelledParams(line), {}});
    }
}

}  // namespace

std::vector<std::string> custom_types(const EditableModel& model) {
    std::vector<std::string> types;
    for (const EditableLayer& layer : model.layers) {
        if (layer_to_index(layer.type.c_str()) >= 0 || std::count(types.begin(), types.end(), layer.type) > 0) continue;
        require(types.size() < first_custom_index, "a binary graph has numbers for only {} custom types", types.size());
        types.push_back(layer.type);
    }
    return types;
}

std::string binary_graph(const EditableModel& model) {
    const std::vector<std::string> custom = custom_types(model);
    std::string out;
    put(out, graph_magic);
    put(out, std::ssize(model.layers));
    put(out, std::ssize(model.blobs));
    for (const EditableLayer& layer : model.layers) {
        const auto found = std::find(custom.begin(), custom.end(), layer.type);
        put(out,
            found == custom.end() ? layer_to_index(layer.type.c_str()) : first_custom_index + (found - custom.begin()));
        put(out, std::ssize(layer.inputs));
        put(out, std::ssize(layer.outputs));
        for (const int blob : layer.inputs) put(out, blob);
        for (const int blob : layer.outputs) put(out, blob);
        for (const Spelling& param : layer.params.spellings()) put_parameter(out, param);
        put(out, end_of_parameters);
    }
    try {
        check_loads(model, out);
    } catch (...) {
        rethrow_with("a binary graph cannot hold a parameter as it is spelled; put an expression in quotes");
    }
    return out;
}

}  // namespace dunnock::edit
