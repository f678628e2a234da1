#pragma once

#include <list>

#include "layer/gpu/device.h"
#include "layer/vulkan/logical_device.h"

namespace dunnock::vulkan {

// The part of a VkBuffer that one of Allocator's buffers is, from `offset` on.
VkDescriptorBufferInfo part_of(const gpu::Buffer& buffer, std::size_t offset, std::size_t bytes);

// Cuts buffers from a few large allocations, since a device may allow no more than 4,096. Each allocation is freed
// with the last of its buffers.
class Allocator {
public:
    explicit Allocator(LogicalDevice& device) : device_(device) {}

    std::shared_ptr<gpu::Buffer> allocate(std::size_t bytes, gpu::Memory memory);
    // `handle` is that of a buffer which the caller keeps alive.
    std::shared_ptr<const gpu::Buffer> borrow(void* handle, std::size_t bytes) const;

    struct Block;

private:
    std::shared_ptr<Block> add_block(std::size_t bytes, gpu::Memory memory);

    LogicalDevice& device_;
    std::mutex mutex_;
    std::list<std::weak_ptr<Block>> blocks_;
};

}  // namespace dunnock::vulkan
