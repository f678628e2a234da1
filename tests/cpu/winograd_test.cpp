// Winograd in integers and in bfloat16. The other tests of convolutions cover it in float32.
#include <cmath>

#include "core/convert.h"
#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

// Behind a pooling that changes nothing but makes the input channels-last.
TestModel convolution(int inputs, int outputs, int groups, const std::string& params) {
    return {"Input in 0 1 x", "Pooling pool 1 1 x p 1=1",
            format("ConvolutionDepthWise conv 1 1 p c 0={} 1=3 6={} 7={} {}", outputs, outputs * inputs / groups * 9,
                   groups, params)};
}

// Returns on how many tiers it ran by Winograd.
int expect_exact_on_every_tier(const TestModel& model, const Mat& x) {
    const std::vector<Mat> right = run(model, {x});
    int transformed = 0;
    for (const std::string& tier : cpu::available_tiers()) {
        SCOPED_TRACE(format("{} on {}", model.param(), tier));
        cpu::set_tier_cap(tier);
        expect_close(run(model, {x}, option_for(Backend::cpu, 3)), right, 0);
        transformed += runs_kernel(model, {x}, option_for(Backend::cpu), "winograd int8") ? 1 : 0;
    }
    cpu::set_tier_cap("");
    return transformed;
}

// With scales that are powers of two, every float step is exact too.
TEST(CpuWinograd, Int8IsExact) {
    constexpr int turns = 24;
    Random random;
    int transformed = 0;
    for (int turn = 0; turn < turns; ++turn) {
        const int groups = random.pick({1, 1, 2}), inputs = groups * 4 * random.integer(6, 24),
                  outputs = groups * random.integer(16, 50), count = outputs * inputs / groups * 9;
        const bool requantizes = turn % 2 == 1;
        TestModel model = convolution(
            inputs, outputs, groups,
            format("4={} 5=1 8={} 9={}", random.integer(0, 2), requantizes ? 102 : 2, random.integer(0, 1)));
        model.int8(random.mat(Shape{count}.as(DataType::int8), -128, 127));
        model.raw(converted(random.mat(Shape{outputs}.as(DataType::int8), -9, 9))).raw(mat({2}, {64, 128}));
        if (requantizes) model.raw(mat({1}, {2}));
        Shape shape{inputs, random.integer(5, 15), random.integer(5, 22)};
        shape.batch = random.pick({1, 1, 2});
        transformed += expect_exact_on_every_tier(model, random.mat(shape)) > 0 ? 1 : 0;
    }
    EXPECT_GT(transformed, turns / 2);
}

// The first reads floats and the second codes. The first's Swish keeps it from making those in registers.
TEST(CpuWinograd, Int8PassesCodesOn) {
    Random random;
    for (const char* between : {"ReLU act 1 1 c d", "HardSwish act 1 1 c d 0=0.25 1=0.5"}) {
        TestModel model = convolution(48, 64, 1, "4=1 8=2");
        model.int8(random.mat(Shape{64 * 48 * 9}.as(DataType::int8), -3, 3)).raw(mat({2}, {8, 16}));
        model.line(between).line("Convolution second 1 1 d y 0=40 1=3 4=1 6=23040 8=2");
        model.int8(random.mat(Shape{23040}.as(DataType::int8), -127, 127));
        model.raw(mat({40}, std::vector<float>(40, 4))).raw(mat({1}, {4}));
        expect_exact_on_every_tier(model, random.mat({48, 21, 23}));
    }
}

// The largest codes, with signs that make the sums or the transformed values as large as can be. Of the input counts,
// the first just fits F(4,3)'s range and the second does not.
TEST(CpuWinograd, Int8HoldsTheLargestSums) {
    for (const int inputs : {224, 232}) {
        for (const int period : {1, 2, 4}) {
            const auto signs = [&](const Shape& shape, int side, float low) {
                std::vector<float> values(shape.count());
                for (int i = 0; i < std::ssize(values); ++i) {
                    const auto high = [&](int position) { return 2 * (position % period) >= period; };
                    values[i] = high(i % side) != high(i / side % side) ? 127 : low;
                }
                return mat(shape, values);
            };
            TestModel model = convolution(inputs, 32, 1, "8=2");
            model.int8(signs({32 * inputs * 9}, 3, -128)).raw(mat({2}, {1, 1}));
            EXPECT_GT(expect_exact_on_every_tier(model, signs({inputs, 14, 14}, 14, -127)), 0);
        }
    }
}

// Rounding two operands errs by 2^-8 / sqrt(3) of the result's size at most, in the mean square. F(2,3) may double
// that.
TEST(CpuWinograd, Bfloat16StaysNearTheRoundingOfItsOperands) {
    Random random;
    Option option = option_for(Backend::cpu, 2);
    option.precision = Precision::bf16;
    int transformed = 0;
    for (int turn = 0; turn < 10; ++turn) {
        const int groups = random.pick({1, 1, 2}), inputs = groups * 2 * random.integer(32, 60),
                  outputs = groups * random.integer(33, 64);
        TestModel model = convolution(inputs, outputs, groups, format("4={}", random.integer(0, 1)));
        model.tagged(random.mat({outputs * inputs / groups * 9}), random.pick({DataType::float32, DataType::float16}));
        const Mat x = random.mat({inputs, random.integer(9, 15), random.integer(9, 15)});
        const std::vector<float> got = values_of(run(model, {x}, option)[0]), right = values_of(run(model, {x})[0]);
        double error = 0, size = 0;
        for (std::size_t i = 0; i < right.size(); ++i)
            error += std::pow(got[i] - right[i], 2), size += std::pow(right[i], 2);
        EXPECT_LT(std::sqrt(error / size), 2 * 0x1p-8 / std::sqrt(3)) << model.param();
        transformed += runs_kernel(model, {x}, option, "winograd bf16") ? 1 : 0;
    }
    EXPECT_EQ(transformed > 0, cpu::best_kernels().bfloat16.winograd_input != nullptr);
}

}  // namespace
}  // namespace dunnock::test
