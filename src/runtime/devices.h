#pragma once

#include <memory>
#include <utility>

#include "dunnock/device.h"
#include "graph/backend.h"

namespace dunnock {

// A back end other than `automatic`, and its device.
using Placement = std::pair<Backend, int>;

Placement placement_of(const Option& option);
std::string to_text(const Placement& placement);

// Fails with the reason if it cannot start.
std::unique_ptr<graph::Backend> create_backend(const Placement& placement);

}  // namespace dunnock
