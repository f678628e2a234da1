#pragma once

#include <string>
#include <vector>

#include "model/editable_model.h"
#include "optimize/facts.h"
#include "optimize/layer_kinds.h"

namespace dunnock::edit {

// A model's wiring, and the changes to it that rules make. Layers stay where they are until `finish`, and a blob that
// remains never changes its value.
class Rewriter {
public:
    Rewriter(EditableModel& model, const std::vector<std::string>& keep);

    bool may_change(const EditableLayer& layer) const;
    const Facts& facts(int blob) const { return facts_[blob]; }
    // As `facts`, if the inputs have their declared ranks.
    const Facts& declared_facts(int blob) const { return declared_facts_[blob]; }

    // The layer that makes `blob`, if it may change and the blob has one reader and may vanish; otherwise null.
    EditableLayer* private_source(int blob) const;
    // As private_source, if that layer could also take over the output of the blob's reader.
    EditableLayer* absorber(const EditableLayer& reader, int blob) const;
    // The MemoryData that gives `blob`, perhaps through Splits; otherwise null.
    const EditableLayer* constant(int blob) const;

    // Removes `layer`, whose output then comes from where its input `blob` came from. `can_absorb` must hold.
    bool can_absorb(const EditableLayer& layer, int blob) const;
    void absorb(EditableLayer& layer, int blob);
    // Removes a layer of one input and one output, whose readers then read its input. `can_bypass` must hold.
    bool can_bypass(const EditableLayer& layer) const { return !pinned_[layer.outputs[0]]; }
    void bypass(EditableLayer& layer);
    // Takes a constant from the layer's inputs, and removes what made it if nothing else needs that.
    void drop_constant(EditableLayer& layer, int input);
    // Gives `heir` the feature mask of a layer whose work it takes over.
    static void inherit_mask(EditableLayer& heir, const EditableLayer& layer);

    // Erases the removed layers. Nothing may be called after it.
    void finish();

private:
    int index_of(const EditableLayer& layer) const { return static_cast<int>(&layer - model_.layers.data()); }
    bool is_private(int blob) const { return !pinned_[blob] && readers_[blob].size() == 1; }
    void remove(const EditableLayer& layer) { removed_[index_of(layer)] = true; }
    void release(int blob, int reader);

    EditableModel& model_;
    std::vector<Facts> facts_, declared_facts_;
    std::vector<int> producer_;  // -1 for none
    std::vector<std::vector<int>> readers_;
    std::vector<int> outputs_;
    std::vector<bool> pinned_, removed_, understood_;
};

}  // namespace dunnock::edit
