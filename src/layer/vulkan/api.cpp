#include "layer/vulkan/api.h"

#ifndef _WIN32
#include <dlfcn.h>
#include <pthread.h>
#endif

#include <atomic>
#include <cstdlib>

#include "core/error.h"
#include "windows/system.h"

namespace dunnock::vulkan {
namespace {

#if defined(_WIN32)
constexpr const char* loader_name = "vulkan-1.dll";
#elif defined(__APPLE__)
constexpr const char* loader_name = "libvulkan.1.dylib";
#elif defined(__ANDROID__)
constexpr const char* loader_name = "libvulkan.so";
#else
constexpr const char* loader_name = "libvulkan.so.1";
#endif

std::atomic<bool> gone = false;

void abandon_driver() { gone = true; }

template <typename Function>
void load(const Api& api, Function& function, const char* name) {
    function = reinterpret_cast<Function>(api.GetInstanceProcAddr(api.instance, name));
    require(function != nullptr, "the vulkan back end needs Vulkan 1.1, but {} has no {}", loader_name, name);
}

void* find_in_loader(const char* name) {
#ifdef _WIN32
    void* loader = windows::load_library(loader_name);
    require(loader != nullptr, "the vulkan back end needs Vulkan's loader, {}, which comes with a driver", loader_name);
    return windows::find_function(loader, name);
#else
    void* loader = dlopen(loader_name, RTLD_NOW | RTLD_LOCAL);
    if (loader == nullptr) fail("the vulkan back end needs Vulkan's loader: {}", dlerror());
    return dlsym(loader, name);
#endif
}

Api start() {
    Api api;
    api.GetInstanceProcAddr = reinterpret_cast<PFN_vkGetInstanceProcAddr>(find_in_loader("vkGetInstanceProcAddr"));
    require(api.GetInstanceProcAddr != nullptr, "{} is not Vulkan's loader", loader_name);

    PFN_vkCreateInstance create_instance = nullptr;
    load(api, create_instance, "vkCreateInstance");
    // The highest version that is used, where a device has it.
    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "dunnock", .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    const VkResult result = create_instance(&info, nullptr, &api.instance);
    require(result != VK_ERROR_INCOMPATIBLE_DRIVER, "there is no vulkan device here: no driver has Vulkan 1.1");
    check(result, "start");
#define DUNNOCK_FUNCTION(name) load(api, api.name, "vk" #name);
#include "layer/vulkan/functions.def"
#undef DUNNOCK_FUNCTION

    // Handlers run in reverse, so this precedes the driver's own, and the destructor of any older static Net.
    std::atexit(abandon_driver);
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, abandon_driver);
#endif
    return api;
}

}  // namespace

Api& vk() {
    require(!gone, "Vulkan cannot be used while the process exits, or in a child forked after its first use");
    static Api api = start();
    return api;
}

bool driver_is_gone() { return gone; }

void check(VkResult result, const char* action) {
    if (result >= VK_SUCCESS) return;
    const auto stop = [&](const std::string& why, int code) {
        throw Error(format("Vulkan could not {}: {}", action, why), code);
    };
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY) stop("out of memory", Status::out_of_memory);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_TOO_MANY_OBJECTS)
        stop("out of device memory; a smaller input or the cpu back end may work", Status::out_of_device_memory);
    if (result == VK_ERROR_DEVICE_LOST)
        stop("the device was lost; load the model again, or use the cpu back end", Status::device_lost);
    stop(format("VkResult {}", static_cast<int>(result)), Status::failed);
}

}  // namespace dunnock::vulkan
