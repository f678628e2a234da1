// Convolutions of a planar input: with few outputs they read it as it lies, and large patches are interleaved first.
#include <cmath>

#include "core/convert.h"
#include "graph/builder.h"
#include "layer/cpu/steps/conv.h"
#include "layer/cpu/tiers.h"
#include "layer/cpu/weight_cache.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(CpuPlanarConvolution, TakesAnyWindowAndChain) {
    Random random;
    for (int turn = 0; turn < 90 && !HasFailure(); ++turn) {
        const int inputs = random.pick({1, 2, 3, 3, 5, 19}), outputs = turn % 4 == 0 ? 1 : random.integer(2, 24);
        const int high = random.pick({1, 1, 2, 3, 5}), wide = high == 1 ? random.pick({1, 1, 4}) : random.integer(2, 5);
        const auto pad = [&](int kernel) { return kernel == 1 && random.chance() ? 0 : random.integer(0, kernel + 1); };
        const int row = inputs * high * wide;
        const float bound = 2 / std::sqrt(static_cast<float>(row));
        TestModel model{"Input in 0 1 x", turn % 5 == 0 ? "Flip source 1 1 x s -23300=1,1" : "Noop source 1 1 x s"};
        model.line(format("Convolution conv 1 1 s c 0={} 1={} 11={} 2={} 12={} 3={} 13={} 4={} 14={} 5=1 6={}", outputs,
                          wide, high, random.integer(1, 2), random.integer(1, 2), random.integer(1, 2),
                          random.integer(1, 3), pad(wide), pad(high), outputs * row));
        model.tagged(random.mat({outputs * row}, -bound, bound), random.pick({DataType::float32, DataType::float16}));
        model.raw(random.mat({outputs}));
        model.line(random.pick({"ReLU act 1 1 c y", "Swish act 1 1 c y", "TanH act 1 1 c y", "Concat act 2 1 c c y",
                                "Pooling act 1 1 c y 1=3 2=2 3=1"}));
        expect_backends_agree(model, {random.mat({inputs, random.integer(9, 30), random.integer(24, 230)})}, 2e-4F);
    }
}

TEST(CpuPlanarConvolution, AddsOperandsOfAnyLayout) {
    Random random;
    for (int turn = 0; turn < 16 && !HasFailure(); ++turn) {
        const int inputs = random.pick({3, 9}), outputs = random.integer(1, 8), kernel = random.pick({1, 3});
        const int height = random.integer(2, 40), width = random.integer(24, 100), row = inputs * kernel * kernel;
        TestModel model{"Input in 0 2 x given",
                        turn % 2 == 0 ? "Permute other 1 1 given r 0=4" : "Noop other 1 1 given r"};
        model.line(format("Convolution conv 1 1 x c 0={} 1={} 4={} 6={}", outputs, kernel, kernel / 2, outputs * row));
        model.tagged(random.mat({outputs * row})).line("BinaryOp add 2 1 c r y");
        const int rows = turn % 4 < 2 ? height : 1;
        expect_backends_agree(model,
                              {random.mat({inputs, height, width}),
                               random.mat(turn % 2 == 0 ? Shape{rows, width, outputs} : Shape{outputs, rows, width})});
    }
}

TEST(CpuPlanarConvolution, ConvertsItsResult) {
    Random random;
    const auto whole = [&](const Shape& shape) { return converted(random.mat(shape.as(DataType::int8), -2, 2)); };
    for (const int outputs : {1, 7, 24}) {
        TestModel model{"Input in 0 1 x",
                        format("Convolution conv 1 1 x c 0={} 1=3 3=2 4=1 6={}", outputs, outputs * 27),
                        "AbsVal size 1 1 c a", "Cast narrow 1 1 a h 0=1 1=2"};
        model.tagged(whole({outputs * 27}));
        expect_backends_agree(model, {whole({3, 41, 150})}, 0);
    }
}

TEST(CpuPatchConvolution, TakesAnyViewOfPlanes) {
    Random random;
    for (int turn = 0; turn < 24 && !HasFailure(); ++turn) {
        const int inputs = random.integer(1, 4), outputs = random.integer(64, 80);
        const int high = random.pick({1, 4, 8}), wide = random.pick({8, 9, 14}), row = inputs * high * wide;
        const float bound = 2 / std::sqrt(static_cast<float>(row));
        TestModel model{"Input in 0 1 x", random.pick({"Noop source 1 1 x s", "Flip source 1 1 x s -23300=2,0,2",
                                                       "Permute source 1 1 x s 0=1",
                                                       "Crop source 1 1 x s 0=3 1=1 3=-233 4=-233 5=-233"})};
        model.line(format("Convolution conv 1 1 s y 0={} 1={} 11={} 3={} 13={} 4={} 6={}", outputs, wide, high,
                          random.integer(8, wide), high, turn % 6 == 0 ? 1 : 0, outputs * row));
        model.tagged(random.mat({outputs * row}, -bound, bound));
        expect_backends_agree(model, {random.mat({inputs, random.integer(20, 60), random.integer(20, 60)})}, 2e-4F);
    }
}

// Only a band's own rows are in memory, although a dense plane is taken as one line.
TEST(CpuPlanarConvolution, ReadsNothingPastItsBand) {
    constexpr int height = 9, width = 31;
    const Mat x(width, height, 1), y(4 * width * height);
    graph::Builder builder;
    graph::Conv conv;
    conv.filter = Filter::of({4, 1, 1}, Random().mat({4, 1}));
    conv.windows[1].outputs = height, conv.windows[2].outputs = width;
    builder.keep(builder.conv(builder.input(graph::View::dense(Shape::of(x)), height * width), conv));
    const graph::Graph graph = std::move(builder).finish();

    static int readable = 0;
    cpu::Kernels kernels = cpu::best_kernels();
    kernels.planar_conv = [](const cpu::PlanarConv& work) { readable = work.wide.length; };
    cpu::WeightCache weights(kernels);
    const auto step = cpu::planar_step({kernels, weights, 1, false, nullptr, false}, graph.nodes.back());
    step->run_rows({graph.tensors, {}, {&x, 1}, {&y, 1}, nullptr, nullptr, 0}, 0, {2, 5});
    EXPECT_EQ(readable, 5 * width);
}

}  // namespace
}  // namespace dunnock::test
