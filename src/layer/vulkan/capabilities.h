#pragma once

#include "layer/gpu/schedule.h"
#include "layer/vulkan/api.h"

namespace dunnock::vulkan {

// Of a float16 product with float32 sums. All zero where there is none.
struct MatrixShape {
    int rows = 0, columns = 0, depth = 0;
};

// What a physical device offers of the things that the back end uses.
struct Capabilities {
    // A `baseline` device is a discrete one with the least limits that Vulkan 1.1 allows, and nothing optional.
    Capabilities(VkPhysicalDevice physical, bool baseline);

    gpu::Traits traits() const;
    // Whether each slot of a launch can have a binding of its own.
    bool binds_every_slot() const { return properties.limits.maxPerStageDescriptorStorageBuffers >= gpu::slot_count; }

    VkPhysicalDevice physical;
    bool baseline;
    bool discrete = false;
    VkPhysicalDeviceProperties properties{};
    VkPhysicalDeviceMemoryProperties memory{};
    VkDeviceSize largest_allocation = 0;
    std::uint32_t queue_family = 0, timestamp_bits = 0;
    int units = 0;  // multiprocessors, where the driver tells
    int subgroup_size = 0;
    bool integer_dots = false;
    MatrixShape matrix;
};

// Those with Vulkan 1.1, discrete GPUs first and software last.
std::vector<VkPhysicalDevice> physical_devices();

// With the features that the capabilities name, and one queue.
VkDevice create_device(const Capabilities& capabilities);

}  // namespace dunnock::vulkan
