#include "layer/shape/shape.h"

namespace dunnock {

DataType common_type(DataType a, DataType b) {
    require(a == b || (size_of(a) == 4 && size_of(b) == 4), "its inputs mix {} and {}", a, b);
    return b == DataType::int32 ? b : a;
}

void add_shape_layers(Registry& registry) {
    add_plumbing_layers(registry);
    add_reshape_layers(registry);
    add_reorder_layers(registry);
    add_join_layers(registry);
    add_box_layers(registry);
    add_padding_layer(registry);
}

}  // namespace dunnock
