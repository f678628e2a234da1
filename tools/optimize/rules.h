#pragma once

#include "optimize/rewriter.h"

// Each rule looks for its pattern ending at `layer`, and returns whether it rewrote it.
namespace dunnock::edit {

// fold.cpp
bool fold_affine(Rewriter& graph, EditableLayer& layer);
bool fuse_activation(Rewriter& graph, EditableLayer& layer);

// replace.cpp
bool inline_scalar(Rewriter& graph, EditableLayer& layer);
bool fuse_weighted_sum(Rewriter& graph, EditableLayer& layer);
bool replace_spatial_mean(Rewriter& graph, EditableLayer& layer);
bool replace_shared_slope(Rewriter& graph, EditableLayer& layer);
bool replace_vector_convolution(Rewriter& graph, EditableLayer& layer);

// remove.cpp
bool remove_identity(Rewriter& graph, EditableLayer& layer);
bool remove_broadcast_reshape(Rewriter& graph, EditableLayer& layer);

}  // namespace dunnock::edit
