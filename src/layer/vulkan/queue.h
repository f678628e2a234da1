#pragma once

#include "layer/vulkan/memory.h"
#include "layer/vulkan/pipelines.h"

namespace dunnock::vulkan {

// What the queues of one device share.
struct Resources {
    explicit Resources(const Capabilities& capabilities)
        : device(std::make_shared<LogicalDevice>(capabilities)), traits(capabilities.traits()) {}

    const std::shared_ptr<LogicalDevice> device;
    const gpu::Traits traits;
    Allocator allocator{*device};
    Pipelines pipelines{*device};
};

std::unique_ptr<gpu::Queue> create_queue(std::shared_ptr<Resources> resources);

}  // namespace dunnock::vulkan
