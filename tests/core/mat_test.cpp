#include "support/support.h"

namespace dunnock::test {
namespace {

using Values = std::vector<float>;

Mat counting(const Shape& shape) {
    Mat result = allocate(shape);
    for (float next = 0; float& value : elements(result)) value = next++;
    return result;
}

TEST(Mat, ExtentsRunInnermostFirstAndChannelsAreDense) {
    const Mat mat(5, 3, 2, 7);
    EXPECT_EQ(Shape::of(mat), (Shape{7, 2, 3, 5}));
    EXPECT_EQ(mat.cstep, 30U);
    EXPECT_EQ(mat.total(), 210U);
    EXPECT_EQ(Shape::of(Mat(5, 3, 2)), (Shape{2, 3, 5}));
    EXPECT_EQ(Mat(5, std::size_t{1}).type, DataType::int8);
}

TEST(Mat, ImpossibleSizesGiveAnEmptyMat) {
    EXPECT_TRUE(Mat(0).empty());
    EXPECT_TRUE(Mat(-4, -4).empty());
    EXPECT_TRUE(Mat(65536, 65536).empty());
    EXPECT_TRUE(Mat(INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX).empty());
    EXPECT_TRUE(Mat(4, std::size_t{3}).empty());
}

TEST(Mat, CopiesShareAndClonesDoNot) {
    Mat original = counting({3});
    const Mat shared = original, cloned = original.clone();
    original[0] = 9;
    original.release();
    EXPECT_EQ(values_of(shared), (Values{9, 1, 2}));
    EXPECT_EQ(values_of(cloned), (Values{0, 1, 2}));
    EXPECT_EQ(*shared.refcount, 1);
}

TEST(Mat, ViewsKeepTheirDataAlive) {
    EXPECT_EQ(values_of(counting({2, 1, 2}).channel(1)), (Values{2, 3}));
    EXPECT_EQ(values_of(counting({2, 2, 1, 2}).channel(1).depth(1)), (Values{6, 7}));
    EXPECT_EQ(values_of(counting({3, 2}).row_range(1, 2)), (Values{2, 3, 4, 5}));
    EXPECT_EQ(values_of(counting({5}).range(3, 2)), (Values{3, 4}));
    Mat mat = counting({3, 1, 1});
    mat = mat.channel_range(1, 2);
    EXPECT_EQ(values_of(mat), (Values{1, 2}));
}

TEST(Mat, ViewsOutOfRangeAreEmpty) {
    const Mat mat = counting({2, 3, 4});
    EXPECT_TRUE(mat.channel(2).empty());
    EXPECT_TRUE(mat.channel(-1).empty());
    EXPECT_TRUE(mat.channel_range(1, INT32_MAX).empty());
    EXPECT_TRUE(mat.range(23, 2).empty());
    EXPECT_TRUE(mat.batch(1).empty());
}

TEST(Mat, ReshapeSharesOrRefuses) {
    const Mat mat = counting({2, 3, 4});
    EXPECT_EQ(mat.reshape(6, 4).data, mat.data);
    EXPECT_EQ(Shape::of(mat.reshape(6, 4)), (Shape{4, 6}));
    EXPECT_TRUE(mat.reshape(5, 5).empty());
}

TEST(Mat, BatchesStackSamples) {
    Mat batch;
    batch.create_like(Mat(2), 3);
    batch.fill(1.F);
    batch.batch(1).fill(5.F);
    EXPECT_EQ(values_of(batch.clone()), (Values{1, 1, 5, 5, 1, 1}));
}

TEST(Mat, NormalisesExternalMemoryInPlace) {
    Values memory{10, 20, 30, 40};
    const float mean[] = {10, 20}, norm[] = {0.5F, 2};
    Mat(2, 1, 2, memory.data()).substract_mean_normalize(mean, norm);
    EXPECT_EQ(memory, (Values{0, 5, 20, 40}));
}

}  // namespace
}  // namespace dunnock::test
