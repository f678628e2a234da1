#include "layer/registry.h"

namespace dunnock {

void add_vision_layers(Registry& /*registry*/) {}

}  // namespace dunnock
