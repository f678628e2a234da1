#include <cmath>

#include "core/convert.h"
#include "gpu/each_gpu.h"
#include "graph/random_graph.h"
#include "vulkan/fixture.h"

namespace dunnock::test {
namespace {

class VulkanResults : public VulkanDevice {
protected:
    static void expect_agreement(const TestModel& model, const std::vector<Mat>& inputs, float tolerance,
                                 Precision precision = Precision::fp32) {
        SCOPED_TRACE(model.param());
        expect_close(run(model, inputs, option(precision)), run(model, inputs), tolerance);
    }
};
RUN_ON_EACH_VULKAN_LEVEL(VulkanResults);

// Small whole numbers, so that every precision is exact.
Mat whole(Random& random, const Shape& shape) { return converted(random.mat(shape.as(DataType::int8), -2, 2)); }

TestModel convolution(Random& random, int inputs, int outputs, int kernel, bool int8) {
    const int count = outputs * inputs * kernel * kernel;
    TestModel model = TestModel::single(
        "Convolution", format("0={} 1={} 4={} 5=1 6={} 8={}", outputs, kernel, kernel / 2, count, int8 ? 1 : 0));
    model.tagged(whole(random, {count}), int8 ? DataType::int8 : DataType::float32).raw(whole(random, {outputs}));
    if (int8) model.raw(random.mat({outputs}, 1, 1)).raw(mat({1}, {1}));
    return model;
}

TEST_P(VulkanResults, RandomGraphsAgreeWithTheReference) {
    for (int seed = 0; seed < 3; ++seed) {
        const bool exact = seed == 0;
        const RandomGraph graph(seed + (GetParam() ? 100 : 200), 10, exact);
        expect_agreement(graph.model, graph.inputs, exact ? 0 : 1e-3F);
    }
}

// The shapes are ragged, and between them they take each tile and a split depth.
TEST_P(VulkanResults, ProductsAreExactOnEveryTileAndInEveryType) {
    Random random(1);
    std::string kernels;
    for (const auto& [side, inputs, outputs] : {std::array{3, 301, 30}, {7, 21, 126}, {21, 5, 29}, {22, 18, 127}}) {
        const Mat image = whole(random, {inputs, side, side + 1});
        expect_agreement(convolution(random, inputs, outputs, 3, false), {image}, 0);
        expect_agreement(convolution(random, inputs, outputs, 3, false), {image}, 0, Precision::fp16);
        expect_agreement(convolution(random, inputs, outputs, 3, true), {image}, 0);
        kernels += kernels_of(convolution(random, inputs, outputs, 3, false), {image}, option());
    }
    if (GetParam() || !list_devices(Backend::vulkan)[0].software) return;  // other devices make other choices
    expect_mentions(kernels, {"64x128", "256x32", "128x64", "split"});
}

TEST_P(VulkanResults, ALaunchMayHaveMoreGroupsThanADispatch) {
    if (!GetParam()) GTEST_SKIP() << "only the baseline's limit is known";
    expect_agreement(TestModel::single("Pooling", "1=2"), {Random().mat({1, 2900, 2900})}, 0);
}

TEST_P(VulkanResults, LongWorkIsSeveralSubmissions) {
    if (GetParam() || !list_devices(Backend::vulkan)[0].software) GTEST_SKIP() << "a GPU takes far more at a time";
    Random random(3);
    const std::vector inputs{whole(random, {256, 48, 48})};
    const TestModel model = convolution(random, 256, 256, 3, false);
    Option exact = option_for(Backend::cpu);
    exact.use_winograd_convolution = false;
    const std::vector<Mat> want = run(model, inputs, exact);
    Net net;
    net.opt = option();
    model.load(net);
    expect_close(run(net, inputs), want, 0);
    const Intercept<&vulkan::Api::QueueSubmit> submissions;
    expect_close(run(net, inputs), want, 0);
    EXPECT_GT(submissions.calls, 1);
}

// Vulkan promises little about its own functions, so the shaders have theirs.
TEST_P(VulkanResults, FunctionsAreAccurateOverAWideRange) {
    if (GetParam()) GTEST_SKIP() << "it is the same shader";
    std::vector<float> values{0, 0.5F, 1, 1.5F, 2.5F, 6, 88, 1e4F};
    for (int power = -60; power < 20; ++power) values.push_back(std::pow(1.23F, static_cast<float>(power)));
    for (const float value : std::vector(values)) values.push_back(-value);
    const Mat x = mat({std::ssize(values)}, values);

    std::vector<std::pair<const char*, std::string>> layers;
    for (int op = 0; op < 28; ++op) layers.emplace_back("UnaryOp", format("0={}", op));
    for (const int op : {6, 9, 10, 11, 12}) {  // pow, atan2, each also reversed, and fmod
        for (const float y : {-3.0F, 0.75F}) layers.emplace_back("BinaryOp", format("0={} 1=1 2={}", op, y));
    }
    TestModel model{"Input in 0 1 x"};
    std::vector<std::string> results;
    for (const auto& [type, params] : layers)
        model.layer(type, {"x"}, {results.emplace_back(format("y{}", results.size()))}, params);
    expect_agreement(model.layer("Concat", results, {"all"}), {x}, 1e-5F);
}

}  // namespace
}  // namespace dunnock::test
