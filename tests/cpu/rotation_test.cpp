// RotaryEmbed among its usual neighbours, which fuse with it.
#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(CpuRotation, AgreesBetweenOtherLayers) {
    constexpr std::array next_layers{"Noop next 1 1 r y", "BinaryOp next 1 1 r y 0=2 1=1 2=0.3",
                                     "Concat next 2 1 x r y 0=1", "BinaryOp next 2 1 r x y"};
    Random random;
    for (int turn = 0; turn < 32; ++turn) {
        const int heads = random.integer(1, 5), positions = random.pick({1, 7, 90}), pairs = random.integer(2, 40);
        const bool permutes = turn / 8 % 2 == 1;
        const TestModel model{"Input in 0 3 fed cos sin", format("Permute heads 1 1 fed x 0={}", permutes ? 2 : 0),
                              format("RotaryEmbed rope 3 1 x cos sin r 0={}", turn / 4 % 2), next_layers[turn % 4]};
        const std::vector inputs{random.mat({permutes ? positions : heads, permutes ? heads : positions, 2 * pairs}),
                                 random.mat({positions, pairs}), random.mat({positions + 1, 2 * pairs})};
        SCOPED_TRACE(model.param());
        expect_backends_agree(model, inputs);
        EXPECT_TRUE(turn % 4 == 3 || runs_kernel(model, inputs, option_for(Backend::cpu), "rotate"));
    }
}

}  // namespace
}  // namespace dunnock::test
