#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "layer/vulkan/capabilities.h"

namespace dunnock::vulkan {

// A Vulkan object. It keeps its device alive, so objects may go in any order.
template <typename Handle>
using Owned = std::shared_ptr<const Handle>;

// A VkDevice and its one queue, for any number of threads.
class LogicalDevice : public std::enable_shared_from_this<LogicalDevice> {
public:
    explicit LogicalDevice(const Capabilities& capabilities);
    LogicalDevice(const LogicalDevice&) = delete;
    LogicalDevice& operator=(const LogicalDevice&) = delete;
    ~LogicalDevice();

    // As vulkan::check, but remembers that the device was lost.
    void check(VkResult result, const char* action);
    bool lost() const { return lost_; }

    template <typename Handle, typename Destroy>
    Owned<Handle> own(Handle object, Destroy destroy) {
        return {new Handle(object), [device = shared_from_this(), destroy](const Handle* held) {
                    if (!driver_is_gone()) destroy(device->handle, *held, nullptr);
                    delete held;
                }};
    }

    template <typename Info, typename Handle, typename Destroy>
    Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                         Destroy destroy, const std::type_identity_t<Info>& info, const char* action) {
        Handle object = VK_NULL_HANDLE;
        check(make(handle, &info, nullptr, &object), action);
        return own(object, destroy);
    }

    void submit(std::span<const VkCommandBuffer> commands, VkFence fence);
    // For clearing up after a failure.
    void wait_idle() noexcept;

    const Capabilities capabilities;
    VkDevice handle;

private:
    std::atomic<bool> lost_ = false;
    std::mutex queue_mutex_;
    VkQueue queue_ = VK_NULL_HANDLE;
};

// Command buffers that are made, and freed or used again, together.
class CommandPool {
public:
    explicit CommandPool(LogicalDevice& device);

    VkCommandBuffer begin(VkCommandBufferUsageFlags usage);
    // Whatever follows, on the device or the host, waits for these commands and sees what they wrote.
    void end(VkCommandBuffer commands);
    void reset();

private:
    LogicalDevice& device_;
    Owned<VkCommandPool> pool_;
    std::vector<VkCommandBuffer> buffers_;
    std::size_t used_ = 0;
};

}  // namespace dunnock::vulkan
