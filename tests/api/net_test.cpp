#include <cstdio>

#include "support/files.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

using Names = std::vector<std::string>;

// y = factor * x
TestModel scaling(float factor) {
    return TestModel{"Input in 0 1 x", "InnerProduct fc 1 1 x y 0=1 2=1"}.tagged(mat({1}, {factor}));
}

float apply(const Net& net, float x) { return run(net, {mat({1}, {x})})[0][0]; }

Status load_weights(Net& net, const std::string& bytes) { return net.load_model_mem(bytes.data(), bytes.size()); }

std::string run_failure(const Net& net) { return net.create_extractor().input(0, Mat(1)).message(); }

Names names(const std::vector<const char*>& list) { return {list.begin(), list.end()}; }

TEST(Net, LoadsFromPathsThatAreNotAscii) {
    const TemporaryFile param("模型 é.param", scaling(3).param()), weights("模型 é.bin", scaling(3).weights());
    Net net;
    check(net.load_param(param.path()));
    check(net.load_model(weights.path()));
    EXPECT_EQ(apply(net, 2), 6);
    EXPECT_EQ(take_warnings(), Names{});
}

TEST(Net, LoadsAGraphAndWeightsFromOneStream) {
    const std::string binary = bytes_of({7767517, 2, 2, LayerType::Input, 0, 1, 0, -233,  //
                                         LayerType::InnerProduct, 1, 1, 0, 1, 0, 1, 2, 1, -233});
    const std::string half = TestModel().fp16(mat({1}, {3})).weights();
    for (const std::string& weights : {scaling(3).weights(), half}) {
        for (const std::string& graph : {scaling(3).param(), binary}) {
            const TemporaryFile both("both", graph + weights);
            std::FILE* file = std::fopen(both.path(), "rb");
            Net net;
            EXPECT_EQ((graph == binary ? net.load_param_bin(file) : net.load_param(file)).message(), "");
            EXPECT_EQ(net.load_model(file).message(), "");
            std::fclose(file);
            EXPECT_EQ(apply(net, 2), 6);
        }
    }
}

TEST(Net, LoadsFromMemoryAndKeepsNoPointerToIt) {
    const std::string text = scaling(3).param();
    const std::vector<char> unterminated(text.begin(), text.end() - 1);
    std::string weights = "." + scaling(3).weights();
    Net net;
    check(net.load_param_mem(unterminated.data(), unterminated.size()));
    EXPECT_EQ(net.load_model(reinterpret_cast<const unsigned char*>(weights.data()) + 1), 8U);
    weights.assign(weights.size(), '\0');
    EXPECT_EQ(apply(net, 2), 6);
}

TEST(Net, LoadsTextFromAReaderThatOnlyScansOrOnlyReads) {
    struct Partial : DataReader {
        Partial(const DataReader& inner, bool scans) : inner(inner), scans(scans) {}
        int scan(const char* format, void* item) const override { return scans ? inner.scan(format, item) : 0; }
        std::size_t read(void* buffer, std::size_t size) const override { return scans ? 0 : inner.read(buffer, size); }
        const DataReader& inner;
        bool scans;
    };
    const std::string name(700, 'n'), text = TestModel{"Input in 0 1 " + name}.param();
    for (const bool scans : {false, true}) {
        const auto* cursor = reinterpret_cast<const unsigned char*>(text.c_str());
        const DataReaderFromMemory memory(cursor);
        Net net;
        check(net.load_param(Partial(memory, scans)));
        EXPECT_EQ(names(net.input_names()), Names{name});
    }
}

TEST(Net, ListsItsBlobsAndLayers) {
    Net net;
    TestModel{"Input in 0 2 a b", "BinaryOp sum 2 1 a b s -23330=5,3,4,5,1,6 31=2", "Split fork 1 2 s y z"}.load(net);
    EXPECT_EQ(names(net.input_names()), (Names{"a", "b"}));
    EXPECT_EQ(names(net.output_names()), (Names{"y", "z"}));
    EXPECT_EQ(net.output_indexes(), (std::vector<int>{3, 4}));
    const Blob& blob = net.blobs().at(2);
    EXPECT_EQ(std::tuple(blob.name, blob.producer, blob.consumer), std::tuple("s", 1, 2));
    EXPECT_EQ(Shape::of(blob.shape), (Shape{6, 5, 4}));
    const Layer& layer = *net.layers().at(1);
    EXPECT_EQ(std::tuple(layer.name, layer.typeindex, layer.featmask), std::tuple("sum", LayerType::BinaryOp, 2));
    std::vector<Mat> out(1);
    EXPECT_EQ(layer.forward({mat({1}, {1}), mat({1}, {2})}, out, net.opt), 0);
    EXPECT_EQ(out[0][0], 3);
    net.clear();
    EXPECT_TRUE(net.layers().empty() && net.blobs().empty() && net.input_names().empty());
}

TEST(Net, OnlyAGraphWithoutWeightsRunsWithoutLoadModel) {
    Net net;
    expect_mentions(run_failure(net), {"load_param was not called"});
    check(net.load_param_mem(TestModel::single("AbsVal").param().c_str()));
    EXPECT_EQ(apply(net, -2), 2);
    check(net.load_param_mem(scaling(3).param().c_str()));
    expect_mentions(run_failure(net), {"load_model was not called"});
    check(load_weights(net, scaling(3).weights()));
    EXPECT_EQ(apply(net, 2), 6);
}

TEST(Net, SaysWhatFailedAndCanBeUsedAgain) {
    const TemporaryFile param("m.param", scaling(3).param());
    Net net;
    expect_mentions(net.load_param("no/such.param").message(), {"no/such.param", "No such file"});
    expect_mentions(net.load_model(param.path()).message(), {"load_param failed", "no/such.param"});
    expect_mentions(run_failure(net), {"load_param failed"});
    expect_mentions(net.load_param(testing::TempDir().c_str()).message(), {"folder"});
    expect_mentions(net.load_param(static_cast<const char*>(nullptr)).message(), {"null"});
    expect_mentions(net.load_param(static_cast<std::FILE*>(nullptr)).message(), {"null"});
    check(net.load_param(param.path()));
    expect_mentions(net.load_model(param.path()).message(), {"expected weights", "text graph"});
    expect_mentions(load_weights(net, std::string(6, 0)).message(), {"'fc'", "truncated"});
    expect_mentions(run_failure(net), {"load_model failed", "'fc'"});
    net.opt.num_threads = 0;
    expect_mentions(load_weights(net, scaling(3).weights()).message(), {"num_threads"});
    net.opt.num_threads = 1;
    check(load_weights(net, scaling(3).weights()));
    EXPECT_EQ(apply(net, 2), 6);
}

TEST(Net, ExtractorsKeepTheModelThatTheyWereMadeFrom) {
    auto net = std::make_unique<Net>();
    scaling(3).load(*net);
    const char* input = net->input_names()[0];
    std::vector<Extractor> extractors{net->create_extractor()};
    check(load_weights(*net, scaling(4).weights()));
    EXPECT_STREQ(input, "x");
    extractors.push_back(net->create_extractor());
    scaling(5).load(*net);
    extractors.push_back(net->create_extractor());
    net.reset();
    for (float factor = 3; Extractor & extractor : extractors) {
        Mat y;
        check(extractor.input("x", mat({1}, {1})));
        check(extractor.extract("y", y));
        EXPECT_EQ(y[0], factor++);
    }
}

TEST(Net, LeftoverWeightsAreAWarning) {
    Net net;
    check(net.load_param_mem(scaling(3).param().c_str()));
    check(load_weights(net, scaling(3).weights() + "twelve bytes"));
    expect_mentions(take_warnings().at(0), {"12 bytes are left over"});
}

TEST(Net, LayersPastAStaleCountAreNeverLostInSilence) {
    Net net;
    check(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nReLU a 1 1 x h\nAbsVal b 1 1 h y\n"));
    EXPECT_EQ(names(net.output_names()), Names{"h"});
    expect_mentions(take_warnings().at(0), {"graph:5", "counts 2", "has 3", "all are loaded"});
    Extractor extractor = net.create_extractor();
    Mat y;
    check(extractor.input("x", mat({1}, {2})));
    check(extractor.extract("y", y));
    EXPECT_EQ(y[0], 2);
    check(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nReLU a 1 1 x h\ntorch.topk b 1 1 h y\n"));
    EXPECT_EQ(names(net.output_names()), Names{"h"});
    expect_mentions(take_warnings().at(0), {"left out"});
}

TEST(Net, AnOutputThatItsLayerLacksIsNamed) {
    for (const std::string type : {"Noop", "Reduction"}) {
        Net net;
        TestModel{"Input i 0 1 x", type + " most 1 2 x value place"}.load(net);
        expect_mentions(take_warnings().at(0), {"graph:4", "'place' is never computed", "'most'"});
        Extractor extractor = net.create_extractor();
        Mat out;
        check(extractor.input("x", mat({1}, {2})));
        expect_mentions(extractor.extract("place", out).message(), {"'place' is never computed", "'most'"});
        check(extractor.extract("value", out));
        EXPECT_EQ(out[0], 2);
    }
}

TEST(Net, DoubtfulWiringIsAWarning) {
    Net net;
    TestModel{"Input i 0 1 x", "ReLU a 1 1 typo x"}.load(net);
    const Names warnings = take_warnings();
    expect_mentions(warnings.at(0), {"'typo'", "no earlier layer"});
    expect_mentions(warnings.at(1), {"'x'", "output again"});
}

TEST(Net, EveryUnknownTypeIsListedOnce) {
    const std::string message =
        failure_of({"Input i 0 1 x", "Foo a 1 1 x b", "Foo c 1 1 b d", "torch.topk e 1 2 d f g", "Bar h 1 1 f y"});
    expect_mentions(
        message, {"'Foo' (line 4), 'torch.topk' (line 6), 'Bar' (line 7)", "could not convert torch.topk and dropped"});
    EXPECT_EQ(failure_of({"Foo a 0 1 x"}).find("pnnx"), std::string::npos);
}

TEST(Net, BadParametersAndBlobCountsNameTheLayer) {
    expect_mentions(failure_of(TestModel::single("ReLU", "0=0,1")), {"graph:4", "ReLU_1", "parameter 0", "'0,1'"});
    expect_mentions(failure_of(TestModel::single("Convolution", "0=four 1=1 6=4")), {"'four'"});
    expect_mentions(failure_of(TestModel::single("ReLU", "", 0, 1)), {"ReLU_0", "0 inputs"});
    expect_mentions(failure_of(TestModel::single("ReLU", "", 1, 0)), {"0 outputs"});
    EXPECT_EQ(failure_of(TestModel::single("ReLU", "20=unused"), {mat({1}, {1})}), "");
}

TEST(Net, AnOutputThatNoLayerCanProduceDoesNotStopTheOthers) {
    expect_close(run(TestModel::single("AbsVal", "", 1, 2), {mat({1}, {-1})}), {mat({1}, {1})}, 0);
}

TEST(Net, RunsAChainOfTwentyThousandLayers) {
    TestModel model;
    model.input("b0");
    for (int i = 0; i < 20000; ++i) model.layer("BinaryOp", {format("b{}", i)}, {format("b{}", i + 1)}, "1=1 2=1");
    for (const Backend backend : {Backend::reference, Backend::cpu}) {
        EXPECT_EQ(run(model, {mat({1}, {0})}, option_for(backend))[0][0], 20000);
    }
}

}  // namespace
}  // namespace dunnock::test
