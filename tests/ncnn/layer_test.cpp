#include "layer_type.h"
#include "support.h"

namespace ncnn {

// y = x * weights + offset. It learns its flags from its parameters, as many of ncnn's own layers do.
class Affine : public Layer {
public:
    int load_param(const ParamDict& pd) override {
        params = pd;
        offset = pd.get(0, 0.F);
        one_blob_only = support_inplace = support_packing = true;
        return 0;
    }
    int load_model(const ModelBin& mb) override {
        weights = mb.load(2, 1, 1);
        return weights.empty() ? -100 : 0;
    }
    int create_pipeline(const Option& /*opt*/) override { return note("create "); }
    int destroy_pipeline(const Option& /*opt*/) override { return note("destroy "); }

    using Layer::forward_inplace;
    int forward_inplace(Mat& blob, const Option& opt) const override {
        seen = opt;
        for (int i = 0; i < blob.w; i++) blob[i] = blob[i] * weights[i] + offset;
        return 0;
    }

    int note(const char* event) const {
        if (userdata != nullptr) *static_cast<std::string*>(userdata) += event;
        return 0;
    }

    ParamDict params;
    float offset = 0;
    Mat weights;
    mutable Option seen;
};
DEFINE_LAYER_CREATOR(Affine)
DEFINE_LAYER_DESTROYER(Affine)

}  // namespace ncnn

namespace {

constexpr const char* affine_graph =
    "7767517\n2 2\nInput i 0 1 x -23330=4,1,2,1,1\nAffine a 1 1 x y 0=0.5 -23301=2,7,8\n";

int load_weights(ncnn::Net& net, const Floats& weights) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(weights.data());
    return net.load_model(ncnn::DataReaderFromMemory(bytes));
}

// Gives its input's second half as a view, and the softmax of its first half from a layer that it owns.
struct Halves : ncnn::Layer {
    using Layer::forward;
    int forward(const std::vector<ncnn::Mat>& in, std::vector<ncnn::Mat>& out, const ncnn::Option& opt) const override {
        const int half = in[0].w / 2;
        out[1] = in[0].range(half, half);
        return softmax->forward(in[0].range(0, half), out[0], opt);
    }

    std::unique_ptr<ncnn::Layer> softmax{ncnn::create_layer_cpu(ncnn::LayerType::Softmax)};
};
DEFINE_LAYER_CREATOR(Halves)

// Marks which of its two forms ran.
struct Either : ncnn::Layer {
    Either() { one_blob_only = support_inplace = true; }

    using Layer::forward, Layer::forward_inplace;
    int forward(const ncnn::Mat& in, ncnn::Mat& out, const ncnn::Option& /*opt*/) const override {
        out.create_like(in);
        out.fill(1.F);
        return 0;
    }
    int forward_inplace(ncnn::Mat& blob, const ncnn::Option& /*opt*/) const override {
        blob.fill(2.F);
        return 0;
    }
};
DEFINE_LAYER_CREATOR(Either)

struct Idle : ncnn::Layer {};
DEFINE_LAYER_CREATOR(Idle)

}  // namespace

TEST(NcnnLayer, LivesAsInNcnn) {
    std::string events;
    {
        ncnn::Net net;
        const auto destroyer = [](ncnn::Layer* layer, void* userdata) {
            *static_cast<std::string*>(userdata) += "delete";
            ncnn::Affine_layer_destroyer(layer, userdata);
        };
        ASSERT_EQ(net.register_custom_layer("Affine", ncnn::Affine_layer_creator, destroyer, &events), 0);
        EXPECT_EQ(net.custom_layer_to_index("Affine"), ncnn::LayerType::CustomBit);
        ASSERT_EQ(net.load_param_mem(affine_graph), 0);
        ASSERT_EQ(load_weights(net, {2, 3}), 0);
        const ncnn::Mat x = counting(ncnn::Mat(2));
        EXPECT_EQ(run(net, x), (Floats{0.5, 3.5}));
        EXPECT_EQ(values(x), (Floats{0, 1}));

        const auto& layer = *static_cast<ncnn::Affine*>(net.layers()[1]);
        EXPECT_EQ(layer.type + layer.name, "Affinea");
        EXPECT_EQ(layer.tops, std::vector<int>{1});
        EXPECT_EQ(extents(layer.bottom_shapes.at(0)), (Extents{1, 2, 1, 1, 1, 1}));
        EXPECT_EQ(layer.params.get(1, ncnn::Mat()).row<int>(0)[1], 8);
        EXPECT_EQ(layer.params.type(2), 0);
    }
    EXPECT_EQ(events, "create destroy delete");
}

TEST(NcnnLayer, IsListedAfreshWhenWeightsAreLoadedAgain) {
    ncnn::Net net;
    net.register_custom_layer("Affine", ncnn::Affine_layer_creator);
    ASSERT_EQ(net.load_param_mem(affine_graph), 0);
    for (const float weight : {3.F, 5.F}) {
        ASSERT_EQ(load_weights(net, {0, weight}), 0);
        static_cast<ncnn::Affine*>(net.mutable_layers()[1])->offset = 1;
        EXPECT_EQ(run(net, counting(ncnn::Mat(2))), (Floats{1, weight + 1}));
    }
}

TEST(NcnnLayer, SeesTheAppsOptionsButIsNotAskedToPack) {
    ncnn::PoolAllocator pool;
    ncnn::Net net;
    net.opt.use_fp16_storage = true;
    net.opt.use_sgemm_convolution = false;
    net.opt.blob_allocator = &pool;
    net.register_custom_layer("Affine", ncnn::Affine_layer_creator);
    ASSERT_EQ(net.load_param_mem(affine_graph) || load_weights(net, {1, 1}), 0);
    ncnn::Extractor ex = net.create_extractor();
    ex.set_num_threads(3);
    ncnn::Mat y;
    ASSERT_EQ(ex.input("x", counting(ncnn::Mat(2))) || ex.extract("y", y), 0);

    const ncnn::Option& seen = static_cast<ncnn::Affine*>(net.layers()[1])->seen;
    EXPECT_EQ(seen.num_threads, 3);
    EXPECT_EQ(seen.blob_allocator, &pool);
    EXPECT_NE(seen.workspace_allocator, nullptr);
    EXPECT_FALSE(seen.use_sgemm_convolution || seen.use_packing_layout || seen.use_fp16_storage);
}

TEST(NcnnLayer, TakesListsAndMayGiveViews) {
    ncnn::Net net;
    net.register_custom_layer("Halves", Halves_layer_creator);
    ASSERT_EQ(net.load_param_mem("7767517\n2 3\nInput i 0 1 x\nHalves h 1 2 x y z\n"), 0);
    ncnn::Mat y, z;
    {
        ncnn::Mat x = counting(ncnn::Mat(4));
        x[0] = 1;
        ncnn::Extractor ex = net.create_extractor();
        ASSERT_EQ(ex.input("x", x) || ex.extract("y", y) || ex.extract("z", z), 0);
        x.fill(0.F);
    }
    EXPECT_EQ(values(y), (Floats{0.5, 0.5}));
    EXPECT_EQ(values(z), (Floats{2, 3}));
}

TEST(NcnnLayer, LightModePrefersToRunInPlace) {
    ncnn::Net net;
    net.register_custom_layer("Either", Either_layer_creator);
    ASSERT_EQ(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nEither e 1 1 x y\n"), 0);
    EXPECT_EQ(run(net, counting(ncnn::Mat(1))), Floats{2});
    net.opt.lightmode = false;
    EXPECT_EQ(run(net, counting(ncnn::Mat(1))), Floats{1});
}

TEST(NcnnLayer, FailuresNameTheirCause) {
    const Log log;
    ncnn::Net net;
    EXPECT_EQ(net.register_custom_layer("Affine", nullptr), -1);
    EXPECT_TRUE(log.mentions("creator of a custom layer is null"));

    net.register_custom_layer("Affine", ncnn::Affine_layer_creator);
    EXPECT_EQ(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nAffine a 1 1 x y 0=half\n"), -1);
    EXPECT_TRUE(log.mentions("half"));

    net.register_custom_layer(ncnn::LayerType::ReLU, Idle_layer_creator);
    ASSERT_EQ(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nReLU r 1 1 x y\n"), 0);
    ncnn::Extractor ex = net.create_extractor();
    ncnn::Mat y;
    ex.input("x", counting(ncnn::Mat(2)));
    EXPECT_EQ(ex.extract("y", y), -1);
    EXPECT_TRUE(log.mentions("ReLU has no forward"));
}

TEST(NcnnLayer, ABuiltinOneRunsAlone) {
    EXPECT_EQ(ncnn::create_layer("Nothing"), nullptr);
    EXPECT_EQ(ncnn::create_layer_vulkan("ReLU"), nullptr);

    const ncnn::Option opt;
    ncnn::Layer* op = ncnn::create_layer("Bias");
    ncnn::ParamDict pd;
    pd.set(0, 1);
    ncnn::Mat weights[1] = {ncnn::Mat(1)};
    weights[0].fill(10.F);
    ASSERT_EQ(op->load_param(pd) || op->load_model(ncnn::ModelBinFromMatArray(weights)) || op->create_pipeline(opt), 0);
    EXPECT_TRUE(op->one_blob_only);

    ncnn::Mat whole = counting(ncnn::Mat(2, 1, 3));
    ncnn::Mat first = whole.channel_range(0, 1), last = whole.channel_range(2, 1);
    ASSERT_EQ(op->forward_inplace(first, opt) || op->forward(first, last, opt), 0);
    EXPECT_EQ(values(whole), (Floats{10, 11, 2, 3, 20, 21}));
    op->destroy_pipeline(opt);
    delete op;

    const std::unique_ptr<ncnn::Layer> add(ncnn::create_layer_naive("BinaryOp"));
    std::vector<ncnn::Mat> sums(1);
    ASSERT_EQ(add->load_param(ncnn::ParamDict()) || add->forward({first, last}, sums, opt), 0);
    EXPECT_EQ(values(sums[0]), (Floats{30, 32}));
    sums[0] = whole.channel_range(1, 1);
    ASSERT_EQ(add->forward({first, last}, sums, opt), 0);
    EXPECT_EQ(values(whole), (Floats{10, 11, 30, 32, 20, 21}));
}
