#include "support/checks.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "layer/cpu/tiers.h"
#include "mismatch.h"

namespace dunnock::test {
namespace {

std::mutex warnings_mutex;
std::vector<std::string> warnings;

class LogCapture final : public testing::EmptyTestEventListener {
    void OnTestStart(const testing::TestInfo& /*test*/) override {
        take_warnings();
        set_log_handler([](LogLevel level, const char* message) {
            const std::lock_guard lock(warnings_mutex);
            if (level == LogLevel::warning) warnings.emplace_back(message);
        });
    }
};

bool starts(Backend backend) { return failure_of(TestModel{"Input in 0 1 x"}, {Mat(1)}, option_for(backend)).empty(); }

void expect_same_as(const std::vector<Mat>& want, const TestModel& model, const std::vector<Mat>& inputs,
                    Backend backend, float tolerance) {
    for (const int threads : {1, 3}) {
        SCOPED_TRACE(format("{} with {} threads", name_of(backend), threads));
        expect_close(run(model, inputs, option_for(backend, threads)), want, tolerance);
    }
}

}  // namespace

std::vector<std::string> take_warnings() {
    const std::lock_guard lock(warnings_mutex);
    return std::exchange(warnings, {});
}

void expect_close(const Mat& got, const Mat& want, float tolerance) {
    const std::string why = mismatch(got, want, tolerance);
    if (!why.empty()) ADD_FAILURE() << "the result " << why;
}

void expect_close(const std::vector<Mat>& got, const std::vector<Mat>& want, float tolerance) {
    ASSERT_EQ(got.size(), want.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
        SCOPED_TRACE(format("output {}", i));
        expect_close(got[i], want[i], tolerance);
    }
}

int vulkan_sampling() {
    static const std::vector<DeviceInfo> devices = list_devices(Backend::vulkan);
    if (devices.empty()) return 0;
    const char* setting = std::getenv("DUNNOCK_VULKAN_EVERY");
    return setting != nullptr ? std::stoi(setting) : devices[0].software ? 100 : 1;
}

void expect_backends_agree(const TestModel& model, const std::vector<Mat>& inputs, float tolerance) {
    std::string story = model.param() + "on";
    for (const Mat& input : inputs) story += " " + to_text(Shape::of(input));
    SCOPED_TRACE(story);
    try {
        const std::vector<Mat> want = run(model, inputs);
        for (const std::string& tier : cpu::available_tiers()) {
            SCOPED_TRACE("tier " + tier);
            cpu::set_tier_cap(tier);
            expect_same_as(want, model, inputs, Backend::cpu, tolerance);
        }
        static const bool cuda = starts(Backend::cuda);
        if (vulkan_sampling() > 0 && std::hash<std::string>()(story) % vulkan_sampling() == 0)
            expect_same_as(want, model, inputs, Backend::vulkan, tolerance);
        if (cuda) expect_same_as(want, model, inputs, Backend::cuda, tolerance);
    } catch (const Error& error) {
        ADD_FAILURE() << error.what() << " (at tier " << get_cpu_tier() << ")";
    }
    cpu::set_tier_cap("");
}

void expect_mentions(const std::string& message, std::initializer_list<const char*> words) {
    for (const char* word : words) {
        if (message.find(word) == std::string::npos) ADD_FAILURE() << "'" << word << "' is not in: " << message;
    }
}

}  // namespace dunnock::test

int main(int argc, char** argv) {
#ifndef _WIN32
    setenv("XDG_CACHE_HOME", DUNNOCK_TEST_CACHE, 1);  // for compiled shaders, the driver's own included
#endif
    testing::InitGoogleTest(&argc, argv);
    testing::UnitTest::GetInstance()->listeners().Append(new dunnock::test::LogCapture);
    return RUN_ALL_TESTS();
}
