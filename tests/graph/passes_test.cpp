#include "graph/passes/passes.h"

#include "graph/builder.h"
#include "support/support.h"

namespace dunnock::graph {
namespace {

class Passes : public testing::Test {
protected:
    // Channels-last, as a convolution leaves it.
    Value image(int channels) { return conv(b.input(View::dense({3, 10, 12}), 360), channels, 1); }

    Value conv(const Value& x, int outputs, int kernel) {
        const FilterShape shape{outputs, x[0], kernel * kernel};
        Conv conv;
        conv.filter = Filter::of(shape, random.mat({outputs, shape.row_length()}));
        for (const int axis : {1, 2}) conv.windows[axis] = {.kernel = kernel, .outputs = x[axis] - kernel + 1};
        return b.conv(x, conv);
    }

    Value by_channel(const Value& x) { return b.constant(random.mat({x[0], 1, 1})); }

    Graph optimized(const Value& result) {
        b.keep(result);
        Graph graph = std::move(b).finish();
        optimize(graph);
        plan_arena(graph);
        return graph;
    }

    test::Random random;
    Builder b;
};

TEST_F(Passes, FoldNormalisationIntoTheConvAndChainTheRest) {
    const Value x = image(8);
    Value y = conv(x, 8, 1);
    y = b.add(b.mul(y, by_channel(y)), by_channel(y));
    const Graph graph = optimized(b.map(b.add(x, y), {Op::tanh}));
    ASSERT_EQ(graph.nodes.size(), 2);
    const Node& node = graph.nodes[1];
    EXPECT_FALSE(std::get<Conv>(node.primitive).scale.empty());
    ASSERT_EQ(node.chain.size(), 2);
    EXPECT_EQ(node.chain[0].operand, 1);
    EXPECT_EQ(node.chain[1].function.op, Op::tanh);
}

TEST_F(Passes, FoldWithoutChangingTheLayersOwnBias) {
    const Mat bias = test::mat({2}, {1, 2});
    const Value x = b.input(View::dense({3}), 3);
    const Value y = b.linear(x, {Filter::of({2, 3, 1}, random.mat({2, 3})), {}, {}, bias});
    const Graph graph = optimized(b.mul(b.add(b.mul(y, 2), 1), b.constant(test::mat({2}, {10, 100}))));
    const Conv& folded = std::get<Conv>(graph.nodes.at(0).primitive);
    EXPECT_EQ(test::values_of(folded.scale), (std::vector<float>{20, 200}));
    EXPECT_EQ(test::values_of(folded.bias), (std::vector<float>{30, 500}));
    EXPECT_EQ(test::values_of(bias), (std::vector<float>{1, 2}));
}

TEST_F(Passes, MapOverNoResultOfAnEarlierLayer) {
    const Value x = image(8);
    b.set_origin(1);
    const Graph graph = optimized(b.add(b.map_over(x, {Op::tanh}), x));
    EXPECT_EQ(graph.nodes.back().chain.size(), 2);
}

TEST_F(Passes, KeepTheOrderOfOperandsThatFuseWithNothing) {
    const Value x = image(8);
    const Graph graph = optimized(b.sub(x, b.mean(x, 0b110)));
    EXPECT_EQ(graph.nodes.back().chain[0].function.op, Op::sub);
}

TEST_F(Passes, RecogniseAGateSpelledAsTwoLayers) {
    const Value x = image(8);
    const Graph graph = optimized(b.mul(x, b.map(x, {Op::sigmoid})));
    ASSERT_EQ(graph.nodes.size(), 1);
    ASSERT_EQ(graph.nodes[0].chain.size(), 1);
    EXPECT_EQ(graph.nodes[0].chain[0].function.op, Op::swish);
}

TEST_F(Passes, FoldAConstantBorderIntoTheWindows) {
    const Value padded = b.pad(image(8), std::array{0, 1, 2}, std::array{0, 1, 0}, b.full({1}, 0.5F));
    const Graph graph = optimized(conv(padded, 4, 3));
    ASSERT_EQ(graph.nodes.size(), 2);
    const Conv& folded = std::get<Conv>(graph.nodes[1].primitive);
    EXPECT_EQ(folded.windows[2].pad, 2);
    EXPECT_EQ(folded.pad_value, 0.5F);
}

TEST(PaddingLayers, VanishBeforeAConvolution) {
    test::Random random;
    for (int seed = 0; seed < 40; ++seed) {
        const int channels = random.pick({1, 3, 8}), groups = random.pick({1, channels}), kernel = random.integer(1, 3);
        const int weights = channels * channels / groups * kernel * kernel;
        test::TestModel model;
        model.input("x").layer("Padding", {"x"}, {"p"},
                               format("0={} 1=1 2={} 3={} 5={}", random.integer(0, 2), random.integer(0, 2),
                                      random.integer(0, 2), random.pick({"0.0", "0.5"})));
        model.layer("ConvolutionDepthWise", {"p"}, {"y"},
                    format("0={} 1={} 3={} 6={} 7={}", channels, kernel, random.integer(1, 2), weights, groups));
        model.tagged(random.mat({weights}));
        const Mat x = random.mat({channels, random.integer(2, 20), random.integer(3, 20)});
        test::expect_backends_agree(model, {x});

        Net net;
        model.load(net);
        std::vector<StepProfile> steps;
        Extractor extractor = net.create_extractor(test::option_for(dunnock::Backend::cpu));
        extractor.set_profile(&steps);
        Mat y;
        test::check(extractor.input("x", x)), test::check(extractor.extract("y", y));
        for (const StepProfile& step : steps)
            EXPECT_EQ(std::count(step.layers.begin(), step.layers.end(), net.layers()[1]->name), 0);
    }
}

TEST_F(Passes, WriteNestedConcatsInPlace) {
    Value all = image(8);
    for (int block = 0; block < 3; ++block) all = b.concat(std::array{all, conv(all, 4, 1)}, 0);
    const Graph graph = optimized(conv(all, 2, 1));
    EXPECT_EQ(graph.nodes.size(), 5);
    EXPECT_EQ(graph.arena_bytes, round_up(20 * 10 * 12 * sizeof(float), 256));
}

TEST_F(Passes, CancelPermutesAndReshapes) {
    const Value rows = b.reshape(image(8).permute({1, 2, 0}), {120, 8});
    EXPECT_EQ(optimized(b.keep_dense(rows)).nodes.size(), 1);
}

TEST_F(Passes, DropWhatNoOutputNeeds) {
    const Value x = image(8);
    conv(x, 8, 3);
    EXPECT_EQ(optimized(x).nodes.size(), 1);
}

TEST_F(Passes, FinishInAnOperandThatNothingElseReads) {
    const Value x = image(8), shared = conv(x, 8, 1), own = b.mul(x, x);
    b.keep(shared);
    Graph graph = optimized(b.add(b.mul(shared, x), b.mul(own, shared)));
    finish_in_place(graph);
    const Node &last = graph.nodes.back(), &before = graph.nodes[graph.nodes.size() - 2];
    EXPECT_EQ(before.outputs[0].tensor, last.outputs[0].tensor);
    EXPECT_EQ(std::count(last.inputs.begin(), last.inputs.end(), last.outputs[0]), 1);
}

TEST_F(Passes, ReuseTheArenaAlongAChain) {
    Value x = image(8);
    for (int layer = 0; layer < 20; ++layer) x = conv(x, 8, 1);
    EXPECT_EQ(optimized(x).arena_bytes, 2 * sizeof(float) * 8 * 10 * 12);
}

}  // namespace
}  // namespace dunnock::graph
