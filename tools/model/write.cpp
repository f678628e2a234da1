#include <ostream>
#include <set>

#include "model/editable_model.h"
#include "model/layer_arrays.h"
#include "model/weight_stream.h"

namespace dunnock::edit {
namespace {

std::string column(std::string text) {
    text.resize(std::max<std::size_t>(text.size(), 24), ' ');
    return text;
}

bool suits(Storage storage, DataType type) {
    if (storage == Storage::raw) return type == DataType::float32;
    return type == DataType::int8 ||
           (storage == Storage::tagged && (type == DataType::float32 || type == DataType::float16));
}

// One wrong array would misplace all that follow it.
void check_arrays(const EditableLayer& layer) {
    std::size_t next = 0;
    ask_for_arrays(layer, [&](Storage storage, std::int64_t count) {
        require(next < layer.arrays.size(), "it has {} arrays, but its parameters ask for more", next);
        const Array& array = layer.arrays[next];
        require(array.storage == storage && suits(storage, array.values.type) &&
                    std::ssize(elements(array.values)) == count,
                "array {} is not the {} values, stored as they must be, that its parameters ask for", next, count);
        ++next;
        return array.values.reshape(static_cast<int>(count));
    });
    require(layer.is_custom() || next == layer.arrays.size(), "{} has {} arrays, but its parameters ask for {}",
            describe(layer), layer.arrays.size(), next);
}

void write_array(const Array& array, std::ostream& out) {
    const Mat& values = array.values;
    if (array.storage == Storage::tagged) {
        const std::uint32_t tag = values.type == DataType::float16 ? WeightStream::float16_tag
                                  : values.type == DataType::int8  ? WeightStream::int8_tag
                                                                   : WeightStream::float32_tag;
        out.write(reinterpret_cast<const char*>(&tag), sizeof tag);
    }
    const auto bytes = static_cast<std::streamsize>(values.total() * values.elemsize);
    out.write(static_cast<const char*>(values.data), bytes);
    out.write("\0\0\0", round_up(bytes, 4) - bytes);
}

}  // namespace

std::string graph_text(const EditableModel& model) {
    std::string lines;
    std::set<int> listed;
    for (const EditableLayer& layer : model.layers) {
        lines +=
            format("{} {} {} {}", column(layer.type), column(layer.name), layer.inputs.size(), layer.outputs.size());
        for (const std::vector<int>* blobs : {&layer.inputs, &layer.outputs}) {
            for (const int blob : *blobs) lines += ' ' + model.blobs[blob];
            listed.insert(blobs->begin(), blobs->end());
        }
        for (const Spelling& param : layer.params.spellings()) lines += format(" {}={}", param.key, param.value);
        lines += '\n';
    }
    return format("{}\n{} {}\n", graph_magic, model.layers.size() - model.uncounted_layers, listed.size()) + lines;
}

void write_weights(const EditableModel& model, std::ostream& out) {
    for (const EditableLayer& layer : model.layers) check_arrays(layer);
    for (const EditableLayer& layer : model.layers) {
        for (const Array& array : layer.arrays) write_array(array, out);
    }
    out.write(model.trailing_bytes.data(), std::ssize(model.trailing_bytes));
}

std::int64_t weight_bytes(const EditableModel& model) {
    std::size_t bytes = model.trailing_bytes.size();
    for (const EditableLayer& layer : model.layers) {
        for (const auto& [storage, values] : layer.arrays) {
            bytes += (storage == Storage::tagged ? 4 : 0) + round_up(values.total() * values.elemsize, 4);
        }
    }
    return static_cast<std::int64_t>(bytes);
}

}  // namespace dunnock::edit
