#include "benchmark.h"
#include "cpu.h"
#include "support.h"

TEST(NcnnSystem, AllocatorsGiveAlignedBlocksWithRoomToSpare) {
    ncnn::UnlockedPoolAllocator pool;
    pool.set_size_compare_ratio(0.F);
    auto* block = static_cast<unsigned char*>(pool.fastMalloc(3));
    memset(block, 0, 3 + NCNN_MALLOC_OVERREAD);
    EXPECT_EQ(ncnn::alignPtr(block, NCNN_MALLOC_ALIGN), block);
    EXPECT_EQ(ncnn::alignPtr(block + 1, 16), block + 16);
    pool.fastFree(block);
    EXPECT_EQ(ncnn::fastMalloc(SIZE_MAX), nullptr);
    EXPECT_EQ(ncnn::alignSize(17, 16), 32U);
}

TEST(NcnnSystem, ThreadsHandOver) {
    struct Shared {
        ncnn::Mutex lock;
        ncnn::ConditionVariable changed;
        int value = 0;
    } shared;
    const auto answer = [](void* argument) -> void* {
        auto& state = *static_cast<Shared*>(argument);
        const ncnn::MutexLockGuard guard(state.lock);
        state.value = 42;
        state.changed.signal();
        return nullptr;
    };
    shared.lock.lock();
    ncnn::Thread thread(answer, &shared);
    while (shared.value == 0) shared.changed.wait(shared.lock);
    shared.lock.unlock();
    thread.join();
    EXPECT_EQ(shared.value, 42);
}

TEST(NcnnSystem, TimeIsInMilliseconds) {
    const double start = ncnn::get_current_time();
    ncnn::sleep(2);
    EXPECT_GE(ncnn::get_current_time() - start, 1.9);
}

TEST(NcnnSystem, OpenMpSettingsAreTheRuntimes) {
    const int before = omp_get_max_threads();
    ncnn::set_omp_num_threads(3);
    EXPECT_EQ(omp_get_max_threads(), 3);
    ncnn::set_omp_num_threads(before);
    EXPECT_EQ(ncnn::get_omp_thread_num(), 0);
}

TEST(NcnnSystem, CoresAreDunnocks) {
    EXPECT_EQ(ncnn::get_big_cpu_count() + ncnn::get_little_cpu_count(), ncnn::get_cpu_count());
    EXPECT_EQ(ncnn::Option().num_threads, ncnn::get_physical_big_cpu_count());
    const ncnn::CpuSet& big = ncnn::get_cpu_thread_affinity_mask(2);
    EXPECT_EQ(big.num_enabled(), ncnn::get_big_cpu_count());

    const Log log;
    EXPECT_EQ(ncnn::set_cpu_thread_affinity(ncnn::CpuSet()), -1);
    EXPECT_EQ(ncnn::set_cpu_powersave(3), -1);
    EXPECT_EQ(ncnn::get_cpu_powersave(), 0);
}

TEST(NcnnSystem, CachesHaveASize) {
    EXPECT_GE(ncnn::get_cpu_level2_cache_size(), 64 << 10);
    EXPECT_GE(ncnn::get_cpu_level3_cache_size(), 0);
    EXPECT_EQ(dunnock::get_cpu_cache_size(7), 0);
}

TEST(NcnnSystem, FeaturesAreThoseOfThisProcessor) {
    EXPECT_FALSE(dunnock::cpu_supports(nullptr) || dunnock::cpu_supports("x86") || ncnn::cpu_support_mips_msa());
#if defined(__x86_64__) && !defined(_MSC_VER)
    EXPECT_EQ(ncnn::cpu_support_x86_avx(), __builtin_cpu_supports("avx") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_fma(), __builtin_cpu_supports("fma") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_xop(), __builtin_cpu_supports("xop") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_avx2(), __builtin_cpu_supports("avx2") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_avx512(), __builtin_cpu_supports("avx512vl") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_avx512_vnni(), __builtin_cpu_supports("avx512vnni") != 0);
    EXPECT_EQ(ncnn::cpu_support_x86_avx512_bf16(), __builtin_cpu_supports("avx512bf16") != 0);
    EXPECT_EQ(ncnn::cpu_support_arm_neon(), 0);
#elif defined(__aarch64__)
    EXPECT_EQ(ncnn::cpu_support_arm_neon(), 1);
    EXPECT_EQ(ncnn::cpu_support_x86_avx(), 0);
#endif
}

#ifdef __SSE2__
TEST(NcnnSystem, DenormalsCanBeFlushed) {
    const int before = ncnn::get_flush_denormals();
    for (const int mode : {3, 2, 0}) {
        ASSERT_EQ(ncnn::set_flush_denormals(mode), 0);
        EXPECT_EQ(ncnn::get_flush_denormals(), mode);
        volatile float tiny = FLT_MIN;
        tiny = tiny / 3;
        EXPECT_EQ(tiny == 0, mode != 0);
    }
    EXPECT_EQ(ncnn::set_flush_denormals(4), -1);
    ncnn::set_flush_denormals(before);
}
#endif
