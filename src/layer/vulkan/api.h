#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

namespace dunnock::vulkan {

// The loader, which is opened on first use, and the process's one instance. Neither is ever closed.
struct Api {
    VkInstance instance = VK_NULL_HANDLE;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
#define DUNNOCK_FUNCTION(name) PFN_vk##name name = nullptr;
#include "layer/vulkan/functions.def"
#undef DUNNOCK_FUNCTION
};

// Fails with the reason if there is no Vulkan here. Tests replace functions to make them fail.
Api& vk();

// True once the process is exiting, and in a forked child. The driver may be in any state then, so it is left alone.
bool driver_is_gone();

// `action` follows "Vulkan could not".
void check(VkResult result, const char* action);

// Makes both calls to a function that lists things.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> enumerate(const Item& blank, Function function, Arguments... arguments) {
    std::uint32_t count = 0;
    function(arguments..., &count, nullptr);
    std::vector<Item> items(count, blank);
    function(arguments..., &count, items.data());
    items.resize(count, blank);
    return items;
}

}  // namespace dunnock::vulkan
