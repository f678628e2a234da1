#include "layer/vulkan/logical_device.h"

namespace dunnock::vulkan {

LogicalDevice::LogicalDevice(const Capabilities& capabilities)
    : capabilities(capabilities), handle(create_device(capabilities)) {
    vk().GetDeviceQueue(handle, capabilities.queue_family, 0, &queue_);
}

LogicalDevice::~LogicalDevice() {
    if (!driver_is_gone()) vk().DestroyDevice(handle, nullptr);
}

void LogicalDevice::check(VkResult result, const char* action) {
    if (result == VK_ERROR_DEVICE_LOST) lost_ = true;
    vulkan::check(result, action);
}

void LogicalDevice::submit(std::span<const VkCommandBuffer> commands, VkFence fence) {
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = static_cast<std::uint32_t>(commands.size()),
                            .pCommandBuffers = commands.data()};
    const Api& api = vk();
    const std::lock_guard lock(queue_mutex_);
    // A lost device may go on accepting work, and give results that are not to be trusted.
    check(lost_ ? VK_ERROR_DEVICE_LOST : api.QueueSubmit(queue_, 1, &info, fence), "submit work");
}

void LogicalDevice::wait_idle() noexcept {
    if (driver_is_gone()) return;
    const std::lock_guard lock(queue_mutex_);
    vk().QueueWaitIdle(queue_);
}

CommandPool::CommandPool(LogicalDevice& device)
    : device_(device),
      pool_(device.create(
          vk().CreateCommandPool, vk().DestroyCommandPool,
          {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = device.capabilities.queue_family},
          "make a command pool")) {}

VkCommandBuffer CommandPool::begin(VkCommandBufferUsageFlags usage) {
    if (used_ == buffers_.size()) {
        const VkCommandBufferAllocateInfo info{
            .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *pool_, .commandBufferCount = 1};
        VkCommandBuffer buffer = VK_NULL_HANDLE;
        device_.check(vk().AllocateCommandBuffers(device_.handle, &info, &buffer), "make a command buffer");
        buffers_.push_back(buffer);
    }
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    device_.check(vk().BeginCommandBuffer(buffers_[used_], &info), "record commands");
    return buffers_[used_++];
}

void CommandPool::end(VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT |
                                      VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT |
                                      VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    vk().CmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                            nullptr);
    device_.check(vk().EndCommandBuffer(commands), "record commands");
}

void CommandPool::reset() {
    if (used_ > 0) device_.check(vk().ResetCommandPool(device_.handle, *pool_, 0), "reset a command pool");
    used_ = 0;
}

}  // namespace dunnock::vulkan
