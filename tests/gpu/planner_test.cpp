// The parts of GPU planning that need no device.
#include "layer/gpu/planner/planner.h"

#include <bitset>

#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(GpuPlanner, DividersAreExactOverAllInts) {
    Random random(1);
    for (int turn = 0; turn < 20000; ++turn) {
        const int by = random.integer(1, INT32_MAX >> (turn % 31));
        const gpu::Divider divider = gpu::divider(by);
        const int multiple = random.integer(1, INT32_MAX / by) * by;
        for (const unsigned n : {0, multiple - 1, multiple, INT32_MAX}) {
            const auto high = static_cast<unsigned>(std::uint64_t{n} * divider.magic >> 32);
            ASSERT_EQ((high + n) >> divider.shift, n / by) << n << " / " << by;
        }
    }
}

TEST(GpuPlanner, DependenciesOrderEveryConflictAndRepeatNone) {
    constexpr int count = 200;
    for (const int places : {3, 40, 400}) {
        Random random(places);
        std::vector<gpu::Launch> launches(count, {gpu::Kernel::copy});
        for (gpu::Launch& launch : launches) {
            for (const int slot : {0, gpu::result_slot})
                launch.slots[slot] = {gpu::working_buffer, std::size_t{256} * random.integer(0, places), 256};
        }
        gpu::find_dependencies(launches);
        std::vector<std::bitset<count>> ancestors(count);
        for (int i = 0; i < count; ++i) {
            for (const int earlier : launches[i].after) {
                EXPECT_TRUE(i - earlier >= 32 || !ancestors[i][earlier]);
                ancestors[i] |= ancestors[earlier];
                ancestors[i].set(earlier);
            }
            for (int j = 0; j < i; ++j) {
                const auto same = [&](int own, int other) {
                    return launches[i].slots[own].offset == launches[j].slots[other].offset;
                };
                const int result = gpu::result_slot;
                ASSERT_TRUE(ancestors[i][j] || !(same(0, result) || same(result, 0) || same(result, result)))
                    << j << " and " << i;
            }
        }
    }
}

}  // namespace
}  // namespace dunnock::test
