#include "layer/vulkan/recording.h"

#include "layer/vulkan/timeline.h"

namespace dunnock::vulkan {
namespace {

// About a tenth of a second on a slow phone, and a few milliseconds on a card. Watchdogs allow a second or two.
constexpr double submission_work_per_unit = 5e8;
constexpr std::size_t most_update_bytes = 65536;  // of vkCmdUpdateBuffer

void add_barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vk().CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
                            &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

Recording::Recording(Resources& resources, const gpu::Schedule& schedule, std::span<const gpu::Buffer* const> buffers,
                     VkQueryPool timestamps)
    : commands_(*resources.device) {
    const Capabilities& device = resources.device->capabilities;
    const std::vector<Dispatch> dispatches = make_dispatches(schedule, device, resources.traits);
    const std::vector<VkPipeline> pipelines = resources.pipelines.get(dispatches);
    write_arguments(resources, dispatches);
    const std::vector<VkDescriptorSet> sets = bind(resources, dispatches, buffers);

    const Api& api = vk();
    const bool timed = timestamps != VK_NULL_HANDLE;
    const auto stamp = [&](int query) {
        if (timed) api.CmdWriteTimestamp(submissions.back(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, query);
    };
    submissions.push_back(commands_.begin(0));
    if (timed) api.CmdResetQueryPool(submissions.back(), timestamps, 0, dispatches.size() + 1);
    stamp(0);

    // A binding that slots share spans more memory than the launches' dependencies know of.
    const bool serial = timed || !device.binds_every_slot();
    const auto most_groups = std::min<std::uint32_t>(device.properties.limits.maxComputeWorkGroupCount[0], INT32_MAX);
    VkPipelineLayout layout = *resources.pipelines.layout;
    VkPipeline bound = VK_NULL_HANDLE;
    for (const Slice& slice :
         make_timeline(schedule.launches, serial, submission_work_per_unit * resources.traits.units,
                       static_cast<int>(most_groups))) {
        if (slice.after == Slice::After::submission) {
            commands_.end(submissions.back());
            submissions.push_back(commands_.begin(0));
            bound = VK_NULL_HANDLE;
        }
        VkCommandBuffer commands = submissions.back();
        if (slice.after == Slice::After::barrier) add_barrier(commands);
        if (bound != pipelines[slice.launch])
            api.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, bound = pipelines[slice.launch]);
        api.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &sets[slice.launch], 0,
                                  nullptr);
        api.CmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int), &slice.first_group);
        api.CmdDispatch(commands, slice.groups, 1, 1);
        if (slice.first_group + slice.groups == schedule.launches[slice.launch].groups) stamp(slice.launch + 1);
    }
    commands_.end(submissions.back());
}

void Recording::write_arguments(Resources& resources, std::span<const Dispatch> dispatches) {
    const Pipelines& pipelines = resources.pipelines;
    std::vector<std::uint32_t> words(dispatches.size() * pipelines.block_words);
    for (std::size_t i = 0; i < dispatches.size(); ++i)
        pipelines.pack(dispatches[i].arguments, &words[i * pipelines.block_words]);
    const std::span bytes = std::as_bytes(std::span(words));
    arguments_ = resources.allocator.allocate(bytes.size(), gpu::Memory::device);
    setup = commands_.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    for (std::size_t at = 0; at < bytes.size(); at += most_update_bytes) {
        const VkDescriptorBufferInfo part = part_of(*arguments_, at, std::min(most_update_bytes, bytes.size() - at));
        vk().CmdUpdateBuffer(setup, part.buffer, part.offset, part.range, &bytes[at]);
    }
    commands_.end(setup);
}

std::vector<VkDescriptorSet> Recording::bind(Resources& resources, std::span<const Dispatch> dispatches,
                                             std::span<const gpu::Buffer* const> buffers) {
    LogicalDevice& device = *resources.device;
    const Pipelines& pipelines = resources.pipelines;
    const auto count = static_cast<std::uint32_t>(dispatches.size());
    const std::array<VkDescriptorPoolSize, 2> sizes{
        {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count},
         {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count * pipelines.storage_bindings}}};
    descriptors_ = device.create(vk().CreateDescriptorPool, vk().DestroyDescriptorPool,
                                 {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                  .maxSets = count,
                                  .poolSizeCount = sizes.size(),
                                  .pPoolSizes = sizes.data()},
                                 "make a descriptor pool");
    const std::vector layouts(count, *pipelines.set_layout);
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, *descriptors_,
                                           count, layouts.data()};
    std::vector<VkDescriptorSet> sets(count);
    device.check(vk().AllocateDescriptorSets(device.handle, &info, sets.data()), "make descriptor sets");

    const std::size_t block_bytes = pipelines.block_words * sizeof(std::uint32_t);
    for (std::size_t i = 0; i < count; ++i) {
        const std::vector<gpu::Region>& regions = dispatches[i].regions;
        std::array<VkDescriptorBufferInfo, 1 + gpu::slot_count> parts{
            part_of(*arguments_, i * block_bytes, block_bytes)};
        // Even a binding that the launch never reaches must be valid, so it repeats the result's.
        const gpu::Region& result = regions[dispatches[i].variant.bindings[1 + gpu::result_slot] - 1];
        for (std::size_t binding = 0; binding < regions.size(); ++binding) {
            const gpu::Region& region = regions[binding].bytes > 0 ? regions[binding] : result;
            parts[1 + binding] = part_of(*buffers[region.buffer], region.offset, region.bytes);
        }
        const auto write = [&](std::uint32_t first, std::uint32_t bindings, VkDescriptorType type) {
            return VkWriteDescriptorSet{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        nullptr,
                                        sets[i],
                                        first,
                                        0,
                                        bindings,
                                        type,
                                        nullptr,
                                        &parts[first]};
        };
        const std::array writes{write(0, 1, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER),
                                write(1, pipelines.storage_bindings, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)};
        vk().UpdateDescriptorSets(device.handle, writes.size(), writes.data(), 0, nullptr);
    }
    return sets;
}

}  // namespace dunnock::vulkan
