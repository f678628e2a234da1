#include "optimize/optimize.h"

#include "optimize/rules.h"

namespace dunnock::edit {

std::vector<Note> simplify(EditableModel& model, const std::vector<std::string>& keep) {
    struct Rule {
        const char* what;
        bool (*apply)(Rewriter& graph, EditableLayer& layer);
    };
    static constexpr Rule rules[] = {
        {"removed a layer that changes nothing", remove_identity},
        {"removed a Reshape before a BinaryOp", remove_broadcast_reshape},
        {"folded a scale or shift into weights", fold_affine},
        {"fused an activation", fuse_activation},
        {"moved a scalar into a BinaryOp", inline_scalar},
        {"made an Eltwise of a weighted sum", fuse_weighted_sum},
        {"made a global Pooling of a mean", replace_spatial_mean},
        {"made a ReLU of a PReLU", replace_shared_slope},
        {"made an InnerProduct of a Convolution", replace_vector_convolution},
    };
    Rewriter graph(model, keep);
    std::vector<Note> notes;
    for (std::size_t before = SIZE_MAX; before != notes.size();) {
        before = notes.size();
        for (EditableLayer& layer : model.layers) {
            for (const Rule& rule : rules) {
                if (graph.may_change(layer) && rule.apply(graph, layer)) notes.push_back({rule.what, layer.name});
            }
        }
    }
    graph.finish();
    return notes;
}

}  // namespace dunnock::edit
