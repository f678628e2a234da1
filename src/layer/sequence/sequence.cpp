#include "layer/registry.h"

namespace dunnock {

void add_sequence_layers(Registry& /*registry*/) {}

}  // namespace dunnock
