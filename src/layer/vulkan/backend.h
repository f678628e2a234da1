#pragma once

#include "dunnock/device.h"
#include "layer/gpu/device.h"

// The vulkan back end: a gpu::Device on Vulkan 1.1.
//
//   api, capabilities, logical_device   the loader, what a device offers, and its queue
//   memory                              buffers, cut from a few allocations
//   variant, pipelines, cache_file      which specialisation of which shader a launch needs, compiled once
//   timeline, recording, queue          a schedule as command buffers, and their submission
//   shaders/                            the GLSL prelude of layer/gpu/kernels, and the GEMM
namespace dunnock::vulkan {

// Both fail with the reason.
std::vector<DeviceInfo> list_devices();
// The process shares each device, until it is lost. With DUNNOCK_VULKAN_BASELINE=1 it is the least that Vulkan allows.
std::shared_ptr<gpu::Device> open_device(int index);

}  // namespace dunnock::vulkan
