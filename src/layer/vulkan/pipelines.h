#pragma once

#include <map>

#include "layer/vulkan/cache_file.h"
#include "layer/vulkan/logical_device.h"
#include "layer/vulkan/variant.h"

namespace dunnock::vulkan {

// A device's pipelines, which every Net shares. All have one layout: the arguments, then the storage buffers, and the
// number of the first group as a push constant.
class Pipelines {
public:
    explicit Pipelines(LogicalDevice& device);

    // One for each dispatch. Those not seen before are compiled, several at once.
    std::vector<VkPipeline> get(std::span<const Dispatch> dispatches);

    // The uniform block that holds the arguments, which is `block_words` long.
    void pack(const gpu::Arguments& arguments, std::uint32_t* block) const;

    const std::uint32_t storage_bindings;
    std::size_t block_words;
    Owned<VkDescriptorSetLayout> set_layout;
    Owned<VkPipelineLayout> layout;

private:
    Owned<VkPipeline> compile(const Variant& variant) const;
    void save();

    LogicalDevice& device_;
    std::vector<std::uint32_t> argument_words_;
    CacheFile file_;
    Owned<VkPipelineCache> cache_;
    std::size_t saved_bytes_ = 0;

    std::mutex mutex_;
    std::map<Variant, Owned<VkPipeline>> known_;
};

}  // namespace dunnock::vulkan
