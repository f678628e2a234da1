// Attention over enough queries to be cut into chunks, with masks that let the last keys be skipped.
#include <cfloat>
#include <cmath>

#include "core/convert.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(CpuAttention, SkipsOnlyKeysThatHaveNoWeight) {
    Random random;
    for (int turn = 0; turn < 12; ++turn) {
        const int queries = random.integer(3, 110), keys = queries + random.integer(0, 40),
                  width = random.integer(1, 70);
        const float hidden = std::array{-INFINITY, -FLT_MAX, -1e30F, -3.0F}[turn % 4];
        Mat mask = random.mat({queries, keys});
        for (int y = 0; y < queries; ++y) std::fill(mask.row(y) + keys - queries + y + 1, mask.row(y) + keys, hidden);
        if (turn % 3 == 1) std::fill_n(mask.row(0), keys, -1e30F);  // as for padding
        if (turn % 3 == 2) mask.row(1)[keys - 1] = 2;
        TestModel model{"Input in 0 4 q k v given"};
        model.line(turn < 8 ? "Noop keep 1 1 given mask" : "Flip back 1 1 given mask -23300=1,1");
        model.line("SDPA attend 4 1 q k v mask y 5=1");
        expect_backends_agree(
            model, {random.mat({4, queries, 24}), random.mat({2, keys, 24}), random.mat({2, keys, width}), mask});
    }
}

TEST(CpuAttention, ServesAQueryOrTwoFromSharedKeys) {
    Random random;
    for (int turn = 0; turn < 12; ++turn) {
        const int queries = 1 + turn % 2, heads = 3 * (1 + turn % 3), keys = random.integer(1, 150);
        const int depth = random.integer(1, 70), width = random.integer(1, 250);
        expect_backends_agree(TestModel{"Input in 0 4 q k v mask", "SDPA attend 4 1 q k v mask y 5=1"},
                              {random.mat({heads, queries, depth}), random.mat({3, keys, depth}),
                               random.mat({3, keys, width}), random.mat({heads, queries, keys})});
    }
}

// Small whole numbers are exact in bfloat16, so a product of those has float32's result.
TEST(CpuBfloat16, MultipliesTensorsOfWholeNumbersExactly) {
    Random random;
    Option option = option_for(Backend::cpu, 3);
    option.precision = Precision::bf16;
    const auto whole = [&](const Shape& shape) { return converted(random.mat(shape.as(DataType::int8), -9, 9)); };
    for (int turn = 0; turn < 12; ++turn) {
        const int rows = random.integer(10, 110), depth = random.integer(28, 90), columns = random.integer(28, 420);
        const TestModel model{"Input in 0 2 a b", format("MatMul product 2 1 a b y 0={}", turn % 2)};
        const std::vector x{whole({2, rows, depth}),
                            whole(turn % 2 == 0 ? Shape{2, depth, columns} : Shape{2, columns, depth})};
        expect_close(run(model, x, option), run(model, x), 0);
    }
}

// The keys and values are exact, which leaves the rounding of weights that sum to 1.
TEST(CpuBfloat16, AttendsWithinItsRounding) {
    Random random;
    Option option = option_for(Backend::cpu, 3);
    option.precision = Precision::bf16;
    const auto exact = [&](const Shape& shape) { return converted(converted(random.mat(shape), DataType::bfloat16)); };
    for (int turn = 0; turn < 12; ++turn) {
        const int queries = random.integer(10, 110), keys = queries + random.integer(0, 40);
        const int depth = random.integer(28, 70), width = random.integer(28, 70);
        Mat mask = random.mat({queries, keys});
        for (int y = 0; y < queries && turn % 2 == 0; ++y)
            std::fill(mask.row(y) + keys - queries + y + 1, mask.row(y) + keys, -INFINITY);
        const TestModel model{"Input in 0 4 q k v mask", "SDPA attend 4 1 q k v mask y 5=1"};
        const std::vector x{exact({4, queries, depth}), exact({2, keys, depth}), exact({2, keys, width}), mask};
        expect_close(run(model, x, option), run(model, x), 0x1p-8F);
    }
}

TEST(CpuBfloat16, StoresAttentionForAReaderThatWouldRoundIt) {
    Random random;
    TestModel model{"Input in 0 1 x", "SDPA attend 3 1 x x x a", "Reshape rows 1 1 a r 0=40 1=-1",
                    "InnerProduct project 1 1 r y 0=20 2=800"};
    model.tagged(random.mat({800}));
    Net net;
    net.opt = option_for(Backend::cpu, 2);
    net.opt.precision = Precision::bf16;
    model.load(net);
    const Mat x = random.mat({3, 53, 40});
    Extractor extractor = net.create_extractor();
    check(extractor.input("x", x));
    Mat blob;
    for (const char* name : {"a", "y"}) check(extractor.extract(name, blob));
    expect_close(run(net, {x})[0], blob, 1e-5F);
}

TEST(CpuAttention, HoldsNoMatrixOfScores) {
    constexpr int positions = 2000;
    Net net;
    net.opt = option_for(Backend::cpu);
    TestModel{"Input in 0 1 x", "SDPA attend 3 1 x x x y"}.load(net);
    Extractor extractor = net.create_extractor();
    check(extractor.input("x", wrap({1, positions, 8}, nullptr)));
    Forecast forecast;
    check(extractor.forecast(forecast));
    EXPECT_LT(forecast.bytes, sizeof(float) * positions * positions / 10);
}

}  // namespace
}  // namespace dunnock::test
