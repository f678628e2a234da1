#include "layer/registry.h"

namespace dunnock {

void add_pointwise_layers(Registry& /*registry*/) {}

}  // namespace dunnock
