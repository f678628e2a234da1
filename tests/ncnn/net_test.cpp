#include "support.h"

namespace {

constexpr const char* product_graph = "7767517\n2 2\nInput i 0 1 x -23330=4,1,2,1,1\nInnerProduct p 1 1 x y 0=1 2=2\n";
// A zero tag, then weights that half precision cannot hold.
constexpr float product_weights[] = {0, 5, 1.000244140625F};

const unsigned char* bytes_of(const void* memory) { return static_cast<const unsigned char*>(memory); }

void expect_product(ncnn::Net& net) {
    ASSERT_EQ(net.load_param_mem(product_graph), 0);
    ASSERT_EQ(net.load_model(bytes_of(product_weights)), sizeof product_weights);
    EXPECT_EQ(run(net, counting(ncnn::Mat(2))), Floats{product_weights[2]});
}

}  // namespace

TEST(NcnnNet, HalfPrecisionSwitchesDoNotLowerThePrecision) {
    ncnn::Net net;
    EXPECT_FALSE(net.opt.use_fp16_storage || net.opt.use_fp16_packed || net.opt.use_fp16_arithmetic);
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = net.opt.use_bf16_storage = true;
    expect_product(net);
}

TEST(NcnnNet, VulkanIsUsedOnlyWhereThereIsADevice) {
    ncnn::Net net;
    EXPECT_EQ(net.vulkan_device(), nullptr);
    net.opt.use_vulkan_compute = true;
    expect_product(net);
    const int count = ncnn::get_gpu_count();
    EXPECT_EQ(net.opt.use_vulkan_compute, count > 0);
    EXPECT_EQ(net.vulkan_device(), ncnn::get_gpu_device());
    EXPECT_EQ(ncnn::get_gpu_device(count), nullptr);
    EXPECT_EQ(strlen(ncnn::get_gpu_info().device_name()) > 0, count > 0);
    if (count == 0) return;

    ncnn::VkBlobAllocator blobs(ncnn::get_gpu_device());
    net.opt.blob_vkallocator = &blobs;
    net.opt.staging_vkallocator = ncnn::get_gpu_device()->acquire_staging_allocator();
    net.set_vulkan_device(ncnn::get_gpu_device(0));
    expect_product(net);

    const Log log;
    net.set_vulkan_device(count);
    EXPECT_EQ(net.load_model(bytes_of(product_weights)), 0U);
    EXPECT_TRUE(log.mentions("device_index"));
}

TEST(NcnnNet, LoadsFromAReaderOfTheAppsOwn) {
    struct Zeros : ncnn::DataReader {
        size_t read(void* buffer, size_t size) const override {
            memset(buffer, 0, size);
            return size;
        }
    };
    ncnn::Net net;
    const unsigned char* text = bytes_of(product_graph);
    ASSERT_EQ(net.load_param(ncnn::DataReaderFromMemory(text)) || net.load_model(Zeros()), 0);
    EXPECT_EQ(run(net, counting(ncnn::Mat(2))), Floats{0});
    EXPECT_EQ(values(ncnn::ModelBinFromDataReader(Zeros()).load(1, 2, 0)), (Floats{0, 0}));
}

TEST(NcnnNet, LoadsABinaryGraphFromMemory) {
    const int graph[] = {7767517, 2, 2, /* Input */ 16, 0, 1, 0, -233, /* UnaryOp */ 41, 1, 1, 0, 1, 0, 1, -233};
    ncnn::Net net;
    ASSERT_EQ(net.load_param(bytes_of(graph)), sizeof graph);
    ncnn::Extractor ex = net.create_extractor();
    ncnn::Mat y;
    ASSERT_EQ(ex.input(net.input_indexes()[0], counting(ncnn::Mat(2))) || ex.extract(net.output_indexes()[0], y), 0);
    EXPECT_EQ(values(y), (Floats{0, -1}));
}

TEST(NcnnNet, DescribesItsGraph) {
    ncnn::Net net;
    EXPECT_TRUE(net.layers().empty());
    expect_product(net);
    EXPECT_STREQ(net.input_names()[0], "x");
    EXPECT_STREQ(net.output_names()[0], "y");
    const ncnn::Blob& x = net.blobs()[0];
    EXPECT_EQ(std::tie(x.name, x.producer, x.consumer, x.shape.w), std::make_tuple("x", 0, 1, 2));

    const ncnn::Layer* product = net.layers()[1];
    EXPECT_EQ(product->type, "InnerProduct");
    ncnn::Mat y;
    ASSERT_EQ(product->forward(counting(ncnn::Mat(2)), y, net.opt), 0);
    EXPECT_EQ(values(y), Floats{product_weights[2]});
    net.clear();
    EXPECT_TRUE(net.layers().empty() && net.blobs().empty());
}

TEST(NcnnNet, AFailureIsAPlainIntAndIsLogged) {
    const Log log;
    ncnn::Net net;
    static_assert(std::is_same_v<decltype(net.load_param("")), int>);
    EXPECT_EQ(net.load_param("missing.param"), -1);
    EXPECT_TRUE(log.mentions("missing.param"));
}
