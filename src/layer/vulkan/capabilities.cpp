#include "layer/vulkan/capabilities.h"

#include <algorithm>
#include <utility>

#include "layer/vulkan/spirv.h"

namespace dunnock::vulkan {
namespace {

constexpr const char* dots_extension = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";

VkPhysicalDeviceProperties properties_of(VkPhysicalDevice physical) {
    VkPhysicalDeviceProperties properties;
    vk().GetPhysicalDeviceProperties(physical, &properties);
    return properties;
}

// The optional features, for asking about them and for turning them on.
struct Features {
    Features(bool with_dots, bool with_matrices) {
        if (with_dots) add(dots);
#ifdef VK_KHR_cooperative_matrix
        if (with_matrices) add(half), add(storage), add(model), add(subgroups), add(matrices);
#else
        static_cast<void>(with_matrices);
#endif
    }
    Features(const Features&) = delete;

    template <typename Part>
    void add(Part& part) {
        part.pNext = std::exchange(all.pNext, &part);
    }

    VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceShaderIntegerDotProductFeatures dots{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, nullptr, VK_TRUE};
#ifdef VK_KHR_cooperative_matrix
    VkPhysicalDeviceShaderFloat16Int8Features half{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
                                                   nullptr, VK_TRUE};
    VkPhysicalDevice16BitStorageFeatures storage{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, nullptr,
                                                 VK_TRUE};
    VkPhysicalDeviceVulkanMemoryModelFeatures model{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
                                                    nullptr, VK_TRUE, VK_TRUE};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, nullptr, VK_TRUE, VK_TRUE};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, nullptr, VK_TRUE};
#endif
};

// The largest shape that divides every tile, on a device that has the extension.
MatrixShape find_matrix_shape([[maybe_unused]] const Capabilities& device) {
    MatrixShape best;
#ifdef VK_KHR_cooperative_matrix
    if (find_shader("gemm_matrices").empty() || device.properties.apiVersion < VK_API_VERSION_1_3 ||
        device.properties.limits.maxComputeSharedMemorySize < 32 << 10)
        return best;
    Features has(false, true);
    vk().GetPhysicalDeviceFeatures2(device.physical, &has.all);
    if (!has.half.shaderFloat16 || !has.storage.storageBuffer16BitAccess || !has.model.vulkanMemoryModel ||
        !has.model.vulkanMemoryModelDeviceScope || !has.matrices.cooperativeMatrix)
        return best;

    const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        vk().GetInstanceProcAddr(vk().instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    const VkCooperativeMatrixPropertiesKHR blank{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    for (const auto& offer : enumerate(blank, list, device.physical)) {
        const MatrixShape shape{static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                static_cast<int>(offer.KSize)};
        const auto fits = [](int extent) { return extent == 8 || extent == 16; };
        if (offer.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && offer.BType == offer.AType &&
            offer.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && offer.ResultType == offer.CType &&
            offer.scope == VK_SCOPE_SUBGROUP_KHR && fits(shape.rows) && fits(shape.columns) && fits(shape.depth) &&
            shape.rows * shape.columns * shape.depth > best.rows * best.columns * best.depth)
            best = shape;
    }
#endif
    return best;
}

// Vulkan itself does not say how large a GPU is, but two vendors' extensions do. Gives 0 for any other.
int count_units(VkPhysicalDevice physical, std::string_view extension) {
    const auto ask = [&](auto part) {
        VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &part};
        vk().GetPhysicalDeviceProperties2(physical, &all);
        return part;
    };
    if (extension == VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME) {
        return static_cast<int>(ask(VkPhysicalDeviceShaderSMBuiltinsPropertiesNV{
                                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV})
                                    .shaderSMCount);
    }
    if (extension != VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME) return 0;
    return static_cast<int>(
        ask(VkPhysicalDeviceShaderCoreProperties2AMD{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD})
            .activeComputeUnitCount);
}

// A family without graphics lets the screen go on drawing.
void choose_queue_family(Capabilities& device) {
    const auto families =
        enumerate(VkQueueFamilyProperties{}, vk().GetPhysicalDeviceQueueFamilyProperties, device.physical);
    for (const VkQueueFlags seen : {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, VK_QUEUE_COMPUTE_BIT | 0}) {
        for (std::uint32_t i = 0; i < families.size(); ++i) {
            if ((families[i].queueFlags & seen) != VK_QUEUE_COMPUTE_BIT) continue;
            device.queue_family = i, device.timestamp_bits = families[i].timestampValidBits;
            return;
        }
    }
    fail("{} cannot run compute shaders", device.properties.deviceName);
}

}  // namespace

// Groups, shared memory, push constants and alignments stay within the least limits on every device.
Capabilities::Capabilities(VkPhysicalDevice physical, bool baseline) : physical(physical), baseline(baseline) {
    VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties sizes{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
                                                 &subgroups};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes};
    vk().GetPhysicalDeviceProperties2(physical, &all);
    vk().GetPhysicalDeviceMemoryProperties(physical, &memory);
    properties = all.properties;
    largest_allocation = sizes.maxMemoryAllocationSize;
    subgroup_size = static_cast<int>(subgroups.subgroupSize);
    discrete = baseline || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    choose_queue_family(*this);

    if (baseline) {
        properties.limits.maxPerStageDescriptorStorageBuffers = 4;
        properties.limits.maxStorageBufferRange = 1 << 27;
        properties.limits.maxComputeWorkGroupCount[0] = 65535;
        properties.limits.maxMemoryAllocationCount = 4096;
        largest_allocation = 1 << 30;
        return;
    }
    for (const VkExtensionProperties& extension :
         enumerate(VkExtensionProperties{}, vk().EnumerateDeviceExtensionProperties, physical, nullptr)) {
        if (std::string_view(extension.extensionName) == matrix_extension) matrix = find_matrix_shape(*this);
        if (const int count = count_units(physical, extension.extensionName); count > 0) units = count;
        if (std::string_view(extension.extensionName) != dots_extension) continue;
        Features has(true, false);
        vk().GetPhysicalDeviceFeatures2(physical, &has.all);
        integer_dots = has.dots.shaderIntegerDotProduct != VK_FALSE;
    }
}

// What is not known is a mid-range card's figure, or a phone's.
gpu::Traits Capabilities::traits() const {
    gpu::Traits traits;
    const bool software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    traits.units = units > 0 ? units : software ? 2 : discrete ? 48 : 8;
    traits.cache_bytes = matrix.rows != 0 ? 32 : discrete ? 16 : 8;
    traits.tiles = {{64, 64, 4}, {32, 32, 4}, {128, 32, 4}};
    // 64 sums for each thread would not leave a phone's GPU enough registers.
    if (discrete || matrix.rows != 0) traits.tiles.push_back({128, 64, 4});
    if (software && !discrete) traits.tiles = {{128, 64, 4}, {64, 128, 4}, {256, 32, 4}};
    traits.is_card = discrete;
    traits.float16 = true;  // storage needs no feature
    traits.half_macs = matrix.rows != 0 ? 256 : traits.float_macs;
    traits.int8_macs = integer_dots ? 256 : traits.float_macs;
    if (!binds_every_slot()) traits.most_splits = 1;
    return traits;
}

std::vector<VkPhysicalDevice> physical_devices() {
    auto devices = enumerate(VkPhysicalDevice{}, vk().EnumeratePhysicalDevices, vk().instance);
    std::erase_if(devices,
                  [](VkPhysicalDevice device) { return properties_of(device).apiVersion < VK_API_VERSION_1_1; });
    const auto rank = [](VkPhysicalDevice device) {
        const VkPhysicalDeviceType type = properties_of(device).deviceType;
        return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0 : type != VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
    };
    std::stable_sort(devices.begin(), devices.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
    return devices;
}

VkDevice create_device(const Capabilities& capabilities) {
    Features features(capabilities.integer_dots, capabilities.matrix.rows != 0);
    std::vector<const char*> extensions;
    if (capabilities.integer_dots) extensions.push_back(dots_extension);
    if (capabilities.matrix.rows != 0) extensions.push_back(matrix_extension);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = capabilities.queue_family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features.all,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
    VkDevice device = VK_NULL_HANDLE;
    check(vk().CreateDevice(capabilities.physical, &info, nullptr, &device), "open the device");
    return device;
}

}  // namespace dunnock::vulkan
