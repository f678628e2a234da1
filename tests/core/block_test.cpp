#include "core/block.h"

#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(BlockPool, LendsAFarLargerBlockOnlyBriefly) {
    const auto pool = std::make_shared<BlockPool>();
    const void* large = pool->allocate({1 << 20}).data;
    EXPECT_EQ(pool->allocate({1 << 16}, true).data, large);
    EXPECT_NE(pool->allocate({1 << 16}).data, large);
    EXPECT_NE(pool->allocate({1 << 16}, true).data, large);  // now that there is a close fit
}

}  // namespace
}  // namespace dunnock::test
