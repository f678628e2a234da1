#include "layer/vulkan/backend.h"

#include <cstdlib>

#include "layer/vulkan/queue.h"

namespace dunnock::vulkan {
namespace {

class Device final : public gpu::Device {
public:
    explicit Device(const Capabilities& capabilities) : resources_(std::make_shared<Resources>(capabilities)) {}

    bool lost() const { return resources_->device->lost(); }

    const gpu::Traits& traits() const override { return resources_->traits; }
    std::shared_ptr<gpu::Buffer> allocate(std::size_t bytes, gpu::Memory memory) override {
        return resources_->allocator.allocate(bytes, memory);
    }
    std::shared_ptr<const gpu::Buffer> borrow(void* handle, std::size_t bytes) override {
        return resources_->allocator.borrow(handle, bytes);
    }
    std::unique_ptr<gpu::Queue> create_queue() override { return vulkan::create_queue(resources_); }

private:
    std::shared_ptr<Resources> resources_;
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
    std::vector<DeviceInfo> devices;
    for (VkPhysicalDevice physical : physical_devices()) {
        VkPhysicalDeviceProperties properties;
        VkPhysicalDeviceMemoryProperties memory;
        vk().GetPhysicalDeviceProperties(physical, &properties);
        vk().GetPhysicalDeviceMemoryProperties(physical, &memory);
        DeviceInfo device{properties.deviceName, 0, properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
        for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
            if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
                device.memory_bytes = std::max<std::size_t>(device.memory_bytes, heap.size);
        }
        devices.push_back(std::move(device));
    }
    return devices;
}

std::shared_ptr<gpu::Device> open_device(int index) {
    const char* setting = std::getenv("DUNNOCK_VULKAN_BASELINE");
    const bool baseline = setting != nullptr && std::string_view(setting) == "1";
    VkPhysicalDevice physical = physical_devices().at(index);

    // Never destroyed, so that nothing depends on the order in which a process ends.
    static auto& opened = *new std::map<std::pair<VkPhysicalDevice, bool>, std::shared_ptr<Device>>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Device>& device = opened[{physical, baseline}];
    if (!device || device->lost()) device = std::make_shared<Device>(Capabilities(physical, baseline));
    return device;
}

}  // namespace dunnock::vulkan
