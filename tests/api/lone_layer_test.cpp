#include "support/support.h"

namespace dunnock::test {
namespace {

std::unique_ptr<Layer> lone(const char* type, std::initializer_list<std::pair<int, int>> values) {
    std::unique_ptr<Layer> layer(create_layer(type));
    ParamDict params;
    for (const auto& [id, value] : values) params.set(id, value);
    EXPECT_EQ(layer->load_param(params), 0);
    return layer;
}

TEST(LoneLayer, AnUnknownTypeIsNull) {
    EXPECT_EQ(create_layer("Nonesuch"), nullptr);
    EXPECT_EQ(create_layer(-1), nullptr);
}

TEST(LoneLayer, InPlaceWritesThroughAView) {
    const auto softmax = lone("Softmax", {{0, 0}, {1, 1}});
    EXPECT_TRUE(softmax->one_blob_only);
    const Mat scores = mat({4}, {7, 3, 3, 7});
    Mat middle = scores.range(1, 2);
    EXPECT_EQ(softmax->forward_inplace(middle, Option()), 0);
    expect_close(scores, mat({4}, {7, 0.5F, 0.5F, 7}));
}

TEST(LoneLayer, CopiesItsWeightsFromMats) {
    const auto layer = lone("InnerProduct", {{0, 1}, {1, 1}, {2, 2}});
    const Mat x = mat({2}, {1, 10});
    Mat weights[] = {mat({1, 2}, {2, 3}), mat({1}, {100})}, y;
    EXPECT_NE(layer->forward(x, y, Option()), 0);
    EXPECT_NE(layer->load_model(ModelBinFromMatArray(weights + 1, 1)), 0);
    ASSERT_EQ(layer->load_model(ModelBinFromMatArray(weights)), 0);
    weights[0].fill(0.F);
    ASSERT_EQ(layer->forward(x, y, Option()), 0);
    EXPECT_EQ(y[0], 132);
    EXPECT_NE(layer->forward(mat({3}, {1, 2, 3}), y, Option()), 0);
    EXPECT_NE(layer->forward(x.shape(), y, Option()), 0);
}

TEST(LoneLayer, TakesAnyNumberOfBlobsThatItsTypeDoes) {
    const auto concat = lone("Concat", {});
    const Mat one = mat({1}, {1});
    for (const int count : {2, 3}) {
        std::vector<Mat> out(1);
        ASSERT_EQ(concat->forward(std::vector<Mat>(count, one), out, Option()), 0);
        EXPECT_EQ(out[0].w, count);
    }

    const std::unique_ptr<Layer> slice(create_layer(LayerType::Slice));
    ParamDict params;
    params.set_spelled(0, "1,-233");
    ASSERT_EQ(slice->load_param(params), 0);
    std::vector<Mat> parts(2);
    ASSERT_EQ(slice->forward({mat({3}, {1, 2, 3})}, parts, Option()), 0);
    expect_close(parts, {one, mat({2}, {2, 3})}, 0);
    EXPECT_NE(slice->forward({}, parts, Option()), 0);

    const std::unique_ptr<Layer> reshape(create_layer("Reshape"));
    params.set(6, "1w,-1");
    ASSERT_EQ(reshape->load_param(params), 0);
    parts.resize(1);
    ASSERT_EQ(reshape->forward({Mat(6), Mat(2)}, parts, Option()), 0);
    EXPECT_EQ(Shape::of(parts[0]), (Shape{3, 2}));
}

}  // namespace
}  // namespace dunnock::test
