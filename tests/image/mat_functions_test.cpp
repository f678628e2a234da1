#include "core/convert.h"
#include "dunnock/layer.h"
#include "image/plain_image.h"

namespace dunnock::test {
namespace {

// By the layer's naive forward. Parameter 5 is `real`, unless that is 0.
Mat by_layer(const char* type, std::initializer_list<std::pair<int, int>> integers, const Mat& in,
             const std::vector<Mat>& weights = {}, float real = 0) {
    ParamDict params;
    for (const auto& [id, value] : integers) params.set(id, value);
    if (real != 0) params.set(5, real);
    const std::unique_ptr<Layer> layer(create_layer(type));
    EXPECT_EQ(layer->load_param(params), 0);
    EXPECT_EQ(layer->load_model(ModelBinFromMatArray(weights.data())), 0);
    std::vector<Mat> out(1);
    EXPECT_EQ(layer->forward({in}, out, option_for(Backend::reference, 1)), 0);
    return out[0];
}

Mat random_batch(Random& random, int rank, DataType type) {
    Shape shape = random.shape(rank).with(-1, image_side(random)).as(type);
    shape.batch = random.pick({1, 1, 2});
    return random.mat(shape, -100, 100);
}

TEST(MatFunctions, BordersAreThoseOfPaddingAndCanBeCutOff) {
    on_each_pixel_tier(120, [](Random& random) {
        const int rank = random.integer(1, 4), type = random.integer(0, 2);
        const Mat in = random_batch(
            random, rank, random.pick({DataType::float32, DataType::float32, DataType::float16, DataType::int8}));
        const auto pad = [&](int extent) { return random.integer(0, type == BORDER_REFLECT ? extent - 1 : 4); };
        const int top = pad(in.h), bottom = pad(in.h), left = pad(in.w), right = pad(in.w);
        const int front = pad(rank == 4 ? in.d : in.c), behind = pad(rank == 4 ? in.d : in.c);
        Mat got;
        copy_make_border_3d(in, got, top, bottom, left, right, front, behind, type, 7);
        expect_close(
            got,
            by_layer("Padding", {{0, top}, {1, bottom}, {2, left}, {3, right}, {4, type}, {7, front}, {8, behind}}, in,
                     {}, 7),
            0);
        copy_cut_border_3d(got, got, top, bottom, left, right, front, behind);
        expect_close(got, in, 0);
        copy_make_border(in, got, top, bottom, left, right, type, 7);
        expect_close(got, by_layer("Padding", {{0, top}, {1, bottom}, {2, left}, {3, right}, {4, type}}, in, {}, 7), 0);
        copy_cut_border(got, got, top, bottom, left, right);
        expect_close(got, in, 0);
    });
}

TEST(MatFunctions, ResizesAreThoseOfInterp) {
    on_each_pixel_tier(40, [](Random& random) {
        const Mat in = random_batch(random, random.integer(1, 3), DataType::float32);
        const int kind = random.integer(1, 3), w = random.pick({in.w, image_side(random)}),
                  h = random.pick({in.h, image_side(random)});
        Mat got;
        std::array{resize_nearest, resize_bilinear, resize_bicubic}[kind - 1](in, got, w, h, Option());
        expect_close(got, by_layer("Interp", {{0, kind}, {3, h}, {4, w}}, in));
    });
}

TEST(MatFunctions, CastsAndQuantisersAreThoseOfTheLayers) {
    on_each_pixel_tier(20, [](Random& random) {
        // Some are large enough for threads.
        const Mat in = random.chance(0.1F) ? random.mat({3, 151, 149})
                                           : random_batch(random, random.integer(1, 4), DataType::float32);
        Mat got, codes;
        cast_float32_to_float16(in, got);
        expect_close(got, converted(in, DataType::float16), 0);
        cast_float16_to_float32(got, got);
        expect_close(got, converted(converted(in, DataType::float16)), 0);
        cast_float32_to_bfloat16(in, got);
        got.type = DataType::float16;  // as in a Mat that an app has made
        cast_bfloat16_to_float32(got, got);
        expect_close(got, converted(converted(in, DataType::bfloat16)), 0);
        flatten(in, got);
        expect_close(got, by_layer("Flatten", {}, in), 0);

        const int count = random.pick({1, Shape::of(in)[0]});
        const Mat scales = random.mat({count}, 0.5F, 2),
                  bias = converted(random.mat(Shape{count}.as(DataType::int32), -9, 9));
        quantize_to_int8(in, codes, scales);
        expect_close(codes, by_layer("Quantize", {{0, count}}, in, {scales}), 0);
        cast_int8_to_float32(codes, got);
        expect_close(got, converted(codes), 0);

        const Mat sums = converted(codes, DataType::int32), half = mat({1}, {0.5F});
        dequantize_from_int32(sums, got, scales, Mat());
        expect_close(got, by_layer("Dequantize", {{0, count}}, sums, {scales}));
        requantize_from_int32_to_int8(sums, got, half, scales, bias, 1, Mat());
        expect_close(got, by_layer("Requantize", {{1, count}, {2, count}, {3, 1}}, sums, {half, scales, bias}), 0);
    });
}

TEST(MatFunctions, AFailureIsLoggedAndKeepsTheSource) {
    Mat in = mat({2, 3}, {1, 2, 3, 4, 5, 6});
    const auto refused = [&](const char* words, const std::function<void(Mat&)>& call) {
        Mat out(1);
        expect_mentions(logged_by([&] { call(out); }), {words});
        EXPECT_TRUE(out.empty());
        call(in);
        EXPECT_EQ(in.total(), 6U);
    };
    refused("negative", [&](Mat& out) { copy_make_border(in, out, -1, 0, 0, 0, BORDER_CONSTANT, 0); });
    refused("reflect", [&](Mat& out) { copy_make_border(in, out, 2, 0, 0, 0, BORDER_REFLECT, 0); });
    refused("type is -233", [&](Mat& out) { copy_make_border(in, out, 1, 0, 0, 0, BORDER_TRANSPARENT, 0); });
    refused("cannot be cut", [&](Mat& out) { copy_cut_border(in, out, 1, 1, 0, 0); });
    refused("0 by 4", [&](Mat& out) { resize_bilinear(in, out, 0, 4); });
    refused("not float16", [&](Mat& out) { cast_float16_to_float32(in, out); });
    refused("scales", [&](Mat& out) { quantize_to_int8(in, out, Mat()); });
    expect_mentions(logged_by([&] { flatten(Mat(), in); }), {"empty"});
}

TEST(Scalars, NarrowingRoundsOrTruncatesAsStated) {
    EXPECT_EQ(float32_to_float16(1.0009F), 0x3c01);
    EXPECT_EQ(float16_to_float32(0xc100), -2.5F);
    EXPECT_EQ(bfloat16_to_float32(float32_to_bfloat16(1.007F)), 1);
    EXPECT_EQ(bfloat8_to_float16(float16_to_bfloat8(0x3dff)), 0x3d00);
}

TEST(Scalars, Float8IsTheNearestE4m3) {
    const auto value_of = [](int code) {
        return code < 8 ? std::ldexp(code, -9) : std::ldexp(8 + code % 8, code / 8 - 10);
    };
    for (int code = 0; code < 0x7f; ++code)
        ASSERT_EQ(float16_to_float32(float8_to_float16(0x80 | code)), -value_of(code));
    for (int bits = 0, code = 0; bits <= 0x7c00; ++bits) {
        const double x = float16_to_float32(bits), middle = (value_of(code) + value_of(code + 1)) / 2;
        if (code < 0x7e && (x > middle || (x == middle && code % 2 == 1))) ++code;
        ASSERT_EQ(float16_to_float8(0x8000 | bits), 0x80 | code) << x;
    }
    EXPECT_TRUE(std::isnan(float16_to_float32(float8_to_float16(float16_to_float8(0x7e00)))));
}

}  // namespace
}  // namespace dunnock::test
