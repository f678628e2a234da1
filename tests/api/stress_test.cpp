// Many threads, no memory and huge graphs. tests/python/test_memory.py has the checks that need a process to
// themselves.
#ifndef _WIN32
#include <pthread.h>
#endif

#include <future>
#include <numeric>
#include <optional>

#include "support/allocations.h"
#include "support/each_backend.h"

namespace dunnock::test {
namespace {

class Stress : public EachBackend {};
RUN_ON_EACH_BACKEND(Stress);

// For three channels of any size. It has the weights that a back end derives on first use (Winograd's, and the sums
// of int8), and two outputs, so that one plan goes on from another.
TestModel network() {
    Random random;
    return TestModel{"Input in 0 1 x",
                     "Convolution stem 1 1 x a 0=16 1=3 4=1 6=432 9=1",
                     "Convolution dense 1 1 a b 0=16 1=3 4=1 6=2304",
                     "BinaryOp sum 2 1 a b c",
                     "ConvolutionDepthWise depth 1 1 c d 0=16 1=3 4=1 6=144 7=16",
                     "Convolution codes 1 1 d e 0=8 1=1 6=128 8=2",
                     "Pooling pool 1 1 e y 1=2 2=2",
                     "Softmax odds 1 1 d z 1=1"}
        .tagged(random.mat({432}))
        .fp16(random.mat({2304}, -0.1F, 0.1F))
        .tagged(random.mat({144}))
        .int8(random.mat({128}, -127, 127))
        .raw(random.mat({8}, 50, 100))
        .raw(mat({1}, {10}));
}

// scripts/check_races.sh runs this under ThreadSanitizer.
TEST_P(Stress, EightThreadsWithChangingShapesGiveTheSerialResults) {
    for (const int team : {1, 2}) {
        net.opt.num_threads = team;
        network().load(net);
        Random random;
        std::vector<Mat> inputs(12);
        std::vector<std::vector<Mat>> want;
        for (Mat& input : inputs) {
            input = random.mat({3, random.integer(2, 32), random.integer(2, 32)});
            want.push_back(run(net, {input}));
        }
        network().load(net);  // so that the threads also race to plan
        std::vector<std::future<void>> threads(8);
        for (std::size_t thread = 0; thread < threads.size(); ++thread) {
            threads[thread] = std::async(std::launch::async, [&, thread] {
                for (std::size_t turn = 0; turn < inputs.size(); ++turn) {
                    const std::size_t i = (turn + thread / 2 * 5) % inputs.size();
                    expect_close(run(net, {inputs[i]}), want[i], 0);
                }
            });
        }
        for (auto& thread : threads) thread.get();
    }
}

TEST_P(Stress, EightThreadsMayEvictThePlansThatOthersAreRunning) {
    TestModel::single("AbsVal").load(net);
    std::vector<std::future<void>> threads(8);
    for (std::size_t thread = 0; thread < threads.size(); ++thread) {
        threads[thread] = std::async(std::launch::async, [&, thread] {
            Random random(thread);
            for (int turn = 0; turn < 300; ++turn) {
                const Mat input = random.mat({random.integer(1, 40), random.integer(1, 40)}, 0, 1);
                expect_close(run(net, {input})[0], input, 0);
            }
        });
    }
    for (auto& thread : threads) thread.get();
}

TEST_P(Stress, AnyAllocationMayFailAndTheNetGoesOn) {
    if (!DUNNOCK_WATCHES_ALLOCATIONS) GTEST_SKIP();
    const TestModel model = network();
    const std::string graph = model.param();
    const Mat input = Random().mat({3, 6, 5});
    const std::vector<Mat> want = run(model, {input}, net.opt);
    set_log_handler([](LogLevel /*level*/, const char* /*message*/) {});
    std::int64_t refusals = 0;
    for (std::int64_t failing = 0; !HasFailure(); ++failing) {
        SCOPED_TRACE(format("allocation {}", failing));
        std::vector<Mat> got(2);
        std::int64_t count = 0;
        {
            Allocations allocations(failing);
            // A call that failed is made again, and must then succeed.
            const auto persist = [&](auto call) {
                const int code = call();
                if (code == Status::ok) return;
                ++refusals;
                EXPECT_EQ(code, Status::out_of_memory);
                check(call());
            };
            persist([&] { return net.load_param_mem(graph.c_str()); });
            persist([&] { return net.load_model_mem(model.weights().data(), model.weights().size()); });
            std::optional<Extractor> extractor;
            persist([&] { return extractor.emplace(net.create_extractor()).input("x", input); });
            persist([&] { return extractor->extract("y", got[0]); });
            persist([&] { return extractor->extract("z", got[1]); });
            count = allocations.count;
        }
        expect_close(got, want, 0);
        if (count <= failing) break;
    }
    EXPECT_GT(refusals, 100);
}

TEST(Loading, AShortLineMakesNoLargeTable) {
    if (!DUNNOCK_WATCHES_ALLOCATIONS) GTEST_SKIP();
    for (const char* type : {"Spectrogram", "InverseSpectrogram"}) {
        Net net;
        Allocations allocations;
        TestModel::single(type, "0=4096").load(net);
        EXPECT_LT(allocations.bytes, 1 << 18) << type;
    }
}

class PlusOne final : public Layer {
public:
    PlusOne() { one_blob_only = support_inplace = true; }
    int forward_inplace(Mat& blob, const Option& /*opt*/) const override {
        blob[0] += 1;
        return 0;
    }
};
DEFINE_LAYER_CREATOR(PlusOne)

std::string blob(int index) { return format("b{}", index); }

// Each of these has about `size` layers, and turns an input of 1 into a result that sums to size + 1.
TestModel chain(int size, bool custom) {
    TestModel model;
    model.input(blob(0));
    for (int i = 0; i < size; ++i) {
        model.layer(custom && i % 2 == 0 ? "PlusOne" : "BinaryOp", {blob(i)}, {blob(i + 1)}, "1=1 2=1");
    }
    return model;
}

TestModel fan(int size) {
    std::vector<std::string> copies, results;
    for (int i = 0; i <= size; ++i) copies.push_back(blob(i)), results.push_back(blob(-1 - i));
    TestModel model;
    model.input("x").layer("Split", {"x"}, copies);
    for (int i = 0; i <= size; ++i) model.layer("AbsVal", {copies[i]}, {results[i]});
    return model.layer("Concat", results, {"y"});
}

TestModel concats(int size) {
    TestModel model;
    model.input(blob(0));
    for (int i = 0; i < size; ++i) model.layer("Concat", {blob(i), blob(0)}, {blob(i + 1)});
    return model;
}

template <typename Work>
void on_a_small_stack(Work work) {
#ifdef _WIN32  // where every stack is small
    work();
#else
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    const auto start = [](void* closure) -> void* {
        (*static_cast<Work*>(closure))();
        return nullptr;
    };
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
#endif
}

// benchmark/scaling.py times the same graphs.
TEST_P(Stress, HugeGraphsNeedLittleStackAndMemoryInProportion) {
    if (!DUNNOCK_WATCHES_ALLOCATIONS) GTEST_SKIP();
    check(net.register_custom_layer("PlusOne", PlusOne_layer_creator));
    const auto bytes_for = [&](const TestModel& model, int size) {
        std::size_t bytes = 0;
        on_a_small_stack([&] {
            Allocations allocations;
            model.load(net);
            const std::vector<float> result = values_of(run(net, {mat({1}, {1})}).at(0));
            EXPECT_EQ(std::accumulate(result.begin(), result.end(), 0.0), size + 1);
            net.clear();
            bytes = allocations.bytes;
        });
        return bytes;
    };
    constexpr int small = 5000, large = 4 * small;
    EXPECT_LT(bytes_for(chain(large, false), large), 5 * bytes_for(chain(small, false), small));
    EXPECT_LT(bytes_for(chain(large, true), large), 5 * bytes_for(chain(small, true), small));
    EXPECT_LT(bytes_for(fan(large), large), 5 * bytes_for(fan(small), small));
    // The reference writes out every Concat, which is quadratic by definition.
    if (GetParam() == Backend::reference) return;
    EXPECT_LT(bytes_for(concats(large), large), 5 * bytes_for(concats(small), small));
}

}  // namespace
}  // namespace dunnock::test
