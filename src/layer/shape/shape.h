#pragma once

#include "layer/indexing.h"
#include "layer/registry.h"

namespace dunnock {

void add_plumbing_layers(Registry& registry);
void add_reshape_layers(Registry& registry);
void add_reorder_layers(Registry& registry);
void add_join_layers(Registry& registry);
void add_box_layers(Registry& registry);
void add_padding_layer(Registry& registry);

// A layer that only moves elements, and so takes any type.
template <typename Base>
class Mover : public Base {
    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }
};

// The type of a result made from elements of both. Integer constants are typed float32, so int32 wins over that.
DataType common_type(DataType a, DataType b);

}  // namespace dunnock
