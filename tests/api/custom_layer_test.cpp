#include <functional>
#include <stdexcept>

#include "support/each_backend.h"
#include "support/files.h"

namespace dunnock::test {
namespace {

// x * weight + parameter 0, in place. It writes its life story to the string that it is given.
class Affine : public Layer {
public:
    explicit Affine(std::string* story = nullptr) : story_(story) { one_blob_only = support_inplace = true; }

    int load_param(const ParamDict& params) override {
        shift_ = params.get(0, 0.F);
        return note("param ");
    }
    int load_model(const ModelBin& weights) override {
        weight_ = weights.load(1, ModelBin::tagged);
        return note("model ");
    }
    int create_pipeline(const Option& /*opt*/) override { return note("create "); }
    int destroy_pipeline(const Option& /*opt*/) override { return note("destroy "); }
    int forward_inplace(Mat& blob, const Option& /*opt*/) const override {
        for (float& x : elements(blob)) x = x * weight_[0] + shift_;
        return 0;
    }

private:
    int note(const char* event) {
        if (story_ != nullptr) *story_ += event;
        return 0;
    }

    std::string* story_;
    float shift_ = 0;
    Mat weight_;
};
DEFINE_LAYER_CREATOR(Affine)
DEFINE_LAYER_DESTROYER(Affine)

using Forward = std::function<int(const std::vector<Mat>& in, std::vector<Mat>& out)>;

struct Calling : Layer {
    int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& /*opt*/) const override {
        return (*call)(in, out);
    }
    const Forward* call = nullptr;
};

class CustomLayer : public EachBackend {
protected:
    // The type "Custom".
    void define(Forward forward) {
        forward_ = std::move(forward);
        const auto create = [](void* call) -> Layer* {
            auto* layer = new Calling;
            layer->call = static_cast<const Forward*>(call);
            return layer;
        };
        check(net.register_custom_layer("Custom", create, nullptr, &forward_));
    }

    std::string failure() {
        TestModel::single("Custom").load(net);
        Extractor extractor = net.create_extractor();
        Mat out;
        check(extractor.input(0, mat({1}, {1})));
        return extractor.extract(1, out).message();
    }

private:
    Forward forward_;
};
RUN_ON_EACH_BACKEND(CustomLayer);

TEST_P(CustomLayer, RunsBetweenBuiltInLayersWithoutChangingItsInput) {
    check(net.register_custom_layer("Affine", Affine_layer_creator, Affine_layer_destroyer));
    TestModel{"Input in 0 1 x", "Affine a 1 1 x h 0=1", "ReLU r 1 1 h g", "Affine b 1 1 g y", "AbsVal c 1 1 g z"}
        .fp16(mat({1}, {2}))
        .tagged(mat({1}, {10}))
        .load(net);
    Shape shape{1};
    shape.batch = 2;
    const Mat x = mat(shape, {-3, 2});
    expect_close(run(net, {x}), {mat(shape, {0, 50}), mat(shape, {0, 5})}, 0);
    expect_close(x, mat(shape, {-3, 2}), 0);
    EXPECT_NE(dynamic_cast<Affine*>(net.layers().at(1)), nullptr);
    EXPECT_EQ(net.layers().at(3)->name, "b");
}

TEST_P(CustomLayer, LivesAsLongAsItsLastExtractor) {
    std::string story;
    const auto create = [](void* text) -> Layer* { return new Affine(static_cast<std::string*>(text)); };
    const auto destroy = [](Layer* layer, void* text) {
        *static_cast<std::string*>(text) += "delete";
        delete layer;
    };
    check(net.register_custom_layer("Affine", create, destroy, &story));
    TestModel::single("Affine").tagged(mat({1}, {2})).load(net);
    {
        const Extractor extractor = net.create_extractor();
        net.clear();
        EXPECT_EQ(story, "param model create ");
    }
    EXPECT_EQ(story, "param model create destroy delete");
}

TEST_P(CustomLayer, ReplacesABuiltInLayerByNameOrIndex) {
    check(net.register_custom_layer("ReLU", Affine_layer_creator));
    check(net.register_custom_layer(LayerType::TanH, Affine_layer_creator));
    TestModel{"Input in 0 1 x", "ReLU a 1 1 x h", "TanH b 1 1 h y"}
        .tagged(mat({1}, {2}))
        .tagged(mat({1}, {3}))
        .load(net);
    EXPECT_EQ(run(net, {mat({1}, {-1})})[0][0], -6);
}

TEST_P(CustomLayer, IsFoundByItsIndexInABinaryGraph) {
    check(net.register_custom_layer("Affine", Affine_layer_creator));
    check(net.register_custom_layer(LayerType::CustomBit | 7, Affine_layer_creator));
    EXPECT_EQ(net.custom_layer_to_index("Affine"), LayerType::CustomBit);
    const std::string graph = bytes_of({7767517, 3,    3,   LayerType::Input,
                                        0,       1,    0,   -233,  //
                                        256,     1,    1,   0,
                                        1,       -233, 263, 1,
                                        1,       1,    2,   0,
                                        1,       -233});
    const std::string weights = TestModel().tagged(mat({1}, {2})).tagged(mat({1}, {3})).weights();
    check(net.load_param_bin_mem(graph.data(), graph.size()));
    check(net.load_model_mem(weights.data(), weights.size()));
    EXPECT_EQ(run(net, {mat({1}, {1})})[0][0], 7);
    EXPECT_NE(net.register_custom_layer(200, Affine_layer_creator), 0);
    EXPECT_NE(net.register_custom_layer("Null", nullptr), 0);
}

TEST_P(CustomLayer, MayHaveNoInputsOrNoOutputsAndReturnScratchMemory) {
    float scratch = 0;
    define([&](const std::vector<Mat>& /*in*/, std::vector<Mat>& out) {
        out.at(0) = Mat(1, &++scratch);
        return 0;
    });
    TestModel{"Custom one 0 1 a", "Custom two 0 1 b", "Custom sink 1 0 a", "Concat both 2 1 a b y"}.load(net);
    expect_close(run(net, {})[0], mat({2}, {1, 2}), 0);
}

TEST_P(CustomLayer, MayTakeEmptyInputsAndReturnViewsOrNothing) {
    define([](const std::vector<Mat>& in, std::vector<Mat>& out) {
        out[0] = in[0].range(1, 2);
        return in[1].empty() ? 0 : -1;
    });
    TestModel{"Input in 0 2 x unfed", "AbsVal a 1 1 x h", "Custom c 2 2 h unfed y none"}.load(net);
    expect_close(run(net, {mat({3}, {-1, -2, -3})}), {mat({2}, {2, 3}), Mat()}, 0);
}

TEST_P(CustomLayer, ItsFailuresBecomeErrors) {
    define([](const std::vector<Mat>&, std::vector<Mat>&) { return -7; });
    expect_mentions(failure(), {"Custom_1", "returned -7"});
    define([](const std::vector<Mat>&, std::vector<Mat>&) -> int { throw std::runtime_error("no licence"); });
    expect_mentions(failure(), {"Custom_1", "no licence"});

    check(net.register_custom_layer("Affine", Affine_layer_creator));
    expect_mentions(net.load_param_mem(TestModel::single("Affine", "0=word").param().c_str()).message(), {"'word'"});
    check(net.load_param_mem(TestModel::single("Affine").param().c_str()));
    expect_mentions(net.load_model_mem("", 0).message(), {"Affine_1", "truncated"});
    check(net.register_custom_layer("Affine", [](void*) -> Layer* { return nullptr; }));
    expect_mentions(net.load_param_mem(TestModel::single("Affine").param().c_str()).message(), {"returned null"});
}

}  // namespace
}  // namespace dunnock::test
