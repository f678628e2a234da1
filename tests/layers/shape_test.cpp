#include "layer/shape/expression.h"
#include "layers/tensor_cases.h"

namespace dunnock::test {
namespace {

using Ints = std::vector<int>;

Shape batch_of(int count, Shape shape) {
    shape.batch = count;
    return shape;
}

TEST(ShapeExpression, EvaluatesPrefixLists) {
    const std::array shapes{batch_of(6, {2, 3, 4, 5}), Shape{7, 9}};
    const std::pair<const char*, Ints> cases[] = {
        {"0w,0h,0d,0c,0n,1w,1h,1d,1c", {5, 4, 3, 2, 6, 9, 7, 1, 1}},
        {"-1,*(0h,2),//(1w,4), -(0w, 0h)", {-1, 8, 2, 1}},
        {"+(1,2,3)", {3, 3}},
        {"//(-7,2),//(-7,2.0),//(-7,2.5),//(-7,2e0),/(7,2),*(/(7,2),2)", {-3, -3, -3, -3, 3, 7}},
        {"round(2.5),round(-2.5),floor(-0.5),ceil(.5),trunc(-1.7),floor(16777217)", {3, -3, -1, 1, -1, 16777217}},
        {"remainder(-5,3),remainder(-4,2),fmod(-5,3)", {1, 0, -2}},
        {"and(12,10),or(12,10),xor(12,10),lshift(3,2),rshift(-8,1)", {8, 14, 6, 12, -4}},
        {"max(0w,1w),min(1.5,3),abs(-3),neg(2),sign(-9),square(-4)", {9, 1, 3, -2, -1, 16}},
        {"pow(2,10),sqrt(1w),*(reciprocal(4),8),*(rsqrt(4),8),exp(0),*(100,atan2(1,1))", {1024, 3, 2, 4, 1, 78}},
    };
    for (const auto& [text, want] : cases) EXPECT_EQ(ShapeExpression(text, 2).evaluate(shapes), want) << text;
}

TEST(ShapeExpression, NamesItsFaults) {
    const std::pair<const char*, const char*> cases[] = {
        {"+(0w)", "needs 2 operands"},   {"size(0w)", "size"},         {"1w", "input 1"},
        {"//(0w,0)", "by zero"},         {"*(65536,65536)", "32-bit"}, {"log(0)", "32-bit"},
        {"sqrt(-1)", "32-bit"},          {"lshift(1,64)", "shift"},    {"1,1,1,1,1", "5 items"},
        {"//(-2147483648,-1)", "32-bit"}};
    for (const auto& [text, word] : cases) expect_refused(format("Reshape 6=\"{}\"", text), {{4}}, {word});
}

TEST(Plumbing, PassesBlobsOn) {
    const Mat x = counting({2, 3}), y = vec({7});
    expect_close(run(model_of("Split", 1, {}, 3), {x}), {x, x, x});
    expect_close(run(model_of("Noop", 3, {}, 2), {x, y, x}), {x, y});
    expect_result("MemoryData 0=3 1=2", {}, x, {x});
    expect_result("MemoryData", {}, vec({0}));
    expect_close(run(model_of("MemoryData 0=3 1=2 21=0", 0).fp16(x), {})[0], x);
    expect_refused("Noop", {{2}, {2}}, {"3 outputs"}, {}, 3);
}

TEST(Reshape, ResolvesZerosByNameAndOneUnknown) {
    const Mat x = counting({2, 3, 4});
    expect_result("Reshape 0=-1 1=0", {x}, counting({3, 8}));
    expect_result("Reshape 0=0 1=1 11=-1 2=0", {x}, counting({2, 3, 1, 4}));
    expect_result("Reshape 6=\"1w,//(0w,1h),-1\"", {x, counting({2, 6})}, counting({2, 2, 6}));
    expect_result("Flatten", {x}, counting({24}));
    expect_refused("Reshape 0=5 1=-1", {{2, 3, 4}}, {"24 elements", "[-1,5]"});
    expect_refused("Reshape 0=-1 1=-1", {{2, 3, 4}}, {"[-1,-1]"});
}

TEST(Reshape, MovesDataBetweenTheBatchAndTheAxes) {
    const Mat batch = counting(batch_of(2, {3}));
    expect_result("Reshape 0=-1 12=1", {batch}, vec({0, 3, 1, 4, 2, 5}));
    expect_result("Reshape 0=2 1=3 13=-1", {counting({6})}, mat(batch_of(2, {3}), {0, 2, 4, 1, 3, 5}));
    expect_result("Reshape 6=\"0n,1,1,1,-1\" 12=0 13=0", {batch}, counting(batch_of(3, {1, 1, 1, 2})));
    expect_refused("Reshape 0=3 1=2 13=0", {batch_of(2, {3})}, {"input_batch_axis"});
}

TEST(Reshape, SqueezesAndExpands) {
    expect_result("Squeeze 0=1 1=1 2=1", {counting({1, 3, 1})}, counting({3}));
    expect_result("Squeeze 2=1 -23303=1,-1", {counting({1, 3, 1})}, counting({1, 3}));
    expect_result("Squeeze 0=1", {counting({1})}, counting({1}));
    expect_result("ExpandDims -23303=2,-1,1", {counting({2, 3})}, counting({2, 1, 3, 1}));
    expect_result("ExpandDims -23303=2,0,1", {counting({2, 3, 4})}, counting({2, 3, 4}));
}

TEST(Reshape, Agrees) {
    expect_cases_agree(80, [](Random& random) {
        const Shape shape = any_typed_shape(random);
        const std::string axis = array_param(3, Ints{any_axis(random, shape)});
        const std::string batch_form =
            format("0=-1 1={} 12={} 13={}", shape[0], any_axis(random, shape), random.pick({0, 1, 233}));
        return random.pick<TensorCase>({{"Reshape", format("0={} 1=-1", shape[0]), {shape}},
                                        {"Reshape", "6=\"-1,1,1h\"", {shape, shape}},
                                        {"Reshape", batch_form, {shape}},
                                        {"Flatten", "", {shape}},
                                        {"Squeeze", axis, {shape}},
                                        {"ExpandDims", axis, {shape}},
                                        {"Split", "", {shape}, {}, 2}});
    });
}

TEST(Reorder, PutsElementsInTheirPlaces) {
    expect_result("Permute 0=3", {counting({2, 1, 3})}, mat({1, 3, 2}, {0, 3, 1, 4, 2, 5}));
    expect_result("Flip -23300=2,1,-1", {counting({2, 2})}, mat({2, 2}, {1, 0, 3, 2}));
    expect_result("Tile -23302=2,2,2", {counting({2})}, mat({2, 4}, {0, 1, 0, 1, 0, 1, 0, 1}));
    expect_result("Tile -23302=4,2,1,1,1", {counting({2, 1, 1})}, mat({4, 1, 1, 1}, {0, 1, 0, 1}));
    expect_result("Diag 0=-1", {vec({1, 2})}, mat({3, 3}, {0, 0, 0, 1, 0, 0, 0, 2, 0}));
    expect_result("Diag 0=1", {counting({2, 3})}, vec({1, 5}));
    expect_result("Diag 0=3", {counting({2, 3})}, {});
    expect_result("ShuffleChannel 0=2", {counting({6, 1, 1})}, mat({6, 1, 1}, {0, 3, 1, 4, 2, 5}));
    expect_refused("Permute 0=2", {{2, 3}}, {"order_type is 2", "0 to 1"});
    expect_refused("ShuffleChannel 0=4", {{6, 1, 1}}, {"6 channels", "4 groups"});
    expect_refused("Tile 1=2147483647", {{6}}, {"2147483647"});
}

TEST(Reorder, TradesPixelsForChannels) {
    const Mat image = counting({2, 2, 2}), interleaved = mat({8, 1, 1}, {0, 4, 1, 5, 2, 6, 3, 7});
    expect_result("Reorg 0=2", {image}, counting({8, 1, 1}));
    expect_result("Reorg 0=2 1=1", {image}, interleaved);
    expect_result("YoloV5Focus", {image}, mat({8, 1, 1}, {0, 4, 2, 6, 1, 5, 3, 7}));
    expect_result("PixelShuffle 0=2", {counting({8, 1, 1})}, image);
    expect_result("PixelShuffle 0=2 1=1", {interleaved}, image);
}

TEST(Reorder, Agrees) {
    expect_cases_agree(120, [](Random& random) {
        const Shape shape = any_typed_shape(random), image = any_typed_shape(random, 3, 3);
        const int side = random.integer(1, 3);
        const std::string mode = format("0={} 1={}", side, random.chance());
        const Shape large = image.with(1, image[1] + 2).with(2, image[2] + 2);
        Ints repeats(random.integer(1, 4));
        for (int& times : repeats) times = random.integer(1, 3);
        return random.pick<TensorCase>(
            {{"Permute", format("0={}", random.integer(0, 23)), {any_typed_shape(random, 4)}},
             {"Tile", array_param(2, repeats), {shape}},
             {"Tile", format("0={} 1=2", any_axis(random, shape)), {shape}},
             {"Diag", format("0={}", random.integer(-2, 2)), {any_typed_shape(random, 1, 2)}},
             {"ShuffleChannel", mode, {image.with(0, std::int64_t{image[0]} * side)}},
             {"Reorg", mode, {large}},
             {"YoloV5Focus", "", {large}},
             {"PixelShuffle", mode, {image.with(0, image[0] + side * side)}}});
    });
}

TEST(ConcatAndSlice, JoinAndCut) {
    expect_result("Concat 0=1", {counting({2, 1}), counting({2, 2})}, mat({2, 3}, {0, 0, 1, 1, 2, 3}));
    expect_close(run(model_of("Slice -23300=3,-233,-233,-233", 1, {}, 3), {counting({7})}),
                 {vec({0, 1}), vec({2, 3}), vec({4, 5, 6})});
    expect_close(run(model_of("Slice -23302=1,-1", 1, {}, 2), {counting({3})}), {vec({0, 1}), vec({2})});
    expect_result("Concat 0=1", {counting({1, 2}), vec({7})}, mat({1, 3}, {0, 1, 7}));
    expect_refused("Concat", {{3}, {2, 3}}, {"[2,3]", "rank 1"});
    expect_refused("Concat", {{2, 3}, {2, 4}}, {"[2,3]", "[2,4]", "axis 0"});
    expect_refused("Concat", {{2}, Shape{2}.as(DataType::int8)}, {"float32", "int8"});
    expect_refused("Slice -23300=2,2,2", {{3}}, {"piece 1", "[3]"}, {}, 2);
    expect_refused("Slice -23300=1,2", {{3}}, {"2 outputs", "1 slices"}, {}, 2);
    expect_cases_agree(60, [](Random& random) {
        const Shape shape = any_typed_shape(random);
        const int axis = any_axis(random, shape);
        const Shape longer = shape.with(axis, shape[axis] + 3);
        return random.pick<TensorCase>({{"Concat", format("0={}", axis), {shape, longer, shape.with(axis, 1)}},
                                        {"Slice", format("-23300=3,1,-233,-233 1={}", axis), {longer}, {}, 3}});
    });
}

TEST(Crop, ReadsItsBoxInEveryMode) {
    const Mat x = counting({3, 4}), corner = mat({2, 2}, {6, 7, 10, 11});
    expect_result("Crop -23309=2,1,-2 -23310=2,2147483647,0", {x}, corner);
    expect_result("Crop 19=\"-(0w,1w),1\" 20=\"0w,0h\" 21=\"-1,0\"", {x, corner}, corner);
    expect_result("Crop 0=2 1=1 3=-233 4=9", {x}, corner);
    expect_result("Crop 0=2 1=1", {x, corner}, corner);
    expect_result("Crop 0=-233", {x, mat(Shape{6}.as(DataType::int32), {2, 1, 0, 2, 2, 1})}, corner);
    expect_result("Crop 0=2 1=1", {x, x}, x);
    expect_refused("Crop 0=3", {{3, 4}, {2, 2}}, {"2 elements from position 3", "axis 1"});
    expect_refused("Crop -23309=1,3 -23310=1,2", {{4}}, {"-1 elements"});
    expect_refused("Crop", {{4}}, {"no second input"});
}

TEST(CopyTo, OverwritesABox) {
    expect_result("CopyTo 0=1 1=1", {counting({2, 3}), vec({8, 9})}, mat({2, 3}, {0, 1, 2, 3, 8, 9}));
    expect_result("CopyTo -23309=1,-1 -23311=1,1", {counting({2, 2}), mat({2, 1}, {8, 9})}, mat({2, 2}, {0, 8, 2, 9}));
    expect_refused("CopyTo 0=2", {{3}, {2}}, {"do not fit"});
}

TEST(Crop, AndCopyToAgree) {
    expect_cases_agree(60, [](Random& random) {
        const Shape whole = any_typed_shape(random);
        Shape part = whole;
        Ints starts, ends;
        for (int axis = 0; axis < whole.rank(); ++axis) {
            starts.push_back(random.integer(0, whole[axis] - 1));
            ends.push_back(random.integer(starts.back() + 1, whole[axis]));
            part = part.with(axis, ends.back() - starts.back());
        }
        const std::string params = array_param(9, starts) + " " + array_param(10, ends);
        return random.pick<TensorCase>(
            {{"Crop", params, {whole}}, {"Crop", "", {whole, part}}, {"CopyTo", params, {whole, part}}});
    });
}

TEST(Padding, FillsEachKindOfBorder) {
    const Mat x = vec({1, 2, 3});
    expect_result("Padding 0=5 2=2 3=1 5=9", {x}, vec({9, 9, 1, 2, 3, 9}));
    expect_result("Padding 2=2 3=1 4=1", {x}, vec({1, 1, 1, 2, 3, 3}));
    expect_result("Padding 2=2 3=1 4=2", {x}, vec({3, 2, 1, 2, 3, 2}));
    expect_result("Padding 3=1 6=2 7=1", {counting({1, 1, 1})}, mat({2, 1, 2}, {7, 7, 0, 8}), {vec({7, 8})});
    expect_refused("Padding 2=3 4=2", {{3}}, {"too short to reflect 3"});
    expect_refused("Padding 2=-1", {{3}}, {"-1", "negative"});
    expect_cases_agree(60, [](Random& random) {
        const Shape shape = any_typed_shape(random);
        const int type = random.integer(0, 2), channels = shape.c() + 6;
        const auto pad = [&](int extent) { return random.integer(0, type == 2 ? std::min(extent - 1, 3) : 3); };
        const int outer = shape.rank() == 4 ? shape.d() : shape.c();
        const std::string params = format("0={} 1={} 2={} 3={} 4={} 5=2.5 7={} 8={}", pad(shape.h()), pad(shape.h()),
                                          pad(shape.w()), pad(shape.w()), type, pad(outer), pad(outer));
        return random.pick<TensorCase>(
            {{"Padding", params, {shape}}, {"Padding", format("{} 6={}", params, channels), {shape}, {channels}}});
    });
}

}  // namespace
}  // namespace dunnock::test
