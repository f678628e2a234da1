#include "graph/random_graph.h"

#include <cstdlib>

namespace dunnock::test {
namespace {

// DUNNOCK_RANDOM_GRAPHS asks for a longer search.
int graphs() {
    const char* count = std::getenv("DUNNOCK_RANDOM_GRAPHS");
    return count != nullptr ? std::stoi(count) : 80;
}

TEST(RandomGraphs, AgreeWithTheReference) {
    for (int seed = 0; seed < graphs() && !HasFailure(); ++seed) {
        SCOPED_TRACE(format("seed {}", seed));
        const RandomGraph graph(seed, 3 + seed % 22, false);
        expect_backends_agree(graph.model, graph.inputs, 1e-3F);
    }
}

TEST(RandomGraphs, AgreeExactlyInInt8) {
    for (int seed = 0; seed < graphs() / 2 && !HasFailure(); ++seed) {
        SCOPED_TRACE(format("seed {}", seed));
        const RandomGraph graph(seed, 3 + seed % 12, true);
        expect_backends_agree(graph.model, graph.inputs, 0);
    }
}

// Each extraction goes on from what the ones before it left behind.
TEST(RandomGraphs, GiveAnyBlobsInAnyOrder) {
    for (int seed = 0; seed < graphs() && !HasFailure(); ++seed) {
        const RandomGraph graph(seed + 1000000, 16, false);
        SCOPED_TRACE(format("seed {}\n{}", seed, graph.model.param()));
        Net naive, planned;
        naive.opt = reference();
        planned.opt = option_for(Backend::cpu, 2);
        graph.model.load(naive);
        graph.model.load(planned);
        Extractor want = naive.create_extractor(), got = planned.create_extractor();
        Random random(seed);
        for (int turn = 0; turn < 10; ++turn) {
            for (std::size_t i = 0; i < graph.inputs.size() && turn % 7 == 0; ++i) {
                const Mat input = random.mat(Shape::of(graph.inputs[i]));
                check(want.input(graph.blobs[i].c_str(), input));
                check(got.input(graph.blobs[i].c_str(), input));
            }
            const std::string& blob = graph.blobs[random.integer(0, static_cast<int>(graph.blobs.size()) - 1)];
            SCOPED_TRACE(format("turn {}: {}", turn, blob));
            Mat right, result;
            check(want.extract(blob.c_str(), right));
            check(got.extract(blob.c_str(), result));
            expect_close(result, right, 1e-3F);
        }
    }
}

}  // namespace
}  // namespace dunnock::test
