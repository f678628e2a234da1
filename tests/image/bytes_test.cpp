#include "image/plain_image.h"

namespace dunnock::test {
namespace {

using In = const unsigned char*;
using Out = unsigned char*;

template <typename... Args>
using ByChannels = std::array<void (*)(In, int, int, Args...), 4>;

TEST(ByteImage, ResizeFollowsTheFormula) {
    const ByChannels<Out, int, int> dense{resize_bilinear_c1, resize_bilinear_c2, resize_bilinear_c3,
                                          resize_bilinear_c4};
    const ByChannels<int, Out, int, int, int> strided{resize_bilinear_c1, resize_bilinear_c2, resize_bilinear_c3,
                                                      resize_bilinear_c4};
    on_each_pixel_tier(150, [&](Random& random) {
        const int c = random.integer(1, 4), gap = random.integer(0, 5);
        // In a long row many weights are ties, so that a pair's sum is not 2048.
        const bool wide = random.chance(0.1F);
        const int in_w = wide ? 1021 : image_side(random), in_h = wide ? 2 : image_side(random);
        const int w = wide ? 777 : image_side(random), h = wide ? 3 : image_side(random);
        const PlainImage in = PlainImage::noise(random, in_w, in_h, c), want = resized(in, w, h);
        expect_written(want, 0, [&](Out out, int) { dense[c - 1](in.bytes.data(), in.w, in.h, out, w, h); });
        expect_written(want, 5 - gap, [&](Out out, int stride) {
            strided[c - 1](in.spaced(gap).data(), in.w, in.h, in.w * c + gap, out, w, h, stride);
        });
        expect_written(want, 0, [&](Out out, int stride) {
            const PlainImage bottom_up = upright(in, 4);
            strided[c - 1](&bottom_up.bytes[bottom_up.bytes.size() - std::size_t{1} * in.w * c], in.w, in.h, -in.w * c,
                           out, w, h, stride);
        });
    });
}

TEST(ByteImage, RotationUndoesEachOrientation) {
    const ByChannels<Out, int, int, int> dense{kanna_rotate_c1, kanna_rotate_c2, kanna_rotate_c3, kanna_rotate_c4};
    const ByChannels<int, Out, int, int, int, int> strided{kanna_rotate_c1, kanna_rotate_c2, kanna_rotate_c3,
                                                           kanna_rotate_c4};
    on_each_pixel_tier(60, [&](Random& random) {
        const int c = random.integer(1, 4), gap = random.integer(0, 5), in_w = image_side(random),
                  in_h = image_side(random);
        const PlainImage in = PlainImage::noise(random, in_w, in_h, c);
        for (int type = 1; type <= 8; ++type) {
            const PlainImage want = upright(in, type);
            expect_written(want, 5 - gap, [&](Out out, int stride) {
                strided[c - 1](in.spaced(gap).data(), in.w, in.h, in.w * c + gap, out, want.w, want.h, stride, type);
            });
            std::vector<unsigned char> in_place = in.bytes;
            dense[c - 1](in_place.data(), in.w, in.h, in_place.data(), want.w, want.h, type);
            EXPECT_TRUE(in_place == want.bytes) << type;
        }
    });
    const PlainImage square{2, 2, 1, {1, 2, 3, 4}};
    EXPECT_EQ(upright(square, 6).bytes, (std::vector<unsigned char>{3, 1, 4, 2}));  // clockwise
}

// Mostly onto the source, and sometimes along its axes or far away from it.
std::array<float, 6> random_warp(Random& random, const PlainImage& in) {
    const float size = random.pick({0.1F, 0.5F, 1.0F, 3.0F}), shear = random.pick({0.0F, 0.1F, size});
    const float far = random.pick({1.0F, 1.0F, 1.0F, 1.0F, 1e3F});
    return {random.real(-size / 2, size) * far,
            random.real(-shear, shear),
            random.real(-3, static_cast<float>(in.w) / 2) * far,
            random.real(-shear, shear),
            random.real(-size / 2, size),
            random.real(-3, static_cast<float>(in.h) / 2)};
}

TEST(ByteImage, WarpFollowsTheFormula) {
    const ByChannels<Out, int, int, const float*, int, unsigned> dense{warpaffine_bilinear_c1, warpaffine_bilinear_c2,
                                                                       warpaffine_bilinear_c3, warpaffine_bilinear_c4};
    const ByChannels<int, Out, int, int, int, const float*, int, unsigned> strided{
        warpaffine_bilinear_c1, warpaffine_bilinear_c2, warpaffine_bilinear_c3, warpaffine_bilinear_c4};
    on_each_pixel_tier(200, [&](Random& random) {
        const int c = random.integer(1, 4), gap = random.integer(0, 5), in_w = image_side(random),
                  in_h = image_side(random);
        const int w = random.integer(1, 70), h = random.integer(1, 12),
                  type = random.pick<int>({BORDER_CONSTANT, BORDER_TRANSPARENT});
        const PlainImage in = PlainImage::noise(random, in_w, in_h, c), before = PlainImage::noise(random, w, h, c);
        const auto tm = random_warp(random, in);
        const PlainImage want = warped(in, before, tm.data(), type, 0xfa10c863);
        expect_written(before, want, 0, [&](Out out, int) {
            dense[c - 1](in.bytes.data(), in.w, in.h, out, w, h, tm.data(), type, 0xfa10c863);
        });
        expect_written(before, want, 5 - gap, [&](Out out, int stride) {
            strided[c - 1](in.spaced(gap).data(), in.w, in.h, in.w * c + gap, out, w, h, stride, tm.data(), type,
                           0xfa10c863);
        });
    });
}

TEST(ByteImage, AWarpBeyondAnyIntegerGivesTheBorder) {
    const unsigned char in[4] = {1, 2, 3, 4};
    const float tm[] = {3e38F, 3e38F, 3e38F, -3e38F, 0, -1e30F};
    expect_written(PlainImage::of(40, 3, 1, [](int, int, int) { return 9; }), 0,
                   [&](Out out, int) { warpaffine_bilinear_c1(in, 2, 2, out, 40, 3, tm, 0, 9); });
}

TEST(ByteImage, FramesAreConvertedAndChangedPlaneByPlane) {
    on_each_pixel_tier(40, [&](Random& random) {
        const int in_w = 2 * image_side(random), in_h = 2 * random.integer(1, 18), w = 2 * image_side(random),
                  h = 2 * random.integer(1, 9);
        const PlainImage y = PlainImage::noise(random, in_w, in_h, 1),
                         vu = PlainImage::noise(random, in_w / 2, in_h / 2, 2);
        const std::vector<unsigned char> frame = frame_of(y, vu);
        const In in = frame.data();
        expect_written(rgb_of(y, vu, 0), 0, [&](Out out, int) { yuv420sp2rgb(in, in_w, in_h, out); });
        expect_written(rgb_of(y, vu, 1), 0, [&](Out out, int) { yuv420sp2rgb_nv12(in, in_w, in_h, out); });
        const PlainImage half = PlainImage::of(vu.w, vu.h, 3, [&](int i, int j, int c) {
            const int sum =
                y.at(2 * i, 2 * j) + y.at(2 * i + 1, 2 * j) + y.at(2 * i, 2 * j + 1) + y.at(2 * i + 1, 2 * j + 1);
            return colour_of(16 * sum, vu.at(i, j, 1), vu.at(i, j, 0), c);
        });
        expect_written(half, 0, [&](Out out, int) { yuv420sp2rgb_half(in, in_w, in_h, out); });

        const auto both = [](const PlainImage& luma, const PlainImage& chroma) {
            return PlainImage{luma.w, luma.h * 3 / 2, 1, frame_of(luma, chroma)};
        };
        expect_written(both(resized(y, w, h), resized(vu, w / 2, h / 2)), 0,
                       [&](Out out, int) { resize_bilinear_yuv420sp(in, in_w, in_h, out, w, h); });
        const int type = random.integer(1, 8);
        const PlainImage turned = upright(y, type);
        expect_written(both(turned, upright(vu, type)), 0,
                       [&](Out out, int) { kanna_rotate_yuv420sp(in, in_w, in_h, out, turned.w, turned.h, type); });
        const auto tm = random_warp(random, y);
        const float halved[] = {tm[0], tm[1], tm[2] / 2, tm[3], tm[4], tm[5] / 2};
        expect_written(
            both(warped(y, {w, h, 1}, tm.data(), 0, 0x10), warped(vu, {w / 2, h / 2, 2}, halved, 0, 0x8070)), 0,
            [&](Out out, int) { warpaffine_bilinear_yuv420sp(in, in_w, in_h, out, w, h, tm.data(), 0, 0x807010); });
    });
}

TEST(ByteImage, MatricesTurnFitAndInvert) {
    const auto expect_matrix = [](const float* got, const std::vector<float>& want) {
        expect_close(mat_of({got, 6}), mat_of(want), 1e-5F);
    };
    float tm[6];
    get_rotation_matrix(90, 2, 10, 20, tm);
    expect_matrix(tm, {0, 2, -30, -2, 0, 40});
    invert_affine_transform(tm, tm);
    expect_matrix(tm, {0, -0.5F, 20, 0.5F, 0, 15});
    const float from[] = {0, 0, 1, 0, 1, 1, 0, 1}, turned[] = {5, 7, 8, 11, 4, 14, 1, 10},
                stretched[] = {0, 0, 3, 0, 3, 1, 0, 1};
    get_affine_transform(from, turned, 4, tm);
    expect_matrix(tm, {3, -4, 5, 4, 3, 7});
    get_affine_transform(from, stretched, 4, tm);  // no similarity does that, so the scale is a compromise
    expect_matrix(tm, {2, 0, 0.5F, 0, 2, -0.5F});

    const float flat[] = {1, 2, 0, 2, 4, 0}, same[] = {1, 1, 1, 1};
    expect_mentions(logged_by([&] { invert_affine_transform(flat, tm); }), {"no inverse"});
    EXPECT_TRUE(std::isnan(tm[0]));
    expect_mentions(logged_by([&] { get_affine_transform(from, turned, 1, tm); }), {"at least 2"});
    expect_mentions(logged_by([&] { get_affine_transform(same, turned, 2, tm); }), {"all the same"});
}

TEST(ByteImage, BadArgumentsAreLoggedAndWriteNothing) {
    const unsigned char in[64] = {1, 2, 3};
    const float not_finite[] = {1, 0, NAN, 0, 1, 0};
    const auto refused = [](const char* words, const std::function<void(Out)>& call) {
        expect_written(PlainImage{4, 4, 4}, 0,
                       [&](Out out, int) { expect_mentions(logged_by([&] { call(out); }), {words}); });
    };
    refused("source is null", [&](Out out) { resize_bilinear_c1(nullptr, 2, 2, out, 3, 3); });
    refused("target is 0 by 3", [&](Out out) { resize_bilinear_c1(in, 2, 2, out, 0, 3); });
    refused("row has 6 bytes", [&](Out out) { resize_bilinear_c3(in, 2, 2, 5, out, 3, 3, 9); });
    refused("limit", [&](Out out) { resize_bilinear_c4(in, 1 << 20, 1 << 20, out, 3, 3); });
    refused("orientation is 9", [&](Out out) { kanna_rotate_c1(in, 2, 2, out, 2, 2, 9); });
    refused("into 3 by 2", [&](Out out) { kanna_rotate_c1(in, 2, 3, out, 2, 3, 6); });
    refused("item 2", [&](Out out) { warpaffine_bilinear_c1(in, 2, 2, out, 2, 2, not_finite); });
    refused("matrix is null", [&](Out out) { warpaffine_bilinear_yuv420sp(in, 2, 2, out, 2, 2, nullptr); });
    refused("even", [&](Out out) { yuv420sp2rgb(in, 3, 2, out); });
    refused("even", [&](Out out) { resize_bilinear_yuv420sp(in, 2, 2, out, 4, 3); });
}

}  // namespace
}  // namespace dunnock::test
