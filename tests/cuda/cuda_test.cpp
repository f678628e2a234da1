// What only the emulated driver can show: injected failures, and counts of calls.
#include <cuda.h>
#include <dlfcn.h>

#include <set>
#include <utility>

#include "cuda/emulator/controls.h"
#include "gpu/each_gpu.h"
#include "layer/cuda/launch.h"

namespace dunnock::test {
namespace {

emulator::Controls* find_controls() {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* function = driver != nullptr ? dlsym(driver, "dunnock_emulator_controls") : nullptr;
    return function != nullptr ? reinterpret_cast<emulator::Controls* (*)()>(function)() : nullptr;
}

class Cuda : public testing::Test {
protected:
    Cuda() {
        model.line("Input in 0 1 x")
            .line("Convolution stem 1 1 x y 0=8 1=3 5=1 6=216 9=1")
            .line("Softmax last 1 1 y z");
        model.tagged(random.mat({216})).raw(random.mat({8}));
    }

    void SetUp() override {
        if (controls == nullptr) GTEST_SKIP() << "the driver is not the emulator";
        run(model, inputs, option_for(Backend::cuda));  // opens the device
    }

    emulator::Controls* controls = find_controls();
    Random random{1};
    TestModel model;
    const std::vector<Mat> inputs{random.mat({3, 6, 6})};
};

TEST(CudaWithoutADriver, IsAnErrorThatSaysWhy) {
    if (!list_devices(Backend::cuda).empty()) GTEST_SKIP() << "there is a driver";
    expect_mentions(failure_of(TestModel{"Input in 0 1 x"}, {}, option_for(Backend::cuda)), {"cuda"});
    EXPECT_NE(best_backend(), Backend::cuda);
}

TEST_F(Cuda, DevicesAreListedAndChosen) {
    const std::vector<DeviceInfo> devices = list_devices(Backend::cuda);
    ASSERT_EQ(devices.size(), 4U);
    EXPECT_EQ(devices[1].name, "emulated sm_75");
    EXPECT_EQ(best_backend(), Backend::cuda);
    // An sm_75 has no bfloat16.
    Option option = option_for(Backend::automatic);
    option.precision = Precision::bf16;
    expect_mentions(kernels_of(model, inputs, option), {"gemm bfloat16"});
    option.device_index = 1;
    expect_mentions(kernels_of(model, inputs, option), {"gemm float32"});
}

// The small devices take large tiles for small products.
TEST_F(Cuda, EveryTileIsRightInEveryType) {
    std::string seen;
    const std::array<int, 3> sizes[] = {{13, 30, 1120},  {14, 31, 4208}, {30, 31, 602},   {31, 62, 208},
                                        {60, 62, 208},   {61, 63, 4208}, {125, 31, 1120}, {250, 28, 64},
                                        {125, 60, 602},  {250, 64, 208}, {510, 62, 1120}, {250, 252, 1120},
                                        {125, 126, 2400}};
    for (int turn = 0; turn < 8 * std::ssize(sizes) && !HasFailure(); ++turn) {
        const auto [rows, columns, depth] = sizes[turn / 8];
        const int type = turn % 4;
        TestModel product =
            TestModel::single("InnerProduct", format("0={} 2={} 8={}", columns, columns * depth, type == 3 ? 2 : 0));
        product.tagged(random.mat(Shape{columns * depth}.as(DataType::int8), -3, 3),
                       type == 3 ? DataType::int8 : DataType::float32);
        if (type == 3) product.raw(mat({columns}, std::vector<float>(columns, 1))).raw(mat({1}, {1}));
        const std::vector x{mat({rows, depth}, values_of(random.mat(Shape{rows, depth}.as(DataType::int8), -9, 9)))};
        Option option = option_for(Backend::cuda);
        option.precision = static_cast<Precision>(type % 3);
        option.device_index = 2 + turn / 4 % 2;
        const std::string kernels = kernels_of(product, x, option);
        SCOPED_TRACE(kernels);
        expect_close(run(product, x, option), run(product, x), 0);
        seen += kernels;
    }
    for (const cuda::TileShape& shape : cuda::tile_shapes) {
        for (const std::string type : {"float16", "bfloat16", "float32", "int8"}) {
            if (shape.in_warpgroups() && !type.ends_with("16")) continue;
            const std::string name =
                format("gemm {} {}x{}{}", type, shape.rows, shape.columns, shape.in_warpgroups() ? " wgmma" : "");
            EXPECT_TRUE(seen.find(name + ';') != std::string::npos || seen.find(name + " split") != std::string::npos)
                << name;
        }
    }
    expect_mentions(seen, {"wgmma split", "words", "16x32 split", "64x64 split"});
}

TEST_F(Cuda, AWarmRunIsOneGraphAndAllocatesNothing) {
    Net net;
    net.opt = option_for(Backend::cuda);
    model.load(net);
    run(net, inputs), run(net, inputs);
    const emulator::Controls before = *controls;
    run(net, inputs);
    EXPECT_EQ(controls->graph_launches - before.graph_launches, 1);
    EXPECT_EQ(controls->calls - before.calls, 4) << "an upload, the graph, a download and a wait";
    EXPECT_EQ(controls->bytes_from_host - before.bytes_from_host, 3 * 6 * 6 * 4);
    EXPECT_EQ(controls->bytes_to_host - before.bytes_to_host, 8 * 4 * 4 * 4);
}

TEST_F(Cuda, AFailureOfAnyCallIsReportedAndLeavesNothingBehind) {
    const std::vector<Mat> want = run(model, inputs);
    const long objects = controls->live_objects;
    for (const auto& [failure, code] : {std::pair<int, int>{CUDA_ERROR_OUT_OF_MEMORY, Status::out_of_device_memory},
                                        {CUDA_ERROR_LAUNCH_TIMEOUT, Status::device_lost},
                                        {CUDA_ERROR_INVALID_VALUE, Status::failed}}) {
        for (int call = 0;; ++call) {
            ASSERT_EQ(controls->live_objects, objects);
            Net net;
            net.opt = option_for(Backend::cuda);
            model.load(net);
            controls->failure = failure, controls->calls_until_failure = call;
            try {
                expect_close(run(net, inputs), want), expect_close(run(net, inputs), want);
                EXPECT_GE(std::exchange(controls->calls_until_failure, -1), 0) << "call " << call << " is not checked";
                EXPECT_GT(call, 20);
                break;
            } catch (const Error& error) {
                EXPECT_EQ(error.code(), code) << error.what();
            }
            expect_close(run(net, inputs), want), expect_close(run(net, inputs), want);
        }
    }
}

TEST_F(Cuda, ANetRunsOnTheCpuOnceItsDeviceIsLost) {
    Net net;
    net.opt = option_for(Backend::cuda);
    model.load(net);
    const std::vector<Mat> want = run(net, inputs);
    controls->sticky_failure = CUDA_ERROR_ECC_UNCORRECTABLE;
    Extractor extractor = net.create_extractor();
    Mat result;
    check(extractor.input("x", inputs[0]));
    EXPECT_EQ(extractor.extract("z", result), Status::device_lost);
    EXPECT_TRUE(result.empty());
    net.opt.backend = Backend::cpu;
    expect_close(run(net, inputs), want);
    controls->sticky_failure = 0;
}

TEST_F(Cuda, DevicePointersAreTakenAndChecked) {
    Net net;
    net.opt = option_for(Backend::cuda);
    TestModel::single("AbsVal").load(net);
    Extractor maker = net.create_extractor(), extractor = net.create_extractor();
    DeviceMat made;
    check(maker.input("in0", mat({4}, {1, 2, -3, 4})));
    check(maker.extract("in0", made));
    Mat result;
    check(extractor.input("in0", DeviceMat(Mat(2, nullptr), static_cast<float*>(made.data.get()) + 1)));
    check(extractor.extract("out0", result));
    expect_close(result, mat({2}, {2, 3}), 0);
    for (const DeviceMat& wrong : {DeviceMat(result, result.data), DeviceMat(Mat(1000, nullptr), made.data.get())}) {
        check(extractor.input("in0", wrong));
        expect_mentions(extractor.extract("out0", result).message(), {"does not point", "cuda device 0"});
    }
}

// In a new process, so that the Net is older than the driver, as a global one is.
TEST(CudaDeathTest, AStaticNetMakesNoCallAtExit) {
    if (find_controls() == nullptr) GTEST_SKIP() << "the driver is not the emulator";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto use_a_static_net = [] {
        static long calls = 0;
        std::atexit([] { std::_Exit(find_controls()->calls == calls ? 0 : 1); });
        static Net net;
        net.opt = option_for(Backend::cuda);
        TestModel::single("AbsVal").load(net);
        run(net, {mat({1}, {1})});
        calls = find_controls()->calls;
        std::exit(2);
    };
    EXPECT_EXIT(use_a_static_net(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dunnock::test
