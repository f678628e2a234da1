#include "layer/vulkan/queue.h"

#include <utility>

#include "layer/vulkan/recording.h"

namespace dunnock::vulkan {
namespace {

// Work gathers until it must go, so a small model's upload, run and download are one submission.
class Queue final : public gpu::Queue {
public:
    explicit Queue(std::shared_ptr<Resources> resources)
        : resources_(std::move(resources)),
          device_(*resources_->device),
          copies_(device_),
          fence_(device_.create(vk().CreateFence, vk().DestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                                "make a fence")) {}

    ~Queue() override {
        if (running_) device_.wait_idle();
    }

    void copy(const gpu::Buffer& to, std::size_t to_offset, const gpu::Buffer& from, std::size_t from_offset,
              std::size_t bytes) override {
        if (bytes == 0) return;
        const VkDescriptorBufferInfo target = part_of(to, to_offset, bytes), source = part_of(from, from_offset, bytes);
        const VkBufferCopy region{source.offset, target.offset, bytes};
        VkCommandBuffer commands = copies_.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        vk().CmdCopyBuffer(commands, source.buffer, target.buffer, 1, &region);
        copies_.end(commands);
        gathered_.push_back(commands);
    }

    void launch(const gpu::Schedule& schedule, std::span<const gpu::Buffer* const> buffers,
                std::unique_ptr<gpu::Recording>& recording) override {
        if (schedule.launches.empty()) return;
        if (!recording) recording = std::make_unique<Recording>(*resources_, schedule, buffers);
        play(static_cast<Recording&>(*recording));
    }

    std::vector<double> time(const gpu::Schedule& schedule, std::span<const gpu::Buffer* const> buffers) override {
        if (schedule.launches.empty()) return {};
        const Capabilities& capabilities = device_.capabilities;
        require(capabilities.timestamp_bits > 0, "{} has no clock to profile with", capabilities.properties.deviceName);
        std::vector<std::uint64_t> ticks(schedule.launches.size() + 1);
        const auto count = static_cast<std::uint32_t>(ticks.size());
        timestamps_ = device_.create(vk().CreateQueryPool, vk().DestroyQueryPool,
                                     {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                      .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                      .queryCount = count},
                                     "make a query pool");
        timed_ = std::make_unique<Recording>(*resources_, schedule, buffers, *timestamps_);
        play(*timed_);
        finish();
        timed_.reset();
        device_.check(
            vk().GetQueryPoolResults(device_.handle, *timestamps_, 0, count, count * sizeof(ticks[0]), ticks.data(),
                                     sizeof(ticks[0]), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "read timestamps");
        std::vector<double> milliseconds;
        for (std::size_t i = 1; i < ticks.size(); ++i) {
            const std::uint64_t elapsed = (ticks[i] - ticks[i - 1]) & UINT64_MAX >> (64 - capabilities.timestamp_bits);
            milliseconds.push_back(1e-6 * capabilities.properties.limits.timestampPeriod *
                                   static_cast<double>(elapsed));
        }
        return milliseconds;
    }

    void finish() override {
        if (gathered_.empty()) return;
        submit(*fence_);
        device_.check(vk().WaitForFences(device_.handle, 1, fence_.get(), VK_TRUE, UINT64_MAX), "finish its work");
        running_ = false;
        device_.check(vk().ResetFences(device_.handle, 1, fence_.get()), "reset a fence");
        copies_.reset();
    }

private:
    // Leaves the last submission gathered.
    void play(Recording& recording) {
        if (recording.setup != VK_NULL_HANDLE) gathered_.push_back(std::exchange(recording.setup, VK_NULL_HANDLE));
        for (VkCommandBuffer commands : recording.submissions) {
            if (commands != recording.submissions.front()) submit(VK_NULL_HANDLE);
            gathered_.push_back(commands);
        }
    }

    void submit(VkFence fence) {
        running_ = true;
        device_.submit(gathered_, fence);
        gathered_.clear();
    }

    std::shared_ptr<Resources> resources_;
    LogicalDevice& device_;
    CommandPool copies_;
    Owned<VkFence> fence_;
    std::vector<VkCommandBuffer> gathered_;
    bool running_ = false;
    // Members, so that after a failure they outlast the work that uses them.
    Owned<VkQueryPool> timestamps_;
    std::unique_ptr<Recording> timed_;
};

}  // namespace

std::unique_ptr<gpu::Queue> create_queue(std::shared_ptr<Resources> resources) {
    return std::make_unique<Queue>(std::move(resources));
}

}  // namespace dunnock::vulkan
