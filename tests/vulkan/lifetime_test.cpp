#include <sys/wait.h>
#include <unistd.h>

#include "vulkan/fixture.h"

namespace dunnock::test {
namespace {

using vulkan::Api;

class VulkanLifetime : public VulkanDevice {
protected:
    void SetUp() override {
        VulkanDevice::SetUp();
        if (!IsSkipped()) load(net);
    }

    void load(Net& target) const {
        target.opt = option();
        model.load(target);
    }

    static Status extract(const Net& from, const Mat& input) {
        Extractor extractor = from.create_extractor();
        check(extractor.input("x", input));
        Mat result;
        Status status = extractor.extract("y", result);
        if (status == Status::ok) {
            EXPECT_EQ(result[result.total() - 1], 2 * input[input.total() - 1] + 1);
        }
        return status;
    }

    const TestModel model{"Input in 0 1 x", "BinaryOp twice 1 1 x t 0=2 1=1 2=2.0", "BinaryOp more 1 1 t y 1=1 2=1.0"};
    const Mat small = mat({4}, {1, 2, 3, 4}), large = Random().mat({1 << 21});
    Net net;
};
RUN_ON_EACH_VULKAN_LEVEL(VulkanLifetime);

TEST_P(VulkanLifetime, AWarmRunIsOneSubmissionAndNothingElse) {
    check(extract(net, small));
    const Intercept<&Api::QueueSubmit> submissions;
    const Intercept<&Api::AllocateMemory> allocations;
    const Intercept<&Api::AllocateDescriptorSets> recordings;
    check(extract(net, small));
    EXPECT_EQ(submissions.calls, 1);
    EXPECT_EQ(allocations.calls + recordings.calls, 0);
}

TEST_P(VulkanLifetime, AnotherNetAndAnotherShapeCompileNothing) {
    check(extract(net, small));
    const Intercept<&Api::CreateComputePipelines> compilations;
    Net other;
    load(other);
    check(extract(other, large));
    EXPECT_EQ(compilations.calls, 0);
}

TEST_P(VulkanLifetime, MemoryThatIsNotCoherentIsFlushed) {
    if (!GetParam()) GTEST_SKIP() << "only the baseline is sure to have such memory";
    const Intercept<&Api::FlushMappedMemoryRanges> flushes;
    const Intercept<&Api::InvalidateMappedMemoryRanges> invalidations;
    check(extract(net, small));
    EXPECT_GT(flushes.calls, 0);
    EXPECT_GT(invalidations.calls, 0);
}

TEST_P(VulkanLifetime, ThousandsOfTensorsTakeFewAllocations) {
    const Intercept<&Api::AllocateMemory> allocations;
    std::vector<DeviceMat> kept(4200);
    for (DeviceMat& tensor : kept) {
        Extractor extractor = net.create_extractor();
        check(extractor.input("x", small));
        check(extractor.extract("x", tensor));
    }
    EXPECT_LE(allocations.calls, 2);
}

TEST_P(VulkanLifetime, RunningOutOfMemoryLeavesTheNetUsable) {
    for (int calls_that_work = 0; calls_that_work < (GetParam() ? 2 : 1); ++calls_that_work) {
        load(net);
        const Intercept<&Api::AllocateMemory> failure(VK_ERROR_OUT_OF_DEVICE_MEMORY, calls_that_work);
        const Status status = extract(net, large);
        EXPECT_EQ(status, Status::out_of_device_memory);
        expect_mentions(status.message(), {"out of device memory", "bytes"});
    }
    net.opt.backend = Backend::cpu;
    check(extract(net, large));
    net.opt.backend = Backend::vulkan;
    check(extract(net, large));
}

TEST_P(VulkanLifetime, ALostDeviceIsReportedUntilTheModelIsLoadedAgain) {
    check(extract(net, small));
    {
        const Intercept<&Api::WaitForFences> failure(VK_ERROR_DEVICE_LOST);
        const Status status = extract(net, small);
        EXPECT_EQ(status, Status::device_lost);
        expect_mentions(status.message(), {"lost", "cpu"});
    }
    EXPECT_EQ(extract(net, small), Status::device_lost);
    net.opt.backend = Backend::cpu;
    check(extract(net, small));

    load(net);
    {
        const Intercept<&Api::CreateComputePipelines> failure(VK_ERROR_OUT_OF_HOST_MEMORY);
        EXPECT_EQ(extract(net, small), Status::out_of_memory);
    }
    check(extract(net, small));
}

TEST_P(VulkanLifetime, ATensorPastTheBindingLimitIsRefused) {
    if (!GetParam()) GTEST_SKIP() << "only the baseline's limit is known";
    const Status status = extract(net, Mat((1 << 25) + 4));
    EXPECT_EQ(status, Status::out_of_device_memory);
    expect_mentions(status.message(), {"134217744", "134217728"});
}

// It is made before Vulkan starts, so it is destroyed after the driver's own statics.
Net global_net;

TEST_P(VulkanLifetime, AGlobalNetEndsQuietly) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((load(global_net), std::exit(extract(global_net, small))), testing::ExitedWithCode(0), "");
}

TEST_P(VulkanLifetime, AForkedChildIsToldWhyItCannotRun) {
    check(extract(net, small));
    const pid_t child = fork();
    if (child == 0) _exit(extract(net, small).message().find("forked") != std::string::npos ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

TEST_P(VulkanLifetime, NcnnsCallsChooseTheDevice) {
    net.opt.backend = Backend::cpu;
    check(extract(net, small));
    net.opt.use_vulkan_compute = true;
    const Intercept<&Api::QueueSubmit> submissions;
    check(extract(net, small));
    EXPECT_GT(submissions.calls, 0);
    net.set_vulkan_device(get_gpu_count());
    expect_mentions(extract(net, small).message(), {"device_index", "vulkan"});
}

TEST_P(VulkanLifetime, AutoNeverPicksSoftware) {
    EXPECT_TRUE(!list_devices(Backend::vulkan)[0].software || best_backend() != Backend::vulkan);
}

}  // namespace
}  // namespace dunnock::test
