// Sizes that reach the paths which the small cases of the layer tests do not: several tiles, splits and long lines.
#include <cmath>

#include "gpu/each_gpu.h"

namespace dunnock::test {
namespace {

constexpr std::array precisions{Precision::fp32, Precision::fp16, Precision::bf16};

// Small whole numbers, which every precision holds and adds exactly.
Mat whole(Random& random, const Shape& shape, float bound) {
    Mat values = random.mat(shape, -bound, bound);
    for (float& value : elements(values)) value = std::round(value);
    return values;
}

Shape batched(Shape shape, int batch) {
    shape.batch = batch;
    return shape;
}

void expect_right(const TestModel& model, const std::vector<Mat>& inputs, const Option& option, float tolerance) {
    SCOPED_TRACE(format("{} on device {}\n{}on {}", name_of(option.precision), option.device_index, model.param(),
                        Shape::of(inputs[0])));
    expect_close(run(model, inputs, option), run(model, inputs), tolerance);
}

TEST_P(Gpu, ConvolutionsAreExactOnWholeNumbers) {
    for (int seed = 0; seed < 72 && !HasFailure(); ++seed) {
        Random random(seed);
        const bool int8 = seed / 9 % 4 == 3;
        const int groups = random.pick({1, 1, 1, 2}), kernel = random.pick({1, 1, 3, 2});
        const int inputs = random.pick({3, 16, 20, 48, 70}), outputs = groups * random.pick({5, 32, 66, 128});
        const Shape image =
            batched({groups * inputs, random.integer(4, 13), random.integer(4, 13)}, random.pick({1, 2}));
        const int weights = outputs * inputs * kernel * kernel;
        // The pooling lays its result out channels-last, as a real network's layers have it.
        TestModel model{"Input in 0 1 x", random.chance(0.8F) ? "Pooling pool 1 1 x y 1=2 2=1" : "Noop pass 1 1 x y"};
        model.layer("ConvolutionDepthWise", {"y"}, {"z"},
                    format("0={} 1={} 3={} 4={} 5=1 6={} 7={} 8={} 9={} 18={}", outputs, kernel, random.pick({1, 1, 2}),
                           random.integer(0, 1), weights, groups, int8 ? 2 : 0, random.integer(0, 1),
                           random.pick({"0.0", "0.0", "0.0", "2.0"})));
        model.tagged(whole(random, {weights}, 3), int8 ? DataType::int8 : DataType::float32)
            .raw(whole(random, {outputs}, 9));
        if (int8) model.raw(mat({1}, {1})).raw(mat({1}, {2}));
        expect_right(model, {whole(random, image, 4)}, option(precisions[seed / 3 % 3], seed), 0);
    }
}

// A thread takes a run of outputs, whose length depends on the stride and the dilation.
TEST_P(Gpu, DepthwiseConvolutionsAreExactAtEveryStrideAndDilation) {
    for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
        Random random(seed);
        const int channels = random.pick({6, 8}), width = random.integer(1, 7), height = random.integer(1, 3);
        const int weights = channels * width * height;
        const bool int8 = seed % 4 == 3;
        TestModel model =
            TestModel::single("ConvolutionDepthWise", format("0={} 1={} 11={} 2={} 3={} 4={} 6={} 7={} 8={} 9=1",
                                                             channels, width, height, 1 + seed % 3, 1 + seed / 3 % 5,
                                                             random.integer(0, 3), weights, channels, int8 ? 2 : 0));
        model.tagged(whole(random, {weights}, 3), int8 ? DataType::int8 : DataType::float32);
        if (int8) model.raw(mat({1}, {1})).raw(mat({1}, {2}));
        const Shape image = batched({channels, random.integer(7, 9), random.integer(19, 30)}, random.pick({1, 2}));
        expect_right(model, {whole(random, image, 4)}, option(Precision::fp32), 0);
    }
}

// On a card, small maps have kernels of their own.
TEST_P(Gpu, SquareDepthwiseFiltersAndPoolsAreExactOnSmallMaps) {
    for (int seed = 0; seed < 36 && !HasFailure(); ++seed) {
        Random random(seed);
        const int channels = random.pick({6, 8, 9}), size = 3 + seed % 2 * 2, weights = channels * size * size;
        TestModel model{"Input in 0 1 x",
                        format("Pooling pool 1 1 x y 1={} 2={} 3=1 5=1", random.integer(2, 4), random.integer(1, 2))};
        model.layer(
            "ConvolutionDepthWise", {"y"}, {"z"},
            format("0={} 7={} 1={} 2={} 3={} 4={} 14={} 5=1 6={}", channels, channels, size, random.integer(1, 2),
                   random.integer(1, 3), random.integer(0, 3), random.integer(0, 3), weights));
        model.tagged(whole(random, {weights}, 3)).raw(whole(random, {channels}, 9));
        const std::vector x{
            whole(random, batched({channels, random.integer(20, 22), random.integer(20, 22)}, random.pick({1, 2})), 4)};
        expect_right(model, x, option(precisions[seed / 4 % 3], seed), 0);
        if (GetParam() == Backend::cuda)
            expect_mentions(kernels_of(model, x, option()),
                            {"pool_small", size == 3 ? "depthwise_3x3" : "depthwise_5x5"});
    }
}

TEST_P(Gpu, SumsOfLinesThatLieSideBySideAreExact) {
    for (int seed = 0; seed < 16 && !HasFailure(); ++seed) {
        Random random(seed);
        const int columns = random.pick({4, 7, 24, 130}), rows = random.pick({2, 49, 520, 2100 + seed});
        const TestModel model = TestModel::single("Reduction", "0=0 1=0 2=0.5 -23303=1,1 5=1");
        const std::vector x{whole(random, batched({random.integer(1, 2), rows, columns}, random.pick({1, 2})), 3)};
        expect_right(model, x, option(Precision::fp32, seed), 0);
        expect_mentions(kernels_of(model, x, option()), {"sum_columns"});
    }
}

TEST_P(Gpu, DeepProductsAreSplitAndStayExact) {
    for (int seed = 0; seed < 6; ++seed) {
        Random random(seed);
        const int depth = 6000 + 8 * seed + seed % 2, rows = random.integer(5, 40), columns = random.integer(9, 40);
        TestModel model{"Input a 0 1 a", "Input b 0 1 b", "Input c 0 1 c", "MatMul product 2 1 a b p",
                        "BinaryOp sum 2 1 p c y"};
        const std::vector inputs{whole(random, {rows, depth}, 3), whole(random, {depth, columns}, 3),
                                 whole(random, {rows, columns}, 3)};
        expect_right(model, inputs, option(precisions[seed % 3]), 0);
        if (GetParam() == Backend::cuda)
            expect_mentions(kernels_of(model, inputs, option(precisions[seed % 3])), {"split"});
    }
}

TEST_P(Gpu, BlockQuantisedWeightsAgree) {
    for (int seed = 0; seed < 18; ++seed) {
        Random random(seed);
        const int bits = 4 + seed % 3 * 2, size = random.integer(0, 2), depth = random.integer(1, 700);
        const int outputs = random.integer(1, 50), rows = seed % 2 == 0 ? random.integer(1, 3) : 40;
        TestModel model =
            TestModel::single("Gemm", format("3=1 5=1 6=1 8={} 9={} 10=-1 18={}", outputs, depth, 100 * bits + size));
        model.int8(random.mat(Shape{outputs * divide_up(depth * bits, 8)}.as(DataType::int8), -127, 127));
        model.raw(random.mat({outputs * divide_up(depth, 32 << size)}, 200, 400));
        const Precision precision = seed < 12 ? Precision::fp32 : Precision::fp16;
        expect_right(model, {random.mat({rows, depth})}, option(precision, seed / 3), seed < 12 ? 1e-4F : 1e-2F);
    }
}

TEST_P(Gpu, AttentionIsFusedAndAgrees) {
    for (int seed = 0; seed < 27 && !HasFailure(); ++seed) {
        Random random(seed);
        const int groups = random.integer(1, 2), heads = groups * random.integer(1, 2),
                  queries = random.pick({1, 9, 70});
        const int keys = random.pick({2, 64, 150}), width = random.pick({8, 20, 64, 128}),
                  depth = random.pick({6, 24, 128});
        const bool masked = random.chance();
        // Through an activation, the operands are tensors that may be stored in 16 bits.
        TestModel model;
        for (const std::string name : {"q", "k", "v"}) model.input(name + "0").layer("AbsVal", {name + "0"}, {name});
        std::vector<std::string> operands{"q", "k", "v"};
        std::vector inputs{random.mat({heads, queries, width}), random.mat({groups, keys, width}),
                           random.mat({groups, keys, depth})};
        if (masked) {
            model.input(operands.emplace_back("mask"));
            inputs.push_back(random.mat({queries, keys}, -3, 3));
            for (int i = 0; i < queries; ++i) std::fill_n(inputs[3].row(i), random.integer(0, keys - 1), -INFINITY);
        }
        model.layer("SDPA", operands, {"y"}, format("5={} 6=0.5", masked));
        const Option chosen = option(precisions[seed / 3 % 3], seed);
        expect_right(model, inputs, chosen, std::array{1e-5F, 2e-3F, 2e-2F}[seed / 3 % 3]);
        if (seed % 9 == 3) expect_mentions(kernels_of(model, inputs, chosen), {"attention"});
    }
}

TEST_P(Gpu, LongLinesAgree) {
    Random random(1);
    for (int turn = 0; const Shape& shape : {Shape{2, 30001}, Shape{9001, 5}, Shape{700, 130}}) {
        for (const char* axis : {"0", "1"}) {
            const Mat x = whole(random, shape, 3);
            const Option chosen = option(Precision::fp32, turn++ / 2);
            for (const int kind : {0, 2, 4})
                expect_right(TestModel::single("Reduction", format("0={} 1=0 -23303=1,{} 5=1", kind, axis)), {x},
                             chosen, 0);
            expect_right(TestModel::single("CumulativeSum", format("0={}", axis)), {x}, chosen, 0);
            expect_right(TestModel::single("Softmax", format("0={} 1=1", axis)), {x}, chosen, 1e-6F);
        }
    }
}

TEST_P(Gpu, ColumnsLongEnoughToFillALargeCardAreSummedExactly) {
    Mat ones(4, 1080 * 1920);
    ones.fill(1.0F);
    expect_right(TestModel::single("Reduction", "0=0 1=0 -23303=1,0 5=1"), {ones}, option(), 0);
}

TEST_P(Gpu, ProductsOfFlippedMatricesAreExact) {
    Random random(1);
    for (const char* flipped : {"a", "b"}) {
        TestModel model{"Input left 0 1 a", "Input right 0 1 b", format("Flip flip 1 1 {} f -23300=1,0", flipped),
                        format("MatMul product 2 1 {} z 0=1", *flipped == 'a' ? "f b" : "a f")};
        expect_right(model, {whole(random, {20, 32}, 3), whole(random, {40, 32}, 3)}, option(), 0);
    }
}

TEST_P(Gpu, RecurrentLayersAgreeWhetherLoopedOrLaunchedByStep) {
    Random random(1);
    for (const auto& [units, steps] : {std::pair{12, 70}, {131, 3}}) {
        for (const auto& [type, gates, biases] : {std::tuple{"RNN", 1, 1}, {"GRU", 3, 4}, {"LSTM", 4, 4}}) {
            TestModel model = TestModel::single(type, format("0={} 1={}", units, gates * units * 5));
            model.tagged(random.mat({gates * units * 5})).tagged(random.mat({biases * units}));
            model.tagged(random.mat({gates * units * units}, -0.1F, 0.1F));
            expect_right(model, {random.mat(batched({steps, 5}, 2))}, option(), 1e-4F);
        }
    }
}

TEST_P(Gpu, AFeatureMaskKeepsALayerInFloat32) {
    // The value between the layers is past float16, and has more digits than bfloat16.
    const auto result = [&](Precision precision, int mask) {
        TestModel model{"Input in 0 1 x", "InnerProduct up 1 1 x y 0=1 2=1",
                        format("InnerProduct down 1 1 y z 0=1 2=1 31={}", mask)};
        model.tagged(mat({1}, {3072})).tagged(mat({1}, {0x1p-10F}));
        return run(model, {mat({1}, {127})}, option(precision))[0][0];
    };
    EXPECT_EQ(result(Precision::fp16, 1), 381);
    EXPECT_EQ(result(Precision::fp16, 2), 381);
    EXPECT_EQ(result(Precision::bf16, 4), 381);
    if (GetParam() == Backend::cuda) {
        EXPECT_TRUE(std::isinf(result(Precision::fp16, 4)));
    }
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, Gpu, testing::Values(Backend::cuda, Backend::vulkan),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace dunnock::test
