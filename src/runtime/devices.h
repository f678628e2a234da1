#pragma once

#include <memory>
#include <utility>

#include "dunnock/device.h"
#include "graph/backend.h"

namespace dunnock {

// A back end other than `automatic`, and its device.
using DeviceChoice = std::pair<Backend, int>;

DeviceChoice device_choice_of(const Option& option);
std::string to_text(const DeviceChoice& choice);

// Fails with the reason if it cannot start.
std::unique_ptr<graph::Backend> create_backend(const DeviceChoice& choice);

}  // namespace dunnock
