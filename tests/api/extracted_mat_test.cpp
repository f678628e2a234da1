#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(ExtractedMats, ReuseMemoryOnlyOnceReleasedAndOutliveTheNet) {
    Random random;
    const Mat first = random.mat({100000}, 1, 2), second = random.mat({100000}, 1, 2);
    Mat held, reused;
    {
        Net net;
        TestModel::single("AbsVal").load(net);
        held = run(net, {first})[0];
        const void* released = run(net, {first})[0].data;
        reused = run(net, {second})[0];
        EXPECT_EQ(reused.data, released);
    }
    expect_close(held, first);
    expect_close(reused, second);
}

TEST(ExtractedMats, MayBeChangedByTheCaller) {
    for (const int count : {4, 100000}) {
        Net net;
        TestModel::single("AbsVal").load(net);
        Extractor extractor = net.create_extractor();
        const Mat x = Random().mat({count}, 1, 2);
        check(extractor.input("in0", x));
        for (int turn = 0; turn < 2; ++turn) {
            Mat y;
            check(extractor.extract("out0", y));
            expect_close(y, x);
            y.fill(0.0F);
        }
    }
}

}  // namespace
}  // namespace dunnock::test
