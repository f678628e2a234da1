#include <cmath>

#include "layers/tensor_cases.h"

namespace dunnock::test {
namespace {

TEST(Reduction, GivesEachOperationTimesTheCoefficient) {
    const std::array<float, 11> want{1, 7, 25, 0.5F, 4, -3, -12, 7, 5, 0, std::log(std::exp(-3.0F) + std::exp(4.0F))};
    for (int operation = 0; const float value : want) {
        expect_result(format("Reduction 0={} 2=2", operation++), {vec({-3, 4})}, vec({2 * value}));
    }
    expect_result("Reduction 0=10", {vec({1000, 1000})}, vec({1000 + std::log(2.0F)}));
    expect_result("Reduction 1=0 -23303=2,0,-1 5=1", {counting({2, 2, 2})}, vec({10, 18}));
    expect_result("Reduction 1=0 -23303=1,1 4=1 5=1", {counting({2, 2})}, mat({2, 1}, {1, 5}));
    expect_refused("Reduction 1=0 -23303=1,1", {{2, 2}}, {"fixbug0", "5=1"});
    expect_refused("Reduction 1=0", {{2, 2}}, {"no axes"});
}

TEST(Reduction, AgreesOverAnyAxes) {
    expect_cases_agree(110, [](Random& random) {
        const Shape shape = any_shape(random);
        std::vector<int> axes(random.integer(1, shape.rank()));
        for (int& axis : axes) axis = any_axis(random, shape);
        const std::string params = format("0={} 1={} 2=0.5 {} 4={} 5=1", random.integer(0, 10), random.chance(0.2F),
                                          array_param(3, axes), random.chance());
        return TensorCase{"Reduction", params, {shape}, {}, 1, 0.8F, 1.2F};
    });
}

TEST(AlongAnAxis, SoftmaxScanAndStatistics) {
    expect_result("Softmax", {mat({2, 2}, {1000, 0, 1000, std::log(3.0F)})}, mat({2, 2}, {0.5F, 0.25F, 0.5F, 0.75F}));
    expect_result("Softmax 0=3 1=1", {vec({-INFINITY, 1})}, vec({0, 1}));
    expect_result("CumulativeSum 0=-1", {counting({2, 3})}, mat({2, 3}, {0, 1, 3, 3, 7, 12}));
    expect_result("StatisticsPooling 0=1", {mat({2, 1, 2}, {1, 3, 5, 5})}, vec({2, 5, 1, 0}));
    expect_refused("Softmax 0=1", {{2, 2}}, {"fixbug0", "1=1"});
    expect_refused("Softmax 0=2 1=1", {{2, 2}}, {"no axis 2"});
    expect_cases_agree(60, [](Random& random) {
        const Shape shape = any_shape(random);
        const std::string params = format("0={} 1=1", any_axis(random, shape));
        return TensorCase{random.pick({"Softmax", "CumulativeSum", "StatisticsPooling"}), params, {shape}};
    });
}

TEST(Norms, ChooseTheirBlocks) {
    const Mat x = mat({2, 2, 2}, {1, 3, 1, 3, 0, 0, 4, 4}), unit = mat({2, 2, 2}, {-1, 1, -1, 1, -1, -1, 1, 1});
    expect_result("InstanceNorm 0=2 1=0", {x}, mat({2, 2, 2}, {-1, 3, -1, 3, -3, -3, 3, 3}),
                  {vec({2, 3}), vec({1, 0})});
    expect_result("GroupNorm 0=2 1=2 2=0 3=0", {x}, unit);
    expect_result("LayerNorm 0=4 1=0 2=0", {x}, unit);
    expect_result("LayerNorm 0=2 1=3 2=0", {x}, mat({2, 2, 2}, {-0.5F, 0.5F, -0.5F, 0.5F, 0, 0, 0, 0}));
    expect_result("RMSNorm 0=2 1=0", {vec({1, 7})}, vec({0.4F, 1.4F}), {vec({2, 1})});
    expect_result("MVN 0=1 2=1", {vec({1, 3})}, mat({1, 1, 2}, {-0.5F, 0.5F}));
    expect_result("Normalize 2=0 3=2", {mat({2, 1, 1}, {3, 4})}, mat({2, 1, 1}, {0.6F, 8}), {vec({1, 10})});
    expect_result("Normalize 3=1 4=0", {vec({3, 4})}, vec({3, 4}), {vec({10})});
    expect_refused("GroupNorm 0=2 1=4 3=0", {{6, 2, 2}}, {"4 channels", "[6,2,2]"});
    expect_refused("LayerNorm 0=3", {{2, 4}}, {"weights for 3", "[2,4]"}, {vec({1, 1, 1}), vec({0, 0, 0})});
}

TEST(Norms, TurnALargeConstantIntoZeros) {
    Mat x = allocate({3, 56, 56}), zeros = allocate({3, 56, 56});
    x.fill(1234.0F);
    zeros.fill(0.0F);
    for (const Backend backend : {Backend::reference, Backend::cpu}) {
        expect_close(run(model_of("InstanceNorm 0=3 2=0", 1), {x}, option_for(backend))[0], zeros, 1e-2F);
    }
}

TEST(Norms, Agree) {
    expect_cases_agree(120, [](Random& random) {
        const Shape shape = any_shape(random);
        const int c = shape.c(), groups = random.integer(1, 3), grouped = groups * shape[0];
        const int block =
            shape.rank() < 3 ? shape.w() : static_cast<int>(shape.split(random.integer(0, shape.rank() - 2)).inner);
        const std::string flags = format("0={} 1={} 2=0.01", random.chance(), random.chance());
        const std::string normalize = format("{} 3={} 4={} 9={}", flags, c, random.chance(), random.integer(0, 2));
        return random.pick<TensorCase>(
            {{"InstanceNorm", format("0={}", c), {shape}, {c, c}},
             {"GroupNorm", format("0={} 1={}", groups, grouped), {shape.with(0, grouped)}, {grouped, grouped}},
             {"LayerNorm", format("0={}", block), {shape}, {block, block}},
             {"RMSNorm", format("0={}", block), {shape}, {block}},
             {"MVN", flags, {shape}},
             {"Normalize", normalize, {shape}, {c}}});
    });
}

TEST(Lrn, DividesByTheEnergyOfTheNeighbours) {
    expect_result("LRN 1=3 2=3 3=1 4=0", {mat({3, 1, 1}, {1, 2, 3})}, mat({3, 1, 1}, {1 / 5.0F, 2 / 14.0F, 3 / 13.0F}));
    expect_result("LRN 1=2 2=2 3=1 4=0", {mat({2, 1, 1}, {1, 2})}, mat({2, 1, 1}, {1, 2 / 5.0F}));
    expect_result("LRN 0=1 1=2 2=4 3=1 4=0", {mat({1, 1, 3}, {1, 2, 3})}, mat({1, 1, 3}, {1, 2 / 5.0F, 3 / 13.0F}));
    expect_cases_agree(30, [](Random& random) {
        const std::string params =
            format("0={} 1={} 3={}", random.chance(), random.integer(1, 7), random.pick({0.75F, 0.3F}));
        return TensorCase{"LRN", params, {any_shape(random, 2, 3)}};
    });
}

TEST(Spectrograms, TransformFrames) {
    expect_result("Spectrogram 0=4 2=4 5=0", {vec({1, 2, 3, 4})}, mat({3, 1, 2}, {10, 0, -2, 2, -2, 0}));
    expect_result("Spectrogram 0=4 1=2 2=4 5=0 8=0", {vec({1, 2, 3, 4})}, mat({4, 1}, {100, 8, 4, 8}));
    expect_refused("Spectrogram 0=8 5=0", {{7}}, {"7 samples", "frame of 8"});
    expect_refused("Spectrogram 0=100000", {{7}}, {"n_fft", "100000"});
    expect_refused("InverseSpectrogram 0=8", {{4, 3, 2}}, {"[5,frames,2]", "[4,3,2]"});
}

TEST(Spectrograms, InverseUndoesTheTransform) {
    const Mat signal = Random().mat({64});
    for (const char* one_sided : {"8=0", "8=1"}) {
        const std::string params = "0=16 2=4 4=1 7=2 ";
        const TestModel model{"Input in 0 1 x", "Spectrogram a 1 1 x s " + params + one_sided,
                              "InverseSpectrogram b 1 1 s y 1=1 " + params};
        expect_close(run(model, {signal})[0], signal);
    }
}

TEST(Spectrograms, Agree) {
    expect_cases_agree(80, [](Random& random) {
        const int size = random.integer(1, 20), frames = random.integer(2, 6), bins = random.pick({size, size / 2 + 1});
        const int length = random.integer(std::min(size, 2), size), window = length > 1 ? random.integer(0, 2) : 0;
        const std::string params = format("0={} 1={} 2={} 3={} 4={} 5={} 6={} 7={} 8={}", size, random.integer(0, 2),
                                          random.integer(1, size + 2), length, window, random.chance(),
                                          random.integer(0, 2), random.integer(0, 2), random.chance());
        return random.pick<TensorCase>({{"Spectrogram", params, {{size + random.integer(0, 30)}}},
                                        {"InverseSpectrogram", params, {{bins, frames, 2}}}});
    });
}

}  // namespace
}  // namespace dunnock::test
