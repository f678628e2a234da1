// Shapes large enough to be cut into several boxes, chunks and blocks, and dealt to threads in each way.
#include <cmath>

#include "core/convert.h"
#include "layer/cpu/tiers.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

struct Layout {
    int inputs, height, width, outputs, kernel, stride = 1, groups = 1, dilation = 1;
};

class CpuBlocking : public testing::TestWithParam<Layout> {
protected:
    // A pooling in front makes the input channels-last, and a residual and a Swish follow where they can.
    void check_convolution(DataType storage) {
        const Layout& l = GetParam();
        const bool int8 = storage == DataType::int8;
        const int row = l.inputs / l.groups * l.kernel * l.kernel;
        const float bound = int8 ? 127 : 1.7F / std::sqrt(static_cast<float>(row));
        TestModel model{"Input in 0 1 x", l.inputs > 4 ? "Pooling pool 1 1 x p 1=1" : "Noop pass 1 1 x p"};
        model.layer("ConvolutionDepthWise", {"p"}, {"c"},
                    format("0={} 1={} 2={} 3={} 4={} 5=1 6={} 7={} 8={}", l.outputs, l.kernel, l.dilation, l.stride,
                           l.kernel / 2 * l.dilation, l.outputs * row, l.groups, int8 ? 2 : 0));
        model.tagged(random.mat(Shape{l.outputs * row}.as(storage), -bound, bound), storage)
            .raw(random.mat({l.outputs}));
        if (int8) model.raw(mat({2}, {1000, 100}));
        model.line(l.inputs == l.outputs && l.stride == 1 ? "BinaryOp add 2 1 c p s" : "Noop skip 1 1 c s");
        model.line("Swish act 1 1 s y");
        expect_backends_agree(model, {random.mat({l.inputs, l.height, l.width})}, 2e-4F);
    }

    Random random;
};

TEST_P(CpuBlocking, Float16Weights) { check_convolution(DataType::float16); }
TEST_P(CpuBlocking, Int8) { check_convolution(DataType::int8); }

INSTANTIATE_TEST_SUITE_P(
    Convolutions, CpuBlocking,
    testing::Values(Layout{3, 70, 150, 24, 3, 2}, Layout{3, 9, 900, 8, 7, 2}, Layout{40, 45, 38, 40, 3},
                    Layout{144, 9, 10, 144, 3}, Layout{200, 5, 5, 210, 3}, Layout{64, 14, 14, 96, 3, 1, 2},
                    Layout{24, 40, 41, 144, 1}, Layout{600, 11, 11, 420, 1}, Layout{2000, 1, 1, 300, 1},
                    Layout{203, 1, 1, 203, 1}, Layout{72, 30, 31, 40, 1, 2}, Layout{20, 33, 33, 20, 3, 1, 1, 30},
                    Layout{58, 40, 160, 58, 3, 1, 58}, Layout{240, 19, 19, 240, 5, 2, 240},
                    Layout{48, 20, 20, 48, 3, 2, 6}, Layout{48, 13, 14, 64, 5, 1, 2}, Layout{40, 20, 21, 20, 3, 2, 20},
                    Layout{9, 20, 21, 27, 3, 1, 9}, Layout{36, 9, 11, 36, 5, 1, 18}, Layout{1, 37, 150, 1, 3},
                    Layout{3, 30, 71, 1, 5, 2}, Layout{2, 30, 71, 1, 3, 3}, Layout{37, 19, 23, 1, 3},
                    Layout{64, 19, 23, 1, 1}, Layout{272, 9, 10, 272, 3}));

// Two output lines share their input rows only if the window moves down as it moves across.
TEST(CpuDepthwise, SlidesAtAnyStridesAndPadding) {
    Random random;
    for (int turn = 0; turn < 60 && !HasFailure(); ++turn) {
        const int channels = random.pick({3, 16, 21, 40});
        TestModel model{"Input in 0 1 x", "Pooling pool 1 1 x p 1=1",
                        format("ConvolutionDepthWise conv 1 1 p y 0={} 1=3 12={} 3={} 13={} 4={} 14={} 5=1 6={} 7={}",
                               channels, random.pick({1, 1, 1, 2}), 1 + turn % 2, 1 + turn / 2 % 3,
                               random.integer(0, 4), random.integer(0, 4), 9 * channels, channels)};
        model.tagged(random.mat({9 * channels})).raw(random.mat({channels}));
        expect_backends_agree(model, {random.mat({channels, random.integer(5, 12), random.integer(3, 20)})});
    }
}

// Operands that bfloat16 holds exactly give float32's result. Others are within its rounding.
TEST(CpuBfloat16, RoundsOnlyTheOperandsOfProducts) {
    Random random;
    for (int turn = 0; turn < 20; ++turn) {
        const int inputs = 2 * random.integer(4, 40), outputs = random.integer(9, 80), kernel = random.integer(1, 3);
        const int row = inputs * kernel * kernel;
        const auto rounded = [](const Mat& mat) { return converted(converted(mat, DataType::bfloat16)); };
        const float bound = 1 / std::sqrt(static_cast<float>(row));
        TestModel model =
            TestModel::single("Convolution", format("0={} 1={} 3={} 4={} 5=1 6={} 18=0.5", outputs, kernel,
                                                    random.integer(1, 2), random.integer(0, 1), outputs * row));
        model.tagged(rounded(random.mat({outputs * row}, -bound, bound)),
                     random.pick({DataType::float32, DataType::float16}));
        model.raw(random.mat({outputs}));
        Option option = option_for(Backend::cpu, 3);
        option.precision = Precision::bf16;
        const Mat x = random.mat({inputs, random.integer(5, 20), random.integer(5, 20)});
        expect_close(run(model, {rounded(x)}, option), run(model, {rounded(x)}));
        expect_close(run(model, {x}, option), run(model, {x}), 0x1p-8F);
    }
}

TEST(CpuBfloat16, LeavesAnImageUnrounded) {
    Random random;
    TestModel model = TestModel::single("Convolution", "0=16 1=3 3=2 4=1 6=432");
    model.tagged(random.mat({432}));
    Option option = option_for(Backend::cpu, 2);
    option.precision = Precision::bf16;
    const std::vector x{random.mat({3, 30, 41})};
    expect_close(run(model, x, option), run(model, x), 1e-5F);
}

// Small whole numbers are exact in 16 bits, and so are their short sums.
TEST(CpuHalves, AreExactOnWholeNumbersAtEveryTier) {
    Random random;
    const auto whole = [&](const Shape& shape) { return converted(random.mat(shape.as(DataType::int8), -2, 2)); };
    for (int turn = 0; turn < 24; ++turn) {
        const int inputs = 2 * random.integer(4, 40), outputs = random.integer(9, 50), kernel = random.integer(1, 3);
        const int count = outputs * inputs * kernel * kernel;
        TestModel model = TestModel::single("Convolution", format("0={} 1={} 4={} 5=1 6={} 9={} 18=1.0", outputs,
                                                                  kernel, turn % 2, count, turn / 2 % 2));
        model.tagged(whole({count}), random.pick({DataType::float32, DataType::float16})).raw(whole({outputs}));
        const std::vector x{whole({inputs, random.integer(3, 9), random.integer(4, 9)})};
        const std::vector<Mat> right = run(model, x);
        Option option = option_for(Backend::cpu, 2);
        option.use_winograd_convolution = false;
        for (const std::string& tier : cpu::available_tiers()) {
            SCOPED_TRACE(format("{} on {}", model.param(), tier));
            cpu::set_tier_cap(tier);
            for (const Precision precision : {Precision::fp16, Precision::bf16}) {
                option.precision = precision;
                expect_close(run(model, x, option), right, 0);
            }
        }
        cpu::set_tier_cap("");
    }
}

TEST(CpuLines, ManySmallSlabsAreTransposed) {
    Random random;
    for (int turn = 0; turn < 12; ++turn) {
        const int width = random.pick({2, 3, 7, 15, 31}), axis = 1 + turn % 2;
        const Mat x = random.mat({random.integer(16, 150), random.integer(1, 17), width});
        for (const std::string& line :
             {format("Softmax op 1 1 x y 0={} 1=1", axis), format("CumulativeSum op 1 1 x y 0={}", axis),
              format("Reduction op 1 1 x y 0={} 1=0 -23303=1,{} 5=1", turn % 6, axis),
              std::string("StatisticsPooling op 1 1 x y 0=1")}) {
            expect_backends_agree({"Input in 0 1 x", line}, {x});
        }
        TestModel norm{"Input in 0 1 x",
                       format("{} norm 1 1 x n 0={}", turn % 3 == 0 ? "RMSNorm" : "LayerNorm", width)};
        norm.raw(random.mat({width}));
        if (turn % 3 != 0) norm.raw(random.mat({width}));
        expect_backends_agree(norm.line(turn % 2 == 0 ? "ReLU op 1 1 n y" : "BinaryOp op 2 1 n x y"), {x});
    }
}

TEST(CpuCopies, TakeShortRowsAndAnyOrderOfAxes) {
    Random random;
    for (int order = 0; order < 24; ++order) {
        const Mat x = random.mat({random.integer(2, 18), random.integer(2, 9), random.integer(5, 40), 2 + order});
        expect_backends_agree({"Input in 0 1 x", format("Permute op 1 1 x y 0={}", order)}, {x}, 0);
        expect_backends_agree({"Input in 0 1 x", format("Padding op 1 1 x y 0=1 2=2 3=1 4={}", order % 2)}, {x}, 0);
        expect_backends_agree({"Input in 0 1 x", "Permute op 1 1 x y 0=5"},
                              {random.mat({2 + order, random.integer(2, 70), random.integer(2, 40)})}, 0);
    }
}

TEST(CpuPlanes, AreHalved) {
    Random random;
    for (int turn = 0; turn < 24; ++turn) {
        const int height = random.integer(2, 40), width = random.integer(16, 100), mode = turn / 2 % 2;
        expect_backends_agree({"Input in 0 1 x", format("Pooling op 1 1 x y 0={} 1=2 2=2 5={}", turn % 2, mode)},
                              {random.mat({random.integer(1, 30), height, width})});
        expect_backends_agree({"Input in 0 1 x", format("Pooling3D op 1 1 x y 0={} 1=2 21=1 2=2 22=1 5=1", turn % 2)},
                              {random.mat({2, 3, height, width})});
    }
}

// Runs of pixels that end within a vector, from one channel on, with positions on both sides of the edges.
TEST(CpuSampling, BlendsFewChannels) {
    Random random;
    for (int turn = 0; turn < 20; ++turn) {
        const int channels = 1 + turn % 5, width = random.integer(3, 90);
        const TestModel model{"Input image 0 1 x", "Input grid 0 1 g",
                              format("GridSample op 2 1 x g y 0={} 1={}", 1 + turn % 2, 1 + turn % 3)};
        expect_backends_agree(model, {random.mat({channels, 6, 7}), random.mat({7, width, 2}, -1.3F, 1.3F)});
        expect_backends_agree(model, {random.mat({channels, 3, 6, 7}), random.mat({2, 3, width, 3}, -1.3F, 1.3F)});
    }
}

TEST(CpuSampling, BlendsManyChannels) {
    Random random;
    for (const int channels : {64, 83, 130}) {
        expect_backends_agree({"Input image 0 1 x", "Input grid 0 1 g", "GridSample op 2 1 x g y 0=3"},
                              {random.mat({channels, 6, 7}), random.mat({5, 9, 2})});
    }
}

TEST(CpuLines, SumExponentialsAlongAnyAxis) {
    Random random;
    for (int turn = 0; turn < 24; ++turn) {
        const int side = random.pick({5, 17, 40}), axis = turn % 3;
        const Mat x = random.mat({random.pick({side, 33}), side, side}, -4, 4);
        expect_backends_agree(
            {"Input in 0 1 x", format("Reduction op 1 1 x y 0=10 1={} -23303=1,{} 5=1", turn / 21, axis)}, {x});
        // Spelt out, with the peak taken along any axis, and with another reader of the powers.
        TestModel model{"Input in 0 1 x", format("Reduction peak 1 1 x m 0=4 1=0 -23303=1,{} 4=1 5=1", turn / 3 % 3),
                        "BinaryOp shift 2 1 x m d 0=1", "UnaryOp power 1 1 d e 0=7",
                        format("Reduction sum 1 1 e s 1=0 -23303=1,{} 4=1 5=1", axis)};
        expect_backends_agree(model.line(turn < 18 ? "Noop end 1 1 s y" : "BinaryOp end 2 1 e s y 0=3"), {x});
    }
}

TEST(CpuLines, LongAxesAreDealtToThreads) {
    Random random;
    for (const char* line :
         {"Pooling op 1 1 p y 0=1 4=1", "Pooling op 1 1 p y 0=0 4=1", "Softmax op 1 1 p y", "Softmax op 1 1 x y",
          "Softmax op 1 1 p y 0=2 1=1", "GroupNorm op 1 1 p y 0=4 1=40 3=0", "Permute op 1 1 p y 0=1",
          "LayerNorm op 1 1 x y 0=70 2=0", "ShuffleChannel op 1 1 p y 0=2", "MatMul op 2 1 p x y 0=1"}) {
        expect_backends_agree({"Input in 0 1 x", "Pooling pool 1 1 x p 1=1", line}, {random.mat({40, 60, 70})});
    }
}

}  // namespace
}  // namespace dunnock::test
