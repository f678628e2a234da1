#include "runtime/devices.h"

#include "layer/cpu/backend.h"
#include "layer/gpu/device.h"
#ifdef DUNNOCK_CUDA
#include "layer/cuda/backend.h"
#endif
#ifdef DUNNOCK_VULKAN
#include "layer/vulkan/backend.h"
#endif

namespace dunnock {
namespace {

// A GPU back end's two entry points. Both fail with the reason.
struct Driver {
    std::vector<DeviceInfo> (*list)();
    std::shared_ptr<gpu::Device> (*open)(int index);
};

Driver driver_of(Backend backend) {
#ifdef DUNNOCK_CUDA
    if (backend == Backend::cuda) return {cuda::list_devices, cuda::open_device};
#endif
#ifdef DUNNOCK_VULKAN
    if (backend == Backend::vulkan) return {vulkan::list_devices, vulkan::open_device};
#endif
    fail("this build has no {} back end; use cpu or reference", name_of(backend));
}

// The first real GPU that starts.
DeviceChoice best_device_choice() {
    for (const Backend backend : {Backend::cuda, Backend::vulkan}) {
        for (int index = 0; const DeviceInfo& device : list_devices(backend)) {
            try {
                if (!device.software && driver_of(backend).open(index)) return {backend, index};
            } catch (const Error&) {  // too old, or taken by another process
            }
            ++index;
        }
    }
    return {Backend::cpu, 0};
}

}  // namespace

std::vector<DeviceInfo> list_devices(Backend backend) try {
    return driver_of(backend == Backend::automatic ? best_backend() : backend).list();
} catch (...) {
    return {};
}

Backend best_backend() {
    Option option;
    option.backend = Backend::automatic;
    return device_choice_of(option).first;
}

DeviceChoice device_choice_of(const Option& option) {
    if (option.backend == Backend::automatic) {
        static const DeviceChoice best = best_device_choice();
        return {best.first, best.first == Backend::cpu || option.device_index == 0 ? best.second : option.device_index};
    }
    if (option.backend == Backend::cpu && option.use_vulkan_compute) return {Backend::vulkan, option.device_index};
    const bool gpu = option.backend == Backend::cuda || option.backend == Backend::vulkan;
    return {option.backend, gpu ? option.device_index : 0};
}

std::string to_text(const DeviceChoice& choice) {
    const auto [backend, index] = choice;
    if (backend != Backend::cuda && backend != Backend::vulkan) return format("the {} back end", name_of(backend));
    return format("{} device {}", name_of(backend), index);
}

std::unique_ptr<graph::Backend> create_backend(const DeviceChoice& choice) {
    const auto [backend, index] = choice;
    if (backend == Backend::cpu) return cpu::create_backend();
    const Driver driver = driver_of(backend);
    const std::size_t count = driver.list().size();
    require(count > 0, "there is no {} device here", name_of(backend));
    require(index >= 0 && static_cast<std::size_t>(index) < count, "device_index is {}, but the {} devices are 0 to {}",
            index, name_of(backend), count - 1);
    return gpu::create_backend(driver.open(index));
}

}  // namespace dunnock
