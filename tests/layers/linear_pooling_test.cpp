#include <cfloat>

#include "layers/linear_cases.h"

namespace dunnock::test {
namespace {

TEST(Pooling, BackendsAgree) {
    constexpr std::array kernel_ids{1, 11, 21}, stride_ids{2, 12, 22}, begin_ids{3, 13, 23}, end_ids{14, 15, 16};
    for_seeds(250, [&](Draw& draw) {
        const int dims = draw.integer(1, 3);
        LayerCase layer(dims == 2 ? "Pooling" : format("Pooling{}D", dims));
        layer.set(0, draw.chance()).set(4, draw.chance(0.15F)).set(5, draw.integer(0, 4)).set(6, draw.chance());
        layer.set(7, draw.chance(0.2F));
        const bool wide = draw.chance(0.4F);  // long rows are pooled in planes
        Shape shape{wide ? draw.integer(1, 6) : draw.size()};
        for (int axis = 0; axis < dims; ++axis) {
            const int kernel = draw.integer(1, 4);
            layer.set(kernel_ids[axis], kernel).set(stride_ids[axis], draw.integer(1, 3));
            layer.set(begin_ids[axis], draw.pick({0, 0, 1, 2})).set(end_ids[axis], draw.pick({0, 0, 1, 2}));
            layer.set(8 + 10 * axis, draw.pick({1, 1, 2, 5, 11, -233}));
            shape = shape.inserting(1, kernel + draw.integer(0, axis == 0 && wide ? 150 : 6));
        }
        layer.input(draw.input(shape)).expect_agreement();
    });
}

TEST(Pooling, AgreesOnPlanesOfShortRowsOrWideWindows) {
    for_seeds(60, [](Draw& draw) {
        const int dims = draw.integer(1, 3), kernel = draw.pick({2, 3, 14});
        LayerCase layer(dims == 2 ? "Pooling" : format("Pooling{}D", dims));
        layer.set(0, draw.chance()).set(1, kernel).set(2, draw.pick({2, kernel})).set(3, draw.integer(0, 1));
        layer.set(5, draw.integer(0, 3)).set(7, draw.chance(0.4F)).set(8, draw.integer(2, 5));
        Shape shape{draw.integer(1, dims == 3 ? 3 : 20)};
        for (int axis = 0; axis < dims; ++axis) shape = shape.inserting(1, draw.integer(16, axis < 2 ? 70 : 20));
        layer.input(draw.input(shape)).expect_agreement();
    });
}

LayerCase on_five(const char* params) { return LayerCase("Pooling1D", params).input({1, 5}, {1, 2, 3, 4, 5}); }

TEST(Pooling, CeilModeKeepsAWindowOfPaddingAlone) {
    on_five("0=0 1=2 2=2 3=1").expect({1, 4}, {1, 3, 5, -FLT_MAX});
    on_five("0=1 1=2 2=2 3=1").expect({1, 4}, {1, 2.5F, 4.5F, NAN});
    on_five("0=1 1=2 2=2 3=1 6=1").expect({1, 4}, {0.5F, 2.5F, 4.5F, 0});
    on_five("0=0 1=6 2=2").expect({1, 2}, {5, 5});
    on_five("0=0 1=2 2=2 5=1").expect({1, 2}, {2, 4});
}

TEST(Pooling, SamePaddingCountsAsZeros) {
    on_five("0=1 1=2 2=2 5=2").expect({1, 3}, {1.5F, 3.5F, 2.5F});
    on_five("0=1 1=2 2=2 5=3").expect({1, 3}, {0.5F, 2.5F, 4.5F});
}

TEST(Pooling, AdaptiveKeepsTheRankAndGlobalDropsIt) {
    on_five("0=1 7=1 8=2").expect({1, 2}, {2, 4});
    on_five("0=1 7=1 8=1").expect({1, 1}, {3});
    on_five("0=0 4=1 7=1 8=2").expect({1}, {5});
}

TEST(Pooling, GlobalMeanOfALargePlaneIsAccurate) {
    Mat x = allocate({2, 700, 700});
    x.fill(1234.56F);
    LayerCase("Pooling", "0=1 4=1").input(x).expect({2}, {1234.56F, 1234.56F});
}

TEST(Pooling, ExplainsMistakes) {
    on_five("0=2 1=2").expect_refusal({"pooling_type", "2"});
    on_five("1=6 5=1").expect_refusal({"width of 6", "has 5"});
    on_five("1=2 2=0").expect_refusal({"stride", "0"});
    on_five("1=2 3=-233").expect_refusal({"-233", "pad_mode"});
    on_five("7=1").expect_refusal({"adaptive", "0"});
}

}  // namespace
}  // namespace dunnock::test
