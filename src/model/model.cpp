#include "model/model.h"

#include "model/spelling.h"

namespace dunnock {
namespace {

std::string list_names(const Model& model, const std::vector<int>& blobs) {
    constexpr std::size_t most = 12;
    std::string text;
    for (std::size_t i = 0; i < std::min(blobs.size(), most); ++i) {
        text += (i > 0 ? ", " : "") + quote(model.blobs[blobs[i]].name);
    }
    return blobs.empty() ? "none" : blobs.size() > most ? format("{} and {} more", text, blobs.size() - most) : text;
}

}  // namespace

int Model::find_blob(std::string_view name) const {
    const auto found = blob_by_name.find(std::string(name));
    if (found != blob_by_name.end()) return found->second;
    require(!blob_by_name.empty(), "there is no blob {}: a binary graph has no names, so give the blob's index",
            quote(name));
    for (const ModelLayer& layer : layers) {
        if (layer.name == name) {
            fail("{} is the name of a layer, not of a blob; that layer outputs {}", quote(name),
                 list_names(*this, layer.outputs));
        }
    }
    fail("there is no blob {}; the model's inputs are {} and its outputs are {}", quote(name),
         list_names(*this, inputs), list_names(*this, outputs));
}

std::string Model::describe_layer(int layer) const {
    const ModelLayer& found = layers.at(layer);
    return format("layer {} ({})", found.name.empty() ? to_text(layer) : quote(found.name), found.type);
}

std::string Model::describe_blob(int blob) const {
    const std::string& name = blobs.at(blob).name;
    return "blob " + (name.empty() ? to_text(blob) : quote(name));
}

std::string Model::why_no_value(int blob) const {
    const int layer = blobs.at(blob).surplus_of;
    if (layer < 0) return describe_blob(blob) + " is needed, but was not fed; call input() for it first";
    return format("{} is never computed: {} has one result, though its line lists more", describe_blob(blob),
                  describe_layer(layer));
}

}  // namespace dunnock
