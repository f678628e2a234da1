#include "optimize/rewriter.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "model/spelling.h"

namespace dunnock::edit {

Rewriter::Rewriter(EditableModel& model, const std::vector<std::string>& keep)
    : model_(model),
      facts_(find_facts(model, false)),
      declared_facts_(find_facts(model, true)),
      producer_(model.blobs.size(), -1),
      readers_(model.blobs.size()),
      pinned_(model.blobs.size()),
      removed_(model.layers.size()) {
    const auto counted = static_cast<int>(model.layers.size() - model.uncounted_layers);
    for (int index = 0; const EditableLayer& layer : model.layers) {
        understood_.push_back(index < counted && is_understood(layer));
        for (const int blob : layer.inputs) {
            // To ncnn, a blob that only uncounted layers read is an output.
            if (index >= counted && readers_[blob].empty()) outputs_.push_back(blob);
            if (index >= counted || producer_[blob] < 0) pinned_[blob] = true;
            readers_[blob].push_back(index);
        }
        for (const int blob : layer.outputs) {
            producer_[blob] = index;
            pinned_[blob] = layer.type == "Input";
        }
        ++index;
    }
    std::unordered_map<std::string_view, int> first_of_name;
    for (int blob = 0; blob < std::ssize(model.blobs); ++blob) {
        if (readers_[blob].empty()) outputs_.push_back(blob);
        // A name that is used twice means its first blob, so both must stay in their order.
        const int first = first_of_name.try_emplace(model.blobs[blob], blob).first->second;
        if (first != blob) pinned_[first] = true;
    }
    for (const int blob : outputs_) pinned_[blob] = true;
    for (const std::string& name : keep) {
        require(first_of_name.contains(name), "the model has no blob named {} to keep", quote(name));
        pinned_[first_of_name[name]] = true;
    }
}

bool Rewriter::may_change(const EditableLayer& layer) const {
    return understood_[index_of(layer)] && !removed_[index_of(layer)];
}

EditableLayer* Rewriter::private_source(int blob) const {
    if (!is_private(blob)) return nullptr;
    EditableLayer& source = model_.layers[producer_[blob]];
    return may_change(source) ? &source : nullptr;
}

EditableLayer* Rewriter::absorber(const EditableLayer& reader, int blob) const {
    return can_absorb(reader, blob) ? private_source(blob) : nullptr;
}

const EditableLayer* Rewriter::constant(int blob) const {
    // Callers may feed a pinned blob.
    while (!pinned_[blob]) {
        const EditableLayer& source = model_.layers[producer_[blob]];
        if (!may_change(source)) break;
        if (source.type == "MemoryData") return source.arrays.empty() ? nullptr : &source;
        if (source.type != "Split") break;
        blob = source.inputs[0];
    }
    return nullptr;
}

bool Rewriter::can_absorb(const EditableLayer& layer, int blob) const {
    if (!is_private(blob)) return false;
    const int result = layer.outputs[0];
    if (!pinned_[result] || std::find(outputs_.begin(), outputs_.end(), result) == outputs_.end()) return true;
    // Outputs are listed in the order of their layers, so one must not pass another. Nor may it pass its namesake.
    return std::none_of(
               outputs_.begin(), outputs_.end(),
               [&](int other) { return producer_[other] >= producer_[blob] && producer_[other] < index_of(layer); }) &&
           std::count(model_.blobs.begin(), model_.blobs.end(), model_.blobs[result]) == 1;
}

void Rewriter::absorb(EditableLayer& layer, int blob) {
    std::vector<int>& outputs = model_.layers[producer_[blob]].outputs;
    std::replace(outputs.begin(), outputs.end(), blob, layer.outputs[0]);
    producer_[layer.outputs[0]] = producer_[blob];
    remove(layer);
}

void Rewriter::bypass(EditableLayer& layer) {
    const int from = layer.inputs[0], to = layer.outputs[0];
    std::erase(readers_[from], index_of(layer));
    for (const int reader : readers_[to]) {
        std::vector<int>& inputs = model_.layers[reader].inputs;
        std::replace(inputs.begin(), inputs.end(), to, from);
        readers_[from].push_back(reader);
    }
    remove(layer);
}

void Rewriter::drop_constant(EditableLayer& layer, int input) {
    const int blob = layer.inputs[input];
    layer.inputs.erase(layer.inputs.begin() + input);
    release(blob, index_of(layer));
}

void Rewriter::release(int blob, int reader) {
    while (true) {
        readers_[blob].erase(std::find(readers_[blob].begin(), readers_[blob].end(), reader));
        if (!readers_[blob].empty()) return;
        EditableLayer& source = model_.layers[producer_[blob]];
        std::erase(source.outputs, blob);
        source.params.erase(shape_hints_id);  // it had a record for each output
        if (!source.outputs.empty()) return;
        remove(source);
        if (source.inputs.empty()) return;
        reader = index_of(source);
        blob = source.inputs[0];
    }
}

void Rewriter::inherit_mask(EditableLayer& heir, const EditableLayer& layer) {
    const int mask = layer.params.get(featmask_id, 0);
    if (mask != 0) heir.params.set(featmask_id, heir.params.get(featmask_id, 0) | mask);
}

void Rewriter::finish() {
    std::vector<EditableLayer> kept;
    for (EditableLayer& layer : model_.layers) {
        if (!removed_[index_of(layer)]) kept.push_back(std::move(layer));
    }
    model_.layers = std::move(kept);
}

}  // namespace dunnock::edit
