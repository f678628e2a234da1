#include <algorithm>

#include "optimize/rules.h"

namespace dunnock::edit {
namespace {

bool all_are(const SpelledParams& params, std::initializer_list<int> ids, int value) {
    return std::all_of(ids.begin(), ids.end(), [&](int id) { return params.get(id, value) == value; });
}

bool changes_nothing(const Rewriter& graph, const EditableLayer& layer) {
    if (layer.inputs.size() != 1 || layer.outputs.size() != 1) return false;
    const SpelledParams& params = layer.params;
    const Facts& in = graph.facts(layer.inputs[0]);
    if (layer.type == "Dropout") return params.get(0, 1.0F) == 1;
    if (is_one_of(layer, {"Flatten", "Reshape"})) return in.has_rank(1) && graph.facts(layer.outputs[0]).has_rank(1);
    if (layer.type == "Pooling") {
        return in.has_rank(3) && params.has(1) && all_are(params, {1, 11, 2, 12}, 1) &&
               all_are(params, {3, 13, 14, 15, 4, 7}, 0);
    }
    return is_one_of(layer, {"Noop", "Split"});
}

}  // namespace

bool remove_identity(Rewriter& graph, EditableLayer& layer) {
    if (!changes_nothing(graph, layer)) return false;
    // The later name is the likelier to be asked for.
    if (graph.can_absorb(layer, layer.inputs[0])) {
        graph.absorb(layer, layer.inputs[0]);
        return true;
    }
    if (!graph.can_bypass(layer)) return false;
    graph.bypass(layer);
    return true;
}

// A vector as long as an image has channels lines up with them by itself.
bool remove_broadcast_reshape(Rewriter& graph, EditableLayer& layer) {
    if (!is_tensor_op(layer)) return false;
    for (const int input : {0, 1}) {
        EditableLayer* reshape = graph.private_source(layer.inputs[input]);
        if (reshape == nullptr || reshape->type != "Reshape") continue;
        const Facts &vector = graph.facts(reshape->inputs[0]), &image = graph.facts(layer.inputs[1 - input]);
        if (vector.has_rank(1) && image.has_rank(3) && vector.channels == image.channels &&
            graph.facts(layer.inputs[input]).has_rank(3) && all_are(reshape->params, {0, 1}, 1)) {
            graph.bypass(*reshape);
            return true;
        }
    }
    return false;
}

}  // namespace dunnock::edit
