#include <filesystem>
#include <fstream>

#include "runtime/topology.h"
#include "support/files.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

// "big/little" in physical cores, for a processor with these values in each core's `file`.
std::string kinds_of(const char* file, const std::vector<int>& values, int threads_in_a_core = 1) {
    const std::string folder = testing::TempDir() + to_text(std::random_device()());
    CpuSet cores;
    for (int core = 0; core < std::ssize(values); ++core) {
        const auto put = [&](const char* name, const std::string& text) {
            const std::filesystem::path path = format("{}/cpu{}/{}", folder, core, name);
            std::filesystem::create_directories(path.parent_path());
            std::ofstream(path) << text << '\n';
        };
        const int first = core - core % threads_in_a_core;
        put(file, to_text(values[core]));
        put("topology/thread_siblings_list", format("{}-{}", first, first + threads_in_a_core - 1));
        cores.enable(core);
    }
    const Topology topology = read_topology(folder, cores);
    std::filesystem::remove_all(folder);
    EXPECT_EQ(topology.big.logical.num_enabled() + topology.little.logical.num_enabled(), std::ssize(values));
    return format("{}/{}", topology.big.physical, topology.little.physical);
}

TEST(Cores, OnlyTheSlowestKindIsLittle) {
    const char* clock = "cpufreq/cpuinfo_max_freq";
    EXPECT_EQ(kinds_of("cpu_capacity", {160, 160, 160, 160, 490, 490, 1024, 1024}), "4/4");
    EXPECT_EQ(kinds_of("cpu_capacity", {780, 780, 780, 1024}), "4/0");
    EXPECT_EQ(kinds_of(clock, {1800000, 1800000, 2400000, 2400000, 3000000}), "3/2");
    EXPECT_EQ(kinds_of(clock, {5300000, 5300000, 4900000, 4900000}, 2), "2/0");
    EXPECT_EQ(kinds_of("unknown", {1, 2, 3}), "3/0");
}

TEST(Cores, ThreadsDefaultToTheBigOnes) {
    EXPECT_EQ(Option().num_threads, get_physical_big_cpu_count());
    EXPECT_GE(get_physical_big_cpu_count(), 1);
    EXPECT_EQ(get_physical_big_cpu_count() + get_physical_little_cpu_count(), get_physical_cpu_count());
}

TEST(Cores, FailingToBindLeavesEverythingRunning) {
    CpuSet absent;
    for (const int core : {-1, CpuSet::capacity - 1, CpuSet::capacity}) absent.enable(core);
    EXPECT_EQ(absent.num_enabled(), 1);
    expect_mentions(set_cpu_thread_affinity(absent).message(), {"cannot be bound"});
    expect_mentions(set_cpu_powersave(3).message(), {"powersave is 3"});
    EXPECT_EQ(get_cpu_powersave(), 0);
    expect_backends_agree(TestModel::single("Sigmoid", ""), {Random().mat({8, 40, 40})});
}

#if defined(__linux__)
TEST(Cores, PowersaveBindsToThoseOfOneKind) {
    for (const int powersave : {1, 2, 0}) {
        check(set_cpu_powersave(powersave));
        EXPECT_EQ(get_cpu_powersave(), powersave);
        EXPECT_TRUE(get_cpu_thread_affinity_mask(powersave).is_enabled(sched_getcpu()));
    }
}
#endif

}  // namespace
}  // namespace dunnock::test
