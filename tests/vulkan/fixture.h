#pragma once

#include <atomic>
#include <cstdlib>
#include <utility>

#include "layer/vulkan/api.h"
#include "support/support.h"

namespace dunnock::test {

// Each test runs on the first device as it is, and then cut down to the least that Vulkan allows.
class VulkanDevice : public testing::TestWithParam<bool> {
protected:
    void SetUp() override {
        if (get_gpu_count() == 0) GTEST_SKIP() << "there is no Vulkan device";
        if (const char* before = std::getenv(variable)) before_ = before;
        setenv(variable, GetParam() ? "1" : "0", 1);
    }
    void TearDown() override { setenv(variable, before_.c_str(), 1); }

    static Option option(Precision precision = Precision::fp32) {
        Option option = option_for(Backend::vulkan);
        option.precision = precision;
        return option;
    }

private:
    static constexpr const char* variable = "DUNNOCK_VULKAN_BASELINE";
    std::string before_;
};

// While it lasts, it counts the calls to one of Vulkan's functions, and may make them fail.
template <auto member, typename Function = std::remove_reference_t<decltype(vulkan::vk().*member)>>
class Intercept;

template <auto member, typename... Arguments>
class Intercept<member, VkResult(VKAPI_PTR*)(Arguments...)> {
public:
    explicit Intercept(VkResult failure = VK_SUCCESS, int calls_that_work = 0) {
        calls = 0, failure_ = failure, calls_that_work_ = calls_that_work;
        real_ = std::exchange(vulkan::vk().*member, stand_in);
    }
    Intercept(const Intercept&) = delete;
    ~Intercept() { vulkan::vk().*member = real_; }

    static inline std::atomic<int> calls;

private:
    static VkResult VKAPI_CALL stand_in(Arguments... arguments) {
        return calls++ < calls_that_work_ || failure_ == VK_SUCCESS ? real_(arguments...) : failure_;
    }

    static inline VkResult(VKAPI_PTR* real_)(Arguments...);
    static inline VkResult failure_;
    static inline int calls_that_work_;
};

}  // namespace dunnock::test

#define RUN_ON_EACH_VULKAN_LEVEL(suite)                \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Bool(), \
                             [](const auto& test) { return std::string(test.param ? "baseline" : "full"); })
