// Replays, contexts and what crosses between host and device.
#include <future>
#include <utility>

#include "gpu/each_gpu.h"
#include "graph/random_graph.h"

namespace dunnock::test {
namespace {

std::vector<Mat> fresh_inputs(const RandomGraph& graph, Random& random) {
    std::vector<Mat> inputs;
    for (const Mat& input : graph.inputs) inputs.push_back(random.mat(Shape::of(input)));
    return inputs;
}

// Later runs replay a recording, in which only the dependencies order the launches.
TEST_P(Gpu, ReplaysAgreeOnNewInputs) {
    for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
        const RandomGraph graph(seed + 2000000, 24, false);
        SCOPED_TRACE(format("seed {}\n{}", seed, graph.model.param()));
        Net net;
        net.opt = option(Precision::fp32, seed);
        graph.model.load(net);
        Random random(seed);
        for (int turn = 0; turn < 3; ++turn) {
            const std::vector<Mat> inputs = fresh_inputs(graph, random);
            expect_close(run(net, inputs), run(graph.model, inputs), 1e-3F);
        }
    }
}

TEST_P(Gpu, ThreadsShareANet) {
    const RandomGraph graph(5, 12, false);
    Net net;
    net.opt = option();
    graph.model.load(net);
    std::vector<std::future<void>> threads;
    for (int seed = 0; seed < 4; ++seed) {
        threads.push_back(std::async(std::launch::async, [&, seed] {
            Random random(seed);
            for (int turn = 0; turn < 5; ++turn) {
                const std::vector<Mat> inputs = fresh_inputs(graph, random);
                expect_close(run(net, inputs), run(graph.model, inputs), 1e-3F);
            }
        }));
    }
    for (auto& thread : threads) thread.get();
}

TEST_P(Gpu, WorkingMemoryGrowsUnderRecordedPlans) {
    const TestModel model = TestModel::single("Softmax");
    Net net;
    net.opt = option();
    model.load(net);
    Random random(1);
    for (const int length : {10, 10, 10, 70000, 10, 10, 70000}) {
        const Mat x = random.mat({length});
        expect_close(run(net, {x}), run(model, {x}));
    }
}

TEST_P(Gpu, TheProfileShowsEachCrossing) {
    const TestModel model{"Input in 0 1 x", "Sigmoid before 1 1 x y",
                          "YoloDetectionOutput head 1 1 y boxes 0=1 1=1 -23304=2,1.0,1.0"};
    EXPECT_EQ(kernels_of(model, {Random(1).mat({6, 2, 2})}, option()), "upload;map;download;host YoloDetectionOutput;");
}

TEST_P(Gpu, ATrunkStaysOnTheDeviceBetweenExtractions) {
    Net net;
    net.opt = option();
    TestModel{"Input in 0 1 x", "Softmax trunk 1 1 x t", "Split fork 1 2 t a b", "ReLU left 1 1 a y",
              "Sigmoid right 1 1 b z"}
        .load(net);
    Extractor extractor = net.create_extractor();
    Mat result;
    check(extractor.input("x", mat({2}, {3, 3})));
    check(extractor.extract("y", result));
    std::vector<StepProfile> steps;
    extractor.set_profile(&steps);
    check(extractor.extract("z", result));
    ASSERT_EQ(steps.size(), 2U);
    EXPECT_EQ(steps[0].kernel + " " + steps[1].kernel, "map download");
    expect_close(result, mat({2}, {0.622459F, 0.622459F}));
}

TEST_P(Gpu, ACacheNeverLeavesTheDevice) {
    const TestModel model = TestModel::single("SDPA", "7=1", 5, 3);
    Net net;
    net.opt = option();
    model.load(net);
    Random random(1);
    std::array<DeviceMat, 2> caches;
    std::vector<Mat> want(3);
    for (int step = 0; step < 4; ++step) {
        const std::vector inputs{random.mat({2, 1, 8}), random.mat({2, 1, 8}), random.mat({2, 1, 8}), want[1], want[2]};
        want = run(model, inputs);
        Extractor extractor = net.create_extractor();
        std::vector<StepProfile> steps;
        extractor.set_profile(&steps);
        for (int i = 0; i < 3; ++i) check(extractor.input(format("in{}", i).c_str(), inputs[i]));
        check(extractor.input("in3", caches[0]));
        check(extractor.input("in4", caches[1]));
        Mat result;
        check(extractor.extract("out0", result));
        check(extractor.extract("out1", caches[0]));
        check(extractor.extract("out2", caches[1]));
        expect_close(result, want[0]);
        std::int64_t crossed = 0;
        for (const StepProfile& done : steps) crossed += done.kernel.ends_with("load") ? done.bytes : 0;
        EXPECT_EQ(crossed, 4 * 16 * 4) << "three inputs and one result, at step " << step;
        check(extractor.extract("out2", result));
        expect_close(result, want[2], 0);
    }
}

TEST_P(Gpu, ObjectsMayEndInAnyOrder) {
    const TestModel model = TestModel::single("AbsVal");
    std::array order{0, 1, 2};
    do {
        auto net = std::make_unique<Net>();
        net->opt = option();
        model.load(*net);
        auto extractor = std::make_unique<Extractor>(net->create_extractor());
        DeviceMat result;
        check(extractor->input("in0", mat({2}, {-1, 2})));
        check(extractor->extract("out0", result));
        for (const int which : order) {
            if (which == 0) net.reset();
            if (which == 1) extractor.reset();
            if (which != 2) continue;
            Net other;
            other.opt = option();
            model.load(other);
            Extractor reader = other.create_extractor();
            Mat values;
            check(reader.input("in0", std::exchange(result, {})));
            check(reader.extract("in0", values));
            expect_close(values, mat({2}, {1, 2}), 0);
        }
    } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(Gpu, MisplacedTensorsAndMissingDevicesAreExplained) {
    const TestModel model = TestModel::single("AbsVal");
    Option missing = option();
    missing.device_index = 99;
    expect_mentions(failure_of(model, {}, missing), {"device_index is 99", name_of(GetParam())});

    Net net;
    net.opt = option();
    model.load(net);
    Extractor extractor = net.create_extractor();
    DeviceMat tensor;
    check(extractor.input("in0", mat({1}, {1})));
    check(extractor.extract("out0", tensor));
    tensor.device_index = 7;
    expect_mentions(extractor.input("in0", tensor).message(), {"'in0'", "device 7", "device 0"});
    net.opt.backend = Backend::cpu;
    expect_mentions(net.create_extractor().input("in0", tensor).message(), {"GPU", "cpu"});
}

}  // namespace
}  // namespace dunnock::test
