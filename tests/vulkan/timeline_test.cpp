#include "layer/vulkan/timeline.h"

#include <gtest/gtest.h>

namespace dunnock::vulkan {
namespace {

gpu::Launch launch_after(std::vector<int> after, int groups = 1) {
    gpu::Launch launch{gpu::Kernel::map};
    launch.groups = launch.arguments.walk.rows = groups;
    launch.arguments.walk.columns = 1000;
    for (gpu::ImageAxis& axis : launch.arguments.image.axes) axis.taps.value = 1;
    launch.after = std::move(after);
    return launch;
}

// Each slice is its launch and its groups. A | is a barrier, and a / starts a submission.
std::string story(const std::vector<Slice>& slices) {
    std::string text;
    for (const Slice& slice : slices) {
        text += slice.after == Slice::After::barrier ? "| " : slice.after == Slice::After::submission ? "/ " : "";
        text += format("{}:{}+{} ", slice.launch, slice.first_group, slice.groups);
    }
    return text;
}

TEST(VulkanTimeline, BranchesShareTheirBarriers) {
    const std::vector launches{launch_after({}),  launch_after({0}), launch_after({1}),
                               launch_after({0}), launch_after({3}), launch_after({4, 2})};
    EXPECT_EQ(story(make_timeline(launches, false, 1e9, 100)), "0:0+1 | 1:0+1 3:0+1 | 2:0+1 4:0+1 | 5:0+1 ");
    EXPECT_EQ(story(make_timeline(launches, true, 1e9, 100)), "0:0+1 | 1:0+1 | 2:0+1 | 3:0+1 | 4:0+1 | 5:0+1 ");
}

TEST(VulkanTimeline, LongLaunchesAreCutEvenly) {
    const std::vector launches{launch_after({}, 100), launch_after({0})};
    EXPECT_EQ(story(make_timeline(launches, false, 1e9, 99)), "0:0+50 | 0:50+50 | 1:0+1 ");
    EXPECT_EQ(story(make_timeline(launches, false, 1.5e6, 99)), "0:0+34 / 0:34+34 / 0:68+32 | 1:0+1 ");
}

}  // namespace
}  // namespace dunnock::vulkan
