#include "layer/cpu/pace.h"

#include "support/support.h"

namespace dunnock::test {
namespace {

// Of 2,048 runs on two threads that would take these times.
int runs_alone(cpu::Pace& pace, double alone, double together) {
    int count = 0;
    for (int run = 0; run < 2048; ++run) {
        const cpu::Pace::Turn turn = pace.next(2);
        if (turn.timed) pace.record(turn, turn.alone ? alone : together);
        count += turn.alone ? 1 : 0;
    }
    return count;
}

TEST(CpuPace, FollowsWhicheverWayIsQuickerNow) {
    cpu::Pace pace;
    EXPECT_GT(runs_alone(pace, 2e-6, 4e-6), 2030);
    EXPECT_LT(runs_alone(pace, 2e-6, 1.5e-6), 10);
    EXPECT_GT(runs_alone(pace, 50e-6, 90e-6), 2030);
    EXPECT_GT(runs_alone(pace, 150e-6, 250e-6), 2030);
}

TEST(CpuPace, NeverTriesALongPlanAlone) {
    cpu::Pace pace;
    EXPECT_EQ(runs_alone(pace, 1e-3, 2e-3), 0);
}

TEST(CpuPace, LeavesResultsTheSame) {
    Random random;
    const TestModel model{"Input in 0 1 x", "Sigmoid a 1 1 x s", "Reduction b 1 1 s y"};
    const Mat x = random.mat({60000});
    Net net;
    net.opt = option_for(Backend::cpu, 2);
    model.load(net);
    const std::vector<Mat> first = run(net, {x});
    for (int turn = 0; turn < 12; ++turn) expect_close(run(net, {x}), first, 0);
}

}  // namespace
}  // namespace dunnock::test
