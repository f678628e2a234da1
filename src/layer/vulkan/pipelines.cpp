#include "layer/vulkan/pipelines.h"

#include <bit>
#include <future>

#include "layer/vulkan/spirv.h"

namespace dunnock::vulkan {
namespace {

constexpr int most_compiling_threads = 8;
constexpr std::size_t argument_count = sizeof(gpu::Arguments) / sizeof(std::uint32_t);

// The usual kernels have a form for float32 alone, which gives the driver much less to read.
Spirv code_for(const Variant& variant) {
    const Constants& constants = variant.constants;
    const int types =
        constants.input_format | constants.result_format | constants.operand_format | constants.product_type;
    const bool only_floats = (types & ~gpu::wide) == gpu::type_float32 && constants.quantizes == VK_FALSE;
    const Spirv plain = only_floats ? find_shader(format("{}_float32", variant.shader)) : Spirv();
    return plain.empty() ? find_shader(variant.shader) : plain;
}

}  // namespace

Pipelines::Pipelines(LogicalDevice& device)
    : storage_bindings(std::min<std::uint32_t>(
          device.capabilities.properties.limits.maxPerStageDescriptorStorageBuffers, gpu::slot_count)),
      device_(device),
      argument_words_(uniform_layout(find_shader("copy"))),
      file_(CacheFile::default_folder(), device.capabilities.properties) {
    require(argument_words_.size() == argument_count, "the shaders take {} arguments instead of {}",
            argument_words_.size(), argument_count);
    block_words = round_up<std::size_t>(argument_words_.back() + 1, gpu::region_alignment / sizeof(std::uint32_t));

    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (std::uint32_t i = 0; i <= storage_bindings; ++i) {
        bindings.push_back({i, i == 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                            VK_SHADER_STAGE_COMPUTE_BIT});
    }
    set_layout = device.create(vk().CreateDescriptorSetLayout, vk().DestroyDescriptorSetLayout,
                               {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                .bindingCount = storage_bindings + 1,
                                .pBindings = bindings.data()},
                               "make a descriptor set layout");
    const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int)};
    layout = device.create(vk().CreatePipelineLayout, vk().DestroyPipelineLayout,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                            .setLayoutCount = 1,
                            .pSetLayouts = set_layout.get(),
                            .pushConstantRangeCount = 1,
                            .pPushConstantRanges = &first_group},
                           "make a pipeline layout");
    const std::string saved = file_.read();
    saved_bytes_ = saved.size();
    cache_ = device.create(vk().CreatePipelineCache, vk().DestroyPipelineCache,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                            .initialDataSize = saved.size(),
                            .pInitialData = saved.empty() ? nullptr : saved.data()},
                           "make a pipeline cache");
}

void Pipelines::pack(const gpu::Arguments& arguments, std::uint32_t* block) const {
    const auto words = std::bit_cast<std::array<std::uint32_t, argument_count>>(arguments);
    for (std::size_t i = 0; i < words.size(); ++i) block[argument_words_[i]] = words[i];
}

Owned<VkPipeline> Pipelines::compile(const Variant& variant) const {
    const std::string action = format("compile the {} shader", variant.shader);
    const std::vector<std::uint32_t> code = with_bindings(code_for(variant), variant.bindings);
    const auto module = device_.create(vk().CreateShaderModule, vk().DestroyShaderModule,
                                       {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = code.size() * sizeof(std::uint32_t),
                                        .pCode = code.data()},
                                       action.c_str());
    std::array<VkSpecializationMapEntry, sizeof(Constants) / 4> entries{};
    for (std::uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, 4 * id, 4};
    const VkSpecializationInfo constants{entries.size(), entries.data(), sizeof(Constants), &variant.constants};
    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = *module,
                                               .pName = "main",
                                               .pSpecializationInfo = &constants},
                                     .layout = *layout};
    // This also fixes their size at the one that the device reports.
    if (variant.constants.subgroup_size != 0)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    VkPipeline pipeline = VK_NULL_HANDLE;
    device_.check(vk().CreateComputePipelines(device_.handle, *cache_, 1, &info, nullptr, &pipeline), action.c_str());
    return device_.own(pipeline, vk().DestroyPipeline);
}

std::vector<VkPipeline> Pipelines::get(std::span<const Dispatch> dispatches) {
    const std::lock_guard lock(mutex_);
    for (const Dispatch& dispatch : dispatches) known_[dispatch.variant];
    std::vector<decltype(known_)::value_type*> missing;
    for (auto& entry : known_) {
        if (!entry.second) missing.push_back(&entry);
    }

    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < missing.size(); i = next++) missing[i]->second = compile(missing[i]->first);
    };
    try {
        std::vector<std::future<void>> helpers;
        for (int i = 1; i < std::min({get_cpu_count(), most_compiling_threads, static_cast<int>(missing.size())}); ++i)
            helpers.push_back(std::async(std::launch::async, work));
        work();
        for (std::future<void>& helper : helpers) helper.get();
    } catch (...) {
        std::erase_if(known_, [](const auto& entry) { return !entry.second; });
        throw;
    }
    if (!missing.empty()) save();

    std::vector<VkPipeline> pipelines;
    for (const Dispatch& dispatch : dispatches) pipelines.push_back(*known_[dispatch.variant]);
    return pipelines;
}

// At once, since the device is never closed and an app on a phone is seldom told that it will end.
void Pipelines::save() {
    std::size_t bytes = 0;
    if (vk().GetPipelineCacheData(device_.handle, *cache_, &bytes, nullptr) != VK_SUCCESS || bytes == saved_bytes_)
        return;
    std::string data(bytes, '\0');
    if (vk().GetPipelineCacheData(device_.handle, *cache_, &bytes, data.data()) != VK_SUCCESS) return;
    data.resize(saved_bytes_ = bytes);
    file_.write(data);
}

}  // namespace dunnock::vulkan
