#pragma once

#include "layer/vulkan/queue.h"

namespace dunnock::vulkan {

// A schedule on one set of buffers, as command buffers that can be submitted any number of times.
class Recording final : public gpu::Recording {
public:
    // With `timestamps` the launches run one by one, and it gets the time before the first and after each.
    Recording(Resources& resources, const gpu::Schedule& schedule, std::span<const gpu::Buffer* const> buffers,
              VkQueryPool timestamps = VK_NULL_HANDLE);

    // Must be submitted once, before the rest: it writes the launches' arguments.
    VkCommandBuffer setup = VK_NULL_HANDLE;
    // Each is submitted by itself, and is short enough for the system's watchdog.
    std::vector<VkCommandBuffer> submissions;

private:
    void write_arguments(Resources& resources, std::span<const Dispatch> dispatches);
    std::vector<VkDescriptorSet> bind(Resources& resources, std::span<const Dispatch> dispatches,
                                      std::span<const gpu::Buffer* const> buffers);

    std::shared_ptr<gpu::Buffer> arguments_;
    Owned<VkDescriptorPool> descriptors_;
    CommandPool commands_;
};

}  // namespace dunnock::vulkan
