#include "layer/registry.h"

namespace dunnock {

void add_shape_layers(Registry& /*registry*/) {}

}  // namespace dunnock
