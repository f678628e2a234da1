#pragma once

#include <cstdlib>

#include "support/support.h"

namespace dunnock::test {

// The base of suites whose tests run on each GPU back end that has a device here. So that a broken set-up cannot pass
// as skipped tests, DUNNOCK_EXPECT_GPU may name a back end that must have one.
class Gpu : public testing::TestWithParam<Backend> {
protected:
    void SetUp() override {
        if (GetParam() == Backend::vulkan && vulkan_sampling() > 1) GTEST_SKIP() << "left to scripts/check_vulkan.sh";
        if (!list_devices(GetParam()).empty()) return;
        const char* expected = std::getenv("DUNNOCK_EXPECT_GPU");
        ASSERT_STRNE(expected, name_of(GetParam())) << failure_of(TestModel{"Input in 0 1 x"}, {}, option());
        GTEST_SKIP() << "no device";
    }

    // `turn` goes round the devices.
    static Option option(Precision precision = Precision::fp32, int turn = 0) {
        Option option = option_for(GetParam());
        option.precision = precision;
        option.device_index = turn % std::max(1, static_cast<int>(list_devices(GetParam()).size()));
        return option;
    }
};

}  // namespace dunnock::test
