#include "core/convert.h"

#include <cmath>

#include "support/support.h"

namespace dunnock::test {
namespace {

void expect_round_trips(float (*widen)(std::uint16_t), std::uint16_t (*narrow)(float)) {
    for (int bits = 0; bits <= UINT16_MAX; ++bits) {
        const float value = widen(bits);
        if (std::isnan(value)) {
            ASSERT_TRUE(std::isnan(widen(narrow(value))));
        } else {
            ASSERT_EQ(narrow(value), bits);
        }
    }
}

TEST(Convert, EveryHalfSurvivesARoundTrip) {
    expect_round_trips(from_float16, to_float16);
    expect_round_trips(from_bfloat16, to_bfloat16);
}

TEST(Convert, Float16HasItsLandmarks) {
    EXPECT_EQ(from_float16(0x3C00), 1);
    EXPECT_EQ(from_float16(0x0001), 0x1p-24F);
    EXPECT_EQ(from_float16(0x7BFF), 65504);
    EXPECT_EQ(from_float16(0xFC00), -INFINITY);
    EXPECT_EQ(to_float16(65519), 0x7BFF);
    EXPECT_EQ(to_float16(65520), 0x7C00);
}

TEST(Convert, TiesRoundToEven) {
    for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
        ASSERT_EQ(to_float16((from_float16(bits) + from_float16(bits + 1)) / 2), bits + bits % 2);
    }
    EXPECT_EQ(to_bfloat16(1 + 0x1p-8F), 0x3F80);
    EXPECT_EQ(to_bfloat16(1 + 0x3p-8F), 0x3F82);
}

TEST(Convert, Int8RoundsHalvesAwayAndNeverReachesMinus128) {
    EXPECT_EQ(to_int8(2.5F), 3);
    EXPECT_EQ(to_int8(-2.5F), -3);
    EXPECT_EQ(to_int8(0.5F), 1);
    EXPECT_EQ(to_int8(0.49999997F), 0);
    EXPECT_EQ(round_away(8388609.0F), 8388609.0F);
    EXPECT_EQ(to_int8(-1e30F), -127);
    EXPECT_EQ(to_int8(NAN), 0);
}

TEST(Convert, IntegersSaturate) {
    const Mat values = mat({3}, {-1e20F, 2.9F, 1e20F});
    EXPECT_EQ(values_of(converted(values, DataType::int8)), (std::vector<float>{-128, 2, 127}));
    EXPECT_EQ(converted(values, DataType::int32).row<int>(0)[2], INT32_MAX);
}

}  // namespace
}  // namespace dunnock::test
