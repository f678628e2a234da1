#pragma once

#include "dunnock/device.h"
#include "platform.h"

// What an app needs to choose a GPU. The engine manages the device's memory and pipelines itself, so the classes for
// those are tokens that an Option accepts.
namespace ncnn {

using dunnock::destroy_gpu_instance;
using dunnock::get_default_gpu_index;
using dunnock::get_gpu_count;

// The path of a driver is not used.
inline int create_gpu_instance(const char* /*driver_path*/ = nullptr) { return dunnock::create_gpu_instance(); }

class GpuInfo {
public:
    GpuInfo(int index, dunnock::DeviceInfo info) : index_(index), info_(std::move(info)) {}

    int device_index() const { return index_; }
    const char* device_name() const { return info_.name.c_str(); }

private:
    int index_;
    dunnock::DeviceInfo info_;
};

class VulkanDevice;

class VkAllocator {
public:
    explicit VkAllocator(const VulkanDevice* device) : vkdev(device) {}
    virtual ~VkAllocator() = default;

    virtual void clear() {}

    const VulkanDevice* vkdev;
};

class VkBlobAllocator : public VkAllocator {
public:
    explicit VkBlobAllocator(const VulkanDevice* device, size_t /*block_size*/ = 0) : VkAllocator(device) {}
};

class VkStagingAllocator : public VkAllocator {
public:
    using VkAllocator::VkAllocator;
};

class PipelineCache {
public:
    explicit PipelineCache(const VulkanDevice* /*device*/) {}

    void clear() {}
};

class VulkanDevice {
public:
    explicit VulkanDevice(GpuInfo about) : info(std::move(about)) {}
    VulkanDevice(const VulkanDevice&) = delete;
    VulkanDevice& operator=(const VulkanDevice&) = delete;

    VkAllocator* acquire_blob_allocator() const { return &allocator_; }
    VkAllocator* acquire_staging_allocator() const { return &allocator_; }
    void reclaim_blob_allocator(VkAllocator* /*allocator*/) const {}
    void reclaim_staging_allocator(VkAllocator* /*allocator*/) const {}

    const GpuInfo info;

private:
    mutable VkAllocator allocator_{this};
};

// Null when there is no such device.
inline VulkanDevice* get_gpu_device(int index = get_default_gpu_index()) {
    static std::list<VulkanDevice> devices = [] {
        std::list<VulkanDevice> found;
        for (dunnock::DeviceInfo& device : dunnock::list_devices(dunnock::Backend::vulkan)) {
            found.emplace_back(GpuInfo(static_cast<int>(found.size()), std::move(device)));
        }
        return found;
    }();
    const bool known = index >= 0 && static_cast<size_t>(index) < devices.size();
    return known ? &*std::next(devices.begin(), index) : nullptr;
}

// Its name is empty when there is no such device.
inline const GpuInfo& get_gpu_info(int index = get_default_gpu_index()) {
    static const GpuInfo none(-1, {});
    const VulkanDevice* device = get_gpu_device(index);
    return device != nullptr ? device->info : none;
}

}  // namespace ncnn
