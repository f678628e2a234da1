#include <set>
#include <utility>

#include "support/each_backend.h"

namespace dunnock::test {
namespace {

using Layers = std::multiset<std::string>;

// t = 2x, then a = 3t and b = 5t.
class Extracting : public EachBackend {
protected:
    Extractor fed(float x) {
        TestModel{"Input in 0 1 x", "InnerProduct trunk 1 1 x t 0=1 2=1", "Split fork 1 2 t t0 t1",
                  "InnerProduct left 1 1 t0 a 0=1 2=1", "InnerProduct right 1 1 t1 b 0=1 2=1"}
            .tagged(mat({1}, {2}))
            .tagged(mat({1}, {3}))
            .tagged(mat({1}, {5}))
            .load(net);
        Extractor extractor = net.create_extractor();
        extractor.set_profile(&steps_);
        check(extractor.input("x", mat({1}, {x})));
        return extractor;
    }

    // The layers with weights that have run since the last call.
    Layers computed() {
        Layers layers;
        for (const StepProfile& step : std::exchange(steps_, {})) {
            if (step.macs == 0 && !step.kernel.starts_with("host")) continue;
            layers.insert(step.layers.begin(), step.layers.end());
        }
        layers.erase("fork");
        return layers;
    }

    // Convolutions, a residual and a pool, for any height and width.
    void load_network() {
        Random random;
        TestModel{"Input in 0 1 x", "Convolution a 1 1 x h 0=8 1=3 4=1 6=216 9=1", "Convolution b 1 1 h g 0=8 1=1 6=64",
                  "BinaryOp sum 2 1 g h s", "Pooling pool 1 1 s y 1=2 2=2"}
            .tagged(random.mat({216}))
            .fp16(random.mat({64}))
            .load(net);
    }

private:
    std::vector<StepProfile> steps_;
};
RUN_ON_EACH_BACKEND(Extracting);

TEST_P(Extracting, ASharedTrunkIsComputedOnce) {
    Extractor extractor = fed(1);
    EXPECT_EQ(extract(extractor, "a")[0], 6);
    EXPECT_EQ(computed(), (Layers{"trunk", "left"}));
    EXPECT_EQ(extract(extractor, "b")[0], 10);
    EXPECT_EQ(extract(extractor, "a")[0], 6);
    EXPECT_EQ(computed(), Layers{"right"});
}

TEST_P(Extracting, AnInnerBlobRunsNothingAfterIt) {
    Extractor extractor = fed(1);
    EXPECT_EQ(extract(extractor, "t")[0], 2);
    EXPECT_EQ(computed(), Layers{"trunk"});
}

TEST_P(Extracting, AnInnerBlobCanBeReadAfterItsDescendants) {
    for (const bool light : {true, false}) {
        Extractor extractor = fed(1);
        extractor.set_light_mode(light);
        std::vector<Mat> heads;
        check(extractor.extract({"b", "a", "b"}, heads));
        expect_close(heads, {mat({1}, {10}), mat({1}, {6}), mat({1}, {10})}, 0);
        EXPECT_EQ(extract(extractor, "t")[0], 2);
    }
}

TEST_P(Extracting, FeedingAnInnerBlobCutsOffItsAncestors) {
    Extractor extractor = fed(1);
    extractor.clear();
    check(extractor.input("t", mat({1}, {7})));
    EXPECT_EQ(extract(extractor, "b")[0], 35);
    EXPECT_EQ(computed(), Layers{"right"});
}

TEST_P(Extracting, ASecondInputGivesASecondResultAndLeavesTheFirst) {
    Extractor extractor = fed(1);
    const Mat first = extract(extractor, "a");
    Extractor copy = extractor;
    check(extractor.input("x", mat({1}, {2})));
    EXPECT_EQ(extract(extractor, "b")[0], 20);
    EXPECT_EQ(extract(extractor, "a")[0], 12);
    EXPECT_EQ(extract(copy, "b")[0], 10);
    EXPECT_EQ(first[0], 6);
}

TEST_P(Extracting, MistakesAreNamedAndTheExtractorGoesOn) {
    Extractor extractor = fed(1);
    Mat out;
    expect_mentions(extractor.extract("left", out).message(), {"'left'", "name of a layer", "'a'"});
    expect_mentions(extractor.input("data", out).message(), {"'data'", "inputs are 'x'", "'a', 'b'"});
    expect_mentions(extractor.extract(99, out).message(), {"99"});
    extractor.clear();
    expect_mentions(extractor.extract("a", out).message(), {"'x'", "not fed"});
    check(extractor.input("x", mat({2}, {1, 2})));
    expect_mentions(extractor.extract("a", out).message(), {"'trunk'", "[2]"});
    check(extractor.input("x", mat({1}, {1})));
    EXPECT_EQ(extract(extractor, "a")[0], 6);
}

TEST_P(Extracting, ExternalInputIsNeitherChangedNorReturned) {
    TestModel{"Input in 0 1 x", "ReLU act 1 1 x y", "Noop same 1 1 x z"}.load(net);
    std::vector<float> memory{-1, 2};
    std::vector<Mat> out = run(net, {Mat(2, memory.data())});
    expect_close(out, {mat({2}, {0, 2}), mat({2}, {-1, 2})}, 0);
    out[1].fill(9.F);
    EXPECT_EQ(memory, (std::vector<float>{-1, 2}));
}

TEST_P(Extracting, Int8IsWidenedUnlessAskedForRaw) {
    TestModel::single("Quantize", "0=1").raw(mat({1}, {10})).load(net);
    Extractor extractor = net.create_extractor();
    check(extractor.input("in0", mat({2}, {1, -100})));
    EXPECT_EQ(extract(extractor, "out0", 1).type, DataType::int8);
    EXPECT_EQ(extract(extractor, "out0")[1], -127);
}

TEST_P(Extracting, ABatchGivesEachSampleItsOwnResult) {
    load_network();
    Shape shape{3, 6, 5};
    shape.batch = 4;
    const Mat batch = Random().mat(shape), results = run(net, {batch})[0];
    ASSERT_EQ(results.n, 4);
    for (int sample = 0; sample < 4; ++sample) expect_close(results.batch(sample), run(net, {batch.batch(sample)})[0]);
}

TEST_P(Extracting, AForecastNeedsOnlyShapes) {
    load_network();
    Extractor extractor = net.create_extractor();
    const auto forecast_for = [&](int side) {
        Forecast forecast;
        check(extractor.input("x", Mat(side, side, 3, nullptr)));
        check(extractor.forecast(forecast));
        return forecast;
    };
    const Forecast small = forecast_for(10), large = forecast_for(1000);
    EXPECT_EQ(Shape::of(small.shapes.at(1)), (Shape{8, 10, 10}));
    EXPECT_EQ(Shape::of(large.shapes.at(4)), (Shape{8, 500, 500}));
    EXPECT_GE(large.bytes, sizeof(float) * 8 * 500 * 500);
    EXPECT_LT(small.bytes, large.bytes);
    Mat out;
    expect_mentions(extractor.extract("y", out).message(), {"without data"});
}

TEST_P(Extracting, AForecastSeesPastHostLayersWhoseShapesAreFixed) {
    TestModel{"Input in 0 2 x box", "ReLU a 1 1 x h", "ROIAlign pool 2 1 h box p 0=800 1=600", "ReLU b 1 1 p y",
              "torch.masked_select pick 2 1 y y z"}
        .load(net);
    Extractor extractor = net.create_extractor();
    check(extractor.input("x", Mat(4, 3, 125, nullptr)));
    check(extractor.input("box", Mat(4, nullptr)));
    Forecast forecast;
    check(extractor.forecast(forecast));
    EXPECT_EQ(Shape::of(forecast.shapes.at(4)), (Shape{125, 600, 800}));
    EXPECT_EQ(forecast.shapes.at(5).dims, 0);
    EXPECT_GE(forecast.bytes, 2 * sizeof(float) * 125 * 600 * 800);
}

}  // namespace
}  // namespace dunnock::test
