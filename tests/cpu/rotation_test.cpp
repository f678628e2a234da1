// RotaryEmbed among its usual neighbours, which fuse with it.
#include "support/support.h"

namespace dunnock::test {
namespace {

bool rotates_in_one_step(const TestModel& model, const std::vector<Mat>& inputs) {
    Net net;
    net.opt = option_for(Backend::cpu);
    model.load(net);
    Extractor extractor = net.create_extractor();
    std::vector<StepProfile> steps;
    extractor.set_profile(&steps);
    for (std::size_t i = 0; i < inputs.size(); ++i) check(extractor.input(net.input_indexes()[i], inputs[i]));
    Mat result;
    check(extractor.extract("y", result));
    return std::any_of(steps.begin(), steps.end(), [](const StepProfile& step) { return step.kernel == "rotate"; });
}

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
        EXPECT_TRUE(turn % 4 == 3 || rotates_in_one_step(model, inputs));
    }
}

}  // namespace
}  // namespace dunnock::test
