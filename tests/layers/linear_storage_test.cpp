#include "layers/linear_cases.h"

namespace dunnock::test {
namespace {

// Scales are powers of two and the rest whole numbers, so that no rounding tie can fall two ways.
TEST(Requantize, BackendsAgree) {
    for_seeds(80, [](Draw& draw) {
        const Shape shape = draw.shape(draw.integer(1, 4), 9);
        const int steps = draw.integer(1, 3);
        const bool from_int32 = steps != 1, to_int8 = steps != 2;
        LayerCase layer(steps == 1 ? "Quantize" : steps == 2 ? "Dequantize" : "Requantize");
        int id = 0;
        const auto add_array = [&](int size, std::initializer_list<float> choices) {
            std::vector<float> values(size);
            for (float& value : values) value = draw.pick(choices);
            layer.set(id++, size);
            if (size > 0) layer.floats(values);
        };
        if (from_int32) add_array(draw.pick({1, shape[0]}), {0.125F, 0.25F});
        if (to_int8) add_array(draw.pick({1, shape[0]}), {0.5F, 1.0F, 2.0F});
        if (from_int32) add_array(draw.pick({0, 1, shape[0]}), {-3.0F, 1.0F, 7.0F});
        layer.set(3, draw.integer(0, 3)).append("-23304=2,-0.5,20.0");
        layer.input(draw.input(from_int32 ? shape.as(DataType::int32) : shape, 300)).expect_agreement(0);
    });
}

TEST(Quantize, RoundsHalvesAwayAndNeverGivesMinus128) {
    LayerCase("Quantize", "0=2").floats({2, 100}).input({4}, {0.25F, -1.25F, 99, -99}).expect({4}, {1, -3, 127, -127});
    LayerCase("Quantize", "0=2").floats({2, 100}).input({2, 1}, {1, 1}).expect({2, 1}, {2, 100});
    LayerCase("Quantize", "0=2").floats({2, 100}).input({3, 1}, {1, 1, 1}).expect_refusal({"is 2", "[3,1]"});
}

TEST(Dequantize, ReadsIntegersWhateverTheMatIsCalled) {
    Mat sums = mat(Shape{2}.as(DataType::int32), {1000, -6});
    sums.type = DataType::float32;
    LayerCase("Dequantize", "1=1").floats({0.5F}).floats({1}).input(sums).expect({2}, {501, -2});
    LayerCase("Requantize", "3=1").floats({0.5F}).floats({0.1F}).input(sums).expect({2}, {50, 0});
    LayerCase("Dequantize").floats({1}).input(Shape{1}.as(DataType::int8), {1}).expect_refusal({"int8"});
}

TEST(Cast, NarrowsToTheNearestAndWidensExactly) {
    const Mat x = mat({4}, {1 + 0x1.8p-11F, 1 + 0x1.8p-8F, 1e5F, 0x1p-20F});
    const auto round_trip = [&](int code, const std::vector<float>& want) {
        const TestModel model{"Input in 0 1 x", format("Cast down 1 1 x narrow 0=1 1={}", code),
                              format("Cast up 1 1 narrow y 0={} 1=1", code)};
        expect_close(run(model, {x})[0], mat({4}, want), 0);
        expect_backends_agree(model, {x}, 0);
    };
    round_trip(2, {1 + 0x1p-10F, 1 + 0x1.8p-8F, INFINITY, 0x1p-20F});
    round_trip(4, {1, 1 + 0x1p-7F, 99840, 0x1p-20F});
    LayerCase("Cast", "0=3 1=1").input(Shape{2}.as(DataType::int8), {-128, 5}).expect({2}, {-128, 5});
    LayerCase("Cast", "0=2 1=2").input({1}, {0.1F}).expect({1}, {0.1F});
}

TEST(Cast, TrustsTheSourceTypeOnlyForItsSize) {
    Mat bits = mat(Shape{1}.as(DataType::bfloat16), {3});
    bits.type = DataType::float16;
    LayerCase("Cast", "0=4 1=1").input(bits).expect({1}, {3});
    LayerCase("Cast", "0=2 1=1").input({1}, {3}).expect_refusal({"float32"});
    LayerCase("Cast", "0=1 1=3").input({1}, {3}).expect_refusal({"Quantize"});
    LayerCase("Cast", "0=1 1=5").input({1}, {3}).expect_refusal({"id 1", "5"});
}

TEST(Cast, BackendsAgree) {
    constexpr std::array types{DataType::float32, DataType::float16, DataType::int8, DataType::bfloat16};
    for_seeds(30, [&](Draw& draw) {
        const int from = draw.integer(1, 4);
        const Mat x = draw.input(draw.shape(draw.integer(1, 4)).as(types[from - 1]), 100);
        LayerCase("Cast").set(0, from).set(1, draw.pick({1, 2, 4})).input(x).expect_agreement(0);
    });
}

TEST(Packing, IsTheIdentityUnlessItPads) {
    LayerCase("Packing", "0=4").input({3, 1}, {1, 2, 3}).expect({3, 1}, {1, 2, 3});
    LayerCase("Packing", "0=4 1=1").input({3, 1}, {1, 2, 3}).expect({4, 1}, {1, 2, 3, 0});
    LayerCase("Packing", "0=0").input({1}, {1}).expect_refusal({"out_elempack", "0"});
    for_seeds(20, [](Draw& draw) {
        const Shape shape = draw.shape(draw.integer(1, 4)).as(draw.pick({DataType::float32, DataType::int8}));
        LayerCase("Packing", "1=1").set(0, draw.pick({1, 4, 8})).input(draw.input(shape, 100)).expect_agreement(0);
    });
}

}  // namespace
}  // namespace dunnock::test
