// Every order of the links that a product's kernel can take on, after each kind of kernel and in tiles of every shape.
#include <cmath>

#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(CpuEpilogue, AnyOrderOfLinksAgreesWithTheReference) {
    Random random;
    for (int turn = 0; turn < 60 && !HasFailure(); ++turn) {
        const int channels = random.integer(5, 70), kernel = random.pick({1, 3, 3, 5, 7});
        const int groups = kernel == 7 || (kernel > 1 && random.chance()) ? channels : 1,
                  row = channels / groups * kernel * kernel;
        const float bound = 2 / std::sqrt(static_cast<float>(row));
        TestModel model{"Input in 0 1 x", "Pooling pool 1 1 x p 1=1"};
        model.line(format("ConvolutionDepthWise conv 1 1 p b0 0={} 1={} 4={} 5=1 6={} 7={}", channels, kernel,
                          kernel / 2, channels * row, groups));
        model.fp16(random.mat({channels * row}, -bound, bound)).raw(random.mat({channels}));
        const int links = random.integer(1, 3);
        for (int i = 0; i < links; ++i) {
            const std::string from = format("b{}", i), to = format("b{}", i + 1);
            switch (random.integer(0, 4)) {
                case 0: model.layer("Swish", {from}, {to}, format("0={}", random.pick({"1.0", "1.7"}))); break;
                case 1: model.layer("HardSwish", {from}, {to}, "0=0.2 1=0.4"); break;
                case 2: model.layer("ReLU", {from}, {to}, random.pick({"", "0=0.1"})); break;
                default: model.layer("BinaryOp", {from, "p"}, {to});
            }
        }
        // A coarse scale keeps these values clear of rounding ties.
        const bool quantizes = turn % 3 == 0;
        if (quantizes) model.layer("Quantize", {format("b{}", links)}, {"q"}, "0=1").raw(mat({1}, {3}));
        const Shape shape{channels, random.integer(1, 9), random.integer(1, 13)};
        expect_backends_agree(model, {random.mat(shape)}, 2e-4F);
    }
}

}  // namespace
}  // namespace dunnock::test
