#include "core/filter.h"

#include "support/filters.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(Filter, GivesBackTheRowsOfEveryLayout) {
    Random random;
    for (int round = 0; round < 200; ++round) {
        const FilterShape shape = random_filter_shape(random, 9);
        const Mat rows = random_rows(random, shape);
        expect_close(rows_of(*Filter::of(shape, rows)), rows, 0);
    }
}

TEST(Filter, PadsAPanelWithZeros) {
    const FilterPtr filter = Filter::of({2, 2}, mat({2, 2}, {1, 2, 3, 4}));
    std::vector<float> cells(2 * Filter::panel_width);
    cells[0] = 1, cells[1] = 3, cells[16] = 2, cells[17] = 4;
    const auto* panel = reinterpret_cast<const float*>(filter->panel(0));
    EXPECT_EQ(std::vector<float>(panel, panel + cells.size()), cells);
}

TEST(Filter, QuantisesEachOutputWithItsScale) {
    const std::vector<float> scales{10, 200};
    const FilterPtr filter = Filter::of({2, 2}, mat({2, 2}, {0.25F, -1, 0.5F, -1}))->quantized(scales);
    expect_close(rows_of(*filter), mat({2, 2}, {3, -10, 100, -127}), 0);
}

TEST(Filter, DecodesBlocksOfEveryWidth) {
    Random random;
    constexpr int outputs = 18, inputs = 45, block = 32;
    for (const int bits : {4, 6, 8}) {
        Mat codes = allocate(Shape{outputs, divide_up(inputs * bits, 8)}.as(DataType::int8));
        Mat want = allocate({outputs, inputs});
        const Mat scales = random.mat({outputs, 2}, 1, 4);
        codes.fill(0);
        for (int at = 0; at < outputs * inputs; ++at) {
            const int row = at / inputs, k = at % inputs, code = random.integer(-(1 << bits) / 2, (1 << bits) / 2 - 1);
            for (int bit = 0, place = k * bits; bit < bits; ++bit, ++place) {
                codes.row<std::uint8_t>(row)[place / 8] |= (code >> bit & 1) << place % 8;
            }
            want[at] = static_cast<float>(code) / scales.row(row)[k / block];
        }
        expect_close(rows_of(*Filter::of_blocks({outputs, inputs}, bits, block, codes, scales)), want, 1e-6F);
    }
}

TEST(Filter, RefusesShapesThatDoNotFit) {
    EXPECT_THROW(Filter::of({3, 2}, Mat(5)), Error);
    EXPECT_THROW(Filter({3, 1, 1, 2}, DataType::float32), Error);
    EXPECT_THROW(Filter({65536, 65536}, DataType::float32), Error);
}

}  // namespace
}  // namespace dunnock::test
