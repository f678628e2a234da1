#pragma once

#include "dunnock/device.h"
#include "layer/gpu/device.h"

namespace dunnock::cuda {

// Both fail with the reason.
std::vector<DeviceInfo> list_devices();
std::shared_ptr<gpu::Device> open_device(int index);

}  // namespace dunnock::cuda
