#include <thread>

#include "support/support.h"

namespace dunnock::test {
namespace {

struct Caches {
    Mat keys, values;
};

class KvCache : public testing::Test {
protected:
    KvCache() {
        const TestModel model{"Input in 0 3 x past_k past_v", "Slice heads 1 2 x k v -23300=2,2,2", "TanH act 1 1 k t",
                              "SDPA attend 5 3 x t v past_k past_v y keys values 7=1"};
        naive.opt = reference();
        planned.opt = option_for(Backend::cpu, 2);
        model.load(naive);
        model.load(planned);
    }

    static Mat step(const Net& net, const Mat& x, Caches& caches) {
        Extractor extractor = net.create_extractor();
        check(extractor.input("x", x));
        check(extractor.input("past_k", caches.keys));
        check(extractor.input("past_v", caches.values));
        Mat y;
        check(extractor.extract("keys", caches.keys, 1));
        check(extractor.extract("values", caches.values, 1));
        check(extractor.extract("y", y));
        return y;
    }

    void expect_step(const Mat& x, Caches& got, Caches& want) const {
        expect_close(step(planned, x, got), step(naive, x, want));
        expect_close(got.keys.clone(), want.keys);
        expect_close(got.values.clone(), want.values);
    }

    Random random;
    Net naive, planned;
};

TEST_F(KvCache, GrowsInPlaceWhenExtractedRaw) {
    Caches got, want;
    int moves = 0;
    for (int turn = 0; turn < 120; ++turn) {
        const Caches before = got;
        expect_step(random.mat({4, turn % 10 == 0 ? 5 : 1, 24}), got, want);
        moves += got.keys.data != before.keys.data ? 1 : 0;
    }
    EXPECT_EQ(moves, 3);
}

// With few threads each cache has one, and with more it is shared out again.
TEST_F(KvCache, GrowsWithAnyNumberOfThreads) {
    for (const int threads : {1, 2, 3, 5}) {
        planned.opt.num_threads = threads;
        Caches got, want;
        for (const int rows : {2, 1, 12, 1}) expect_step(random.mat({4, rows, 1024}, -0.2F, 0.2F), got, want);
    }
}

// Layers that are alike share a plan. Those that differ in a parameter or in their wiring must not.
TEST(LikeAttentionLayers, KeepTheirOwnResultsAndNames) {
    const TestModel model{"Input in 0 5 q k v past_k past_v",
                          "SDPA first 5 3 q k v past_k past_v y0 k0 v0 7=1",
                          "SDPA like 5 3 y0 v k past_v past_k y1 k1 v1 7=1",
                          "SDPA last_twice 5 3 y1 k k past_k past_v y2 k2 v2 7=1",
                          "SDPA first_again 5 3 y2 k y2 past_k past_v y3 k3 v3 7=1",
                          "SDPA scaled 5 3 y3 k v past_k past_v y4 k4 v4 7=1 6=3.0"};
    Random random;
    const std::vector<Mat> inputs{random.mat({2, 1, 8}), random.mat({2, 1, 8}), random.mat({2, 1, 8}),
                                  random.mat({2, 5, 8}), random.mat({2, 5, 8})};
    const auto layer_by_layer = [&](const Option& option) {
        Net net;
        net.opt = option;
        model.load(net);
        Extractor extractor = net.create_extractor();
        for (int blob = 0; blob < 5; ++blob) check(extractor.input(blob, inputs[blob]));
        std::vector<Mat> results;
        for (const char* name : {"first", "like", "last_twice", "first_again", "scaled"}) {
            std::vector<StepProfile> steps;
            extractor.set_profile(&steps);
            const std::string blob = format("y{}", results.size());
            check(extractor.extract(blob.c_str(), results.emplace_back()));
            EXPECT_EQ(steps.at(0).layers, std::vector<std::string>{name});
        }
        return results;
    };
    const std::vector<Mat> got = layer_by_layer(option_for(Backend::cpu)), want = layer_by_layer(reference());
    for (std::size_t i = 0; i < want.size(); ++i) expect_close(got[i], want[i]);
}

// As in a beam search.
TEST_F(KvCache, CanBeContinuedInSeveralWays) {
    Caches got, want;
    expect_step(random.mat({4, 3, 24}), got, want);
    std::vector<std::thread> beams;
    for (int beam = 0; beam < 4; ++beam) {
        beams.emplace_back([this, beam, got, want]() mutable {
            Random own(beam);
            for (int turn = 0; turn < 5; ++turn) expect_step(own.mat({4, 1, 24}), got, want);
        });
    }
    for (std::thread& beam : beams) beam.join();
    expect_close(got.keys.clone(), want.keys);
}

TEST_F(KvCache, IsAnOrdinaryMatToEverythingElse) {
    Caches got, want;
    expect_step(random.mat({4, 3, 24}), got, want);
    ASSERT_GT(got.keys.cstep, want.keys.cstep);
    expect_close(got.keys.channel(1), want.keys.channel(1));
    expect_close(got.keys.channel_range(1, 1), want.keys.channel_range(1, 1));
    expect_close(got.keys.row_range(2, 3), want.keys.row_range(2, 3));
    expect_close(got.keys.reshape(144), want.keys.reshape(144));
    for (const Backend backend : {Backend::reference, Backend::cpu}) {
        expect_close(run(TestModel::single("Noop"), {got.keys}, option_for(backend))[0], want.keys);
    }
    Caches both{got.keys, got.keys}, right{want.keys, want.keys};
    expect_step(random.mat({4, 1, 24}), both, right);
}

}  // namespace
}  // namespace dunnock::test
