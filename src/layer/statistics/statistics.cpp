#include "layer/registry.h"

namespace dunnock {

void add_statistics_layers(Registry& /*registry*/) {}

}  // namespace dunnock
