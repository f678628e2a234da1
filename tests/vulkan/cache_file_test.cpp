#include "layer/vulkan/cache_file.h"

#include <gtest/gtest.h>

#include <fstream>
#include <future>
#include <random>

namespace dunnock::vulkan {
namespace {

namespace fs = std::filesystem;

class VulkanCacheFile : public testing::Test {
protected:
    VulkanCacheFile() { cache.write(data); }
    ~VulkanCacheFile() override { fs::remove_all(root); }

    fs::path file() const { return fs::directory_iterator(folder)->path(); }

    const fs::path root = testing::TempDir() + std::to_string(std::random_device()()), folder = root / "new";
    const std::string data = "what the driver compiled";
    VkPhysicalDeviceProperties device{};
    const CacheFile cache{folder, device};
};

TEST_F(VulkanCacheFile, IsPrivateAndIsReadOnlyIfItStillIs) {
    EXPECT_EQ(CacheFile(folder, device).read(), data);
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    fs::permissions(file(), fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(cache.read(), "");
}

TEST_F(VulkanCacheFile, ReadsAsEmptyAfterAnyDamage) {
    const auto size = static_cast<int>(fs::file_size(file()));
    for (int at = 0; at < size; ++at) {
        cache.write(data);
        std::fstream(file(), std::ios::in | std::ios::out | std::ios::binary).seekp(at).put('~');
        EXPECT_EQ(cache.read(), "") << "with byte " << at << " changed";
        cache.write(data);
        fs::resize_file(file(), at);
        EXPECT_EQ(cache.read(), "") << "cut to " << at;
    }
}

TEST_F(VulkanCacheFile, ReadsAsEmptyForAnotherDriver) {
    device.driverVersion = 1;
    EXPECT_EQ(CacheFile(folder, device).read(), "");
    device.driverVersion = 0, device.pipelineCacheUUID[15] = 1;
    EXPECT_EQ(CacheFile(folder, device).read(), "");
}

TEST_F(VulkanCacheFile, IsAlwaysWholeWithTwoWriters) {
    const auto churn = [&](char letter) {
        const CacheFile own(folder, device);
        for (int turn = 0; turn < 50; ++turn) {
            own.write(std::string(100000, letter));
            EXPECT_EQ(own.read().size(), 100000);
        }
    };
    auto other = std::async(std::launch::async, churn, 'a');
    churn('b');
    other.get();
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(VulkanCacheFile, DoesWithoutAFolder) {
    for (const fs::path& nowhere : {fs::path(), file() / "below"}) {
        CacheFile(nowhere, device).write(data);
        EXPECT_EQ(CacheFile(nowhere, device).read(), "");
    }
}

}  // namespace
}  // namespace dunnock::vulkan
