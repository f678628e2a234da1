#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "dunnock/mat.h"
#include "dunnock/option.h"

namespace dunnock {

struct DeviceInfo {
    std::string name;
    std::size_t memory_bytes = 0;
    bool software = false;  // a rasteriser that runs on the CPU
};

// The GPUs of a back end, by Option::device_index. Empty when it has none here; asking for it then says why.
DUNNOCK_API std::vector<DeviceInfo> list_devices(Backend backend);

// What Backend::automatic stands for here: cuda if it starts, or else vulkan on a real GPU, or else cpu.
DUNNOCK_API Backend best_backend();

// ncnn's calls for Vulkan. The best device comes first, and Vulkan starts when it is needed and is never stopped.
inline int get_gpu_count() { return static_cast<int>(list_devices(Backend::vulkan).size()); }
inline int get_default_gpu_index() { return 0; }
inline int create_gpu_instance() { return get_gpu_count() > 0 ? 0 : -1; }
inline void destroy_gpu_instance() {}

// A planar, dense tensor in a GPU's memory. Copies share the data, which may outlive the Net that made it.
struct DeviceMat {
    DeviceMat() = default;
    // Wraps a CUDA device pointer that the caller owns and keeps alive.
    DeviceMat(const Mat& like, void* pointer, int device = 0)
        : shape(like.shape()), data(std::shared_ptr<void>(), pointer), device_index(device) {}

    bool empty() const { return data.get() == nullptr; }

    Mat shape;                   // extents, batch and type, without data
    std::shared_ptr<void> data;  // for cuda, get() is the device pointer
    Backend backend = Backend::cuda;
    int device_index = 0;
};

}  // namespace dunnock
