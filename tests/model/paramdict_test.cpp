#include <bit>
#include <cmath>
#include <locale>

#include "support/support.h"

namespace dunnock::test {
namespace {

ParamDict spelled(const std::string& value) {
    ParamDict params;
    params.set_spelled(0, value);
    return params;
}

ParamDict words(const std::vector<std::int32_t>& values) {
    ParamDict params;
    params.set_words(0, values);
    return params;
}

TEST(ParamDict, AnUnsetIdGivesTheFallback) {
    const ParamDict params = spelled("1");
    for (const int id : {-1, 1, 32}) {
        EXPECT_EQ(params.get(id, 7), 7);
        EXPECT_EQ(params.type(id), 0);
        EXPECT_TRUE(params.floats(id).empty());
    }
    EXPECT_EQ(params.take_fault(), "");
}

TEST(ParamDict, NumbersMeanThemselvesInEitherSlot) {
    EXPECT_EQ(spelled("6").get(0, 0.F), 6);
    EXPECT_EQ(spelled("-1").get(0, 0.F), -1);
    EXPECT_EQ(spelled("1.0").get(0, 0), 1);
    EXPECT_EQ(spelled("-2.330000e+02").get(0, 0), -233);
    EXPECT_EQ(spelled("+2147483647").get(0, 0), INT32_MAX);
    EXPECT_EQ(spelled("1,2.5,").floats(0), (std::vector<float>{1, 2.5}));
}

TEST(ParamDict, ReadsEverySpellingOfAFloat) {
    const std::pair<const char*, float> cases[] = {{".5", 0.5F},
                                                   {"5.", 5},
                                                   {"2.f", 2},
                                                   {"-1.5e1F", -15},
                                                   {"1E2", 100},
                                                   {"0.12345678901234567", 0.12345679F},
                                                   {"inf", INFINITY},
                                                   {"-Inf", -INFINITY},
                                                   {"Infinity", INFINITY},
                                                   {"0.0000000001", 1e-10F},
                                                   {"1e39", INFINITY},
                                                   {"1e-400", 0},
                                                   {"5000000000", 5e9F},
                                                   {"-3.402823e+38", -3.402823e38F}};
    for (const auto& [text, value] : cases) EXPECT_EQ(spelled(text).get(0, 7.F), value) << text;
    EXPECT_TRUE(std::isnan(spelled("nan").get(0, 0.F)));
}

TEST(ParamDict, IgnoresTheLocale) {
    struct DecimalComma : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
        char do_thousands_sep() const override { return '.'; }
        std::string do_grouping() const override { return "\3"; }
    };
    const std::locale before = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
    EXPECT_EQ(spelled("1.250").get(0, 0.F), 1.25F);
    std::locale::global(before);
}

TEST(ParamDict, AValueOfTheWrongKindLeavesAFault) {
    for (const char* text : {"relu", "2.5", "0,5", "1x", "", "1e10", "1,,2", "+-1", "0x10"}) {
        const ParamDict params = spelled(text);
        EXPECT_EQ(params.get(0, 7), 7);
        expect_mentions(params.take_fault(), {"parameter 0", text, "number"});
        EXPECT_EQ(params.take_fault(), "");
    }
}

TEST(ParamDict, UntypedWordsMeanTheirOnlySensibleReading) {
    EXPECT_EQ(words({6, -1, 0, std::bit_cast<int>(0.1F)}).floats(0), (std::vector<float>{6, -1, 0, 0.1F}));
    EXPECT_EQ(words({std::bit_cast<int>(-INFINITY)}).get(0, 0.F), -INFINITY);
    EXPECT_TRUE(std::isnan(words({std::bit_cast<int>(-NAN)}).get(0, 0.F)));
    EXPECT_EQ(words({std::bit_cast<int>(1.F), -233, INT32_MAX, INT32_MIN, 102760448}).ints(0),
              (std::vector<int>{1, -233, INT32_MAX, INT32_MIN, 102760448}));
}

TEST(ParamDict, AMatKeepsTheSpelledType) {
    const Mat mask = spelled("1077936128,0").get(0, Mat());
    EXPECT_EQ(mask.type, DataType::int32);
    EXPECT_EQ(mask[0], 3);
    const Mat bounds = spelled("0,6.0").get(0, Mat());
    EXPECT_EQ(bounds.type, DataType::float32);
    EXPECT_EQ(bounds[1], 6);
}

TEST(ParamDict, SetReplacesAndTakesUntypedIntArrays) {
    ParamDict params = spelled("-1,4");
    EXPECT_EQ(params.get(0, std::string()), "-1,4");
    int axes[] = {1, -1};
    params.set(0, Mat(2, axes));
    EXPECT_EQ(params.ints(0), (std::vector<int>{1, -1}));
    params.set(0, Mat());
    EXPECT_FALSE(params.has(0));
    params.set(32, 1);
    expect_mentions(params.take_fault(), {"32"});
}

TEST(ParamDict, ADenormalIsZero) {
    ParamDict params;
    params.set(0, -3e-41F);
    EXPECT_EQ(params.get(0, 1.0F), 0);
}

}  // namespace
}  // namespace dunnock::test
