#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "dunnock/mat.h"
#include "model/spelled_params.h"

// A whole model in memory, to be read, changed and written back as plain ncnn files. Failures are thrown as Error.
namespace dunnock::edit {

enum class Storage : std::uint8_t {
    raw,     // float32 with no tag
    tagged,  // float32, float16 or int8, after the tag of its type
    packed,  // block-quantised codes, as int8 with no tag
};

struct Array {
    Storage storage = Storage::raw;
    // In the file's order and type; `converted` gives float32. A codebook is read as the float32 that it stands for.
    // Copies of a model share these, so assign a new Mat instead of writing into one.
    Mat values;
};

struct EditableLayer {
    std::string type, name;
    std::vector<int> inputs, outputs;  // indices of EditableModel::blobs
    SpelledParams params;
    std::vector<Array> arrays;  // in the file's order

    bool is_custom() const;
};

struct EditableModel {
    std::vector<EditableLayer> layers;  // each after those that it reads from
    // Names. Those that no layer lists are not written, so the indices may differ from a Net's after a change.
    std::vector<std::string> blobs;
    // What the weight file holds after the last array, such as the weights of a final custom layer.
    std::string trailing_bytes;
    // The last layers, which the header does not count: Dunnock loads them and ncnn does not.
    std::size_t uncounted_layers = 0;
};

// A text graph, with no arrays yet. Paths are UTF-8.
EditableModel read_graph(const std::string& path);
// These fail if the weights of a custom layer hide where those of later layers start.
void read_weights(EditableModel& model, const DataReader& source);
void read_weights(EditableModel& model, const std::string& path);
// Fails if weights that start so are a file that people pass by mistake, such as a Git LFS pointer.
void refuse_other_files(std::string_view head);

// The .param.
std::string graph_text(const EditableModel& model);
// The .bin. First checks that each layer has just the arrays that its parameters ask for.
void write_weights(const EditableModel& model, std::ostream& out);
std::int64_t weight_bytes(const EditableModel& model);

}  // namespace dunnock::edit
