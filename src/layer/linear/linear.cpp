#include "layer/registry.h"

namespace dunnock {

void add_linear_layers(Registry& /*registry*/) {}

}  // namespace dunnock
