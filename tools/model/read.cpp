#include <algorithm>
#include <array>

#include "model/editable_model.h"
#include "model/layer_arrays.h"
#include "model/source.h"
#include "model/spelling.h"
#include "model/weight_stream.h"

namespace dunnock::edit {
namespace {

void read_arrays(EditableLayer& layer, WeightStream& stream) {
    layer.arrays.clear();
    ask_for_arrays(layer, [&](Storage storage, std::int64_t count) {
        Mat values = storage == Storage::raw      ? stream.raw(count)
                     : storage == Storage::tagged ? stream.stored(count)
                                                  : stream.packed(count);
        layer.arrays.push_back({storage, values});
        return values;
    });
}

std::string read_rest(const DataReader& source) {
    std::string bytes;
    std::array<char, 1 << 14> chunk{};
    while (const std::size_t count = read_fully(source, chunk.data(), chunk.size())) bytes.append(chunk.data(), count);
    return bytes;
}

std::string unknowable(const EditableLayer& custom) {
    return format(
        "the custom {} seems to have weights, and only its own code knows their size, so those of later layers "
        "cannot be found",
        describe(custom));
}

}  // namespace

EditableModel read_graph(const std::string& path) {
    GraphFile file = read_text_graph(read_text(FileReader(path.c_str())), path, true);
    EditableModel model;
    model.blobs = std::move(file.blobs);
    for (const LayerLine& line : file.layers) {
        model.layers.push_back({line.type, line.name, line.inputs, line.outputs, SpelledParams(line), {}});
        try {
            create_operator(model.layers.back());
        } catch (...) {
            rethrow_with(file.locate(line));
        }
    }
    // The loader leaves them out too.
    const auto uncounted = model.layers.begin() + static_cast<std::ptrdiff_t>(file.counted_layers);
    if (std::any_of(uncounted, model.layers.end(), [](const EditableLayer& layer) { return layer.is_custom(); })) {
        log(LogLevel::warning, format("{}: the layers after the {} that the header counts are left out, since they "
                                      "include an unknown type",
                                      path, file.counted_layers));
        model.layers.erase(uncounted, model.layers.end());
    }
    model.uncounted_layers = model.layers.size() - file.counted_layers;
    return model;
}

// Custom layers are taken to have no weights, which is borne out when the others use up the file exactly.
void read_weights(EditableModel& model, const DataReader& source) {
    WeightStream stream(source);
    const EditableLayer* custom = nullptr;
    bool arrays_follow_custom = false;
    for (EditableLayer& layer : model.layers) {
        if (custom == nullptr && layer.is_custom()) custom = &layer;
        try {
            read_arrays(layer, stream);
        } catch (const Error& error) {
            if (custom == nullptr) throw;
            fail("{}. Or else {}", error.what(), unknowable(*custom));
        }
        arrays_follow_custom = arrays_follow_custom || (custom != nullptr && !layer.arrays.empty());
    }
    model.trailing_bytes = read_rest(source);
    if (arrays_follow_custom && !model.trailing_bytes.empty()) {
        fail("{} bytes are left over: {}", model.trailing_bytes.size(), unknowable(*custom));
    }
    if (custom == nullptr && !model.trailing_bytes.empty()) {
        log(LogLevel::warning, format("the last {} bytes of the weights belong to no layer; are they this graph's?",
                                      model.trailing_bytes.size()));
    }
}

void refuse_other_files(std::string_view head) {
    if (const char* other = recognise(head)) fail("expected weights, but this is {}", other);
}

void read_weights(EditableModel& model, const std::string& path) {
    FileReader file(path.c_str());
    try {
        refuse_other_files(file.head());
        read_weights(model, file);
    } catch (...) {
        rethrow_with(path);
    }
}

}  // namespace dunnock::edit
