#include "image/plain_image.h"

namespace dunnock::test {
namespace {

int pixel_type(int from, int to) { return from == to ? from : from | to << 16; }

TEST(Pixels, FromPixelsCropsResizesAndConverts) {
    on_each_pixel_tier(150, [](Random& random) {
        const int from = random.integer(1, 5), to = random.integer(1, 5), type = pixel_type(from, to),
                  gap = random.integer(0, 5);
        const int w = image_side(random), h = image_side(random), tw = image_side(random), th = image_side(random);
        const int x = random.integer(0, w - 1), y = random.integer(0, h - 1), rw = random.integer(1, w - x),
                  rh = random.integer(1, h - y);
        const PlainImage in = PlainImage::noise(random, w, h, bytes_of(from));
        const PlainImage roi =
            PlainImage::of(rw, rh, in.channels, [&](int i, int j, int c) { return in.at(x + i, y + j, c); });
        const std::vector<unsigned char> spaced = in.spaced(gap);
        const unsigned char *dense = in.bytes.data(), *strided = spaced.data();
        const int stride = w * in.channels + gap;
        const auto expect_both = [&](const PlainImage& image, const Mat& first, const Mat& second) {
            const Mat want = planes_of(reformatted(image, from, to));
            expect_close({first, second}, {want, want}, 0);
        };
        expect_both(in, Mat::from_pixels(dense, type, w, h), Mat::from_pixels(strided, type, w, h, stride));
        expect_both(resized(in, tw, th), Mat::from_pixels_resize(dense, type, w, h, tw, th),
                    Mat::from_pixels_resize(strided, type, w, h, stride, tw, th));
        expect_both(roi, Mat::from_pixels_roi(dense, type, w, h, x, y, rw, rh),
                    Mat::from_pixels_roi(strided, type, w, h, stride, x, y, rw, rh));
        expect_both(resized(roi, tw, th), Mat::from_pixels_roi_resize(dense, type, w, h, x, y, rw, rh, tw, th),
                    Mat::from_pixels_roi_resize(strided, type, w, h, stride, x, y, rw, rh, tw, th));
    });
}

TEST(Pixels, ToPixelsTruncatesClampsAndResizes) {
    on_each_pixel_tier(100, [](Random& random) {
        const int from = random.integer(1, 5), to = random.integer(1, 5), type = pixel_type(from, to),
                  gap = random.integer(0, 5);
        if (bytes_of(from) != bytes_of(to) && bytes_of(to) != 4) return;
        const int w = image_side(random), h = image_side(random), tw = random.pick({w, image_side(random)}),
                  th = random.pick({h, image_side(random)});
        const PlainImage in = PlainImage::noise(random, w, h, bytes_of(from)), want = reformatted(in, from, to);
        Mat planes = planes_of(in);
        for (float& x : elements(planes)) {
            x += x == 0     ? random.pick({-0.5F, -300.0F, -1e20F, NAN})
                 : x == 255 ? random.pick({1.0F, 1e20F, INFINITY})
                            : random.real(0, 0.99F);
        }
        expect_written(want, 0, [&](unsigned char* out, int) { planes.to_pixels(out, type); });
        expect_written(want, gap, [&](unsigned char* out, int stride) { planes.to_pixels(out, type, stride); });
        expect_written(resized(want, tw, th), 0,
                       [&](unsigned char* out, int) { planes.to_pixels_resize(out, type, tw, th); });
        expect_written(resized(want, tw, th), gap,
                       [&](unsigned char* out, int stride) { planes.to_pixels_resize(out, type, tw, th, stride); });
    });
}

TEST(Pixels, EachChannelIsNormalised) {
    on_each_pixel_tier(40, [](Random& random) {
        Shape shape{3, random.integer(1, 3), image_side(random)};
        shape.batch = random.integer(1, 2);
        const float mean[] = {1, -20, 300}, norm[] = {0.5F, 2, -0.25F};  // whose products are exact
        const bool has_mean = random.chance(), has_norm = random.chance();
        Mat got = random.mat(shape), want = got.clone();
        for (int i = 0; float& x : elements(want)) {
            const int c = i++ / (got.w * got.h) % 3;
            x = (x - (has_mean ? mean[c] : 0)) * (has_norm ? norm[c] : 1);
        }
        got.substract_mean_normalize(has_mean ? mean : nullptr, has_norm ? norm : nullptr);
        expect_close(got, want, 0);
    });
}

TEST(Pixels, BadArgumentsAreLogged) {
    unsigned char bytes[48] = {};
    const auto refused = [](const char* words, const std::function<Mat()>& call) {
        expect_mentions(logged_by([&] { EXPECT_TRUE(call().empty()); }), {words});
    };
    refused("PixelType", [&] { return Mat::from_pixels(bytes, 6, 2, 2); });
    refused("PixelType", [&] { return Mat::from_pixels(bytes, -1, 2, 2); });
    refused("null", [&] { return Mat::from_pixels(nullptr, Mat::PIXEL_RGB, 2, 2); });
    refused("stride", [&] { return Mat::from_pixels(bytes, Mat::PIXEL_RGB, 2, 2, 5); });
    refused("not within", [&] { return Mat::from_pixels_roi(bytes, Mat::PIXEL_RGB, 4, 4, 1, 1, INT_MAX, 2); });
    refused("target is 2 by -1", [&] { return Mat::from_pixels_resize(bytes, Mat::PIXEL_RGB, 4, 4, 2, -1); });

    Mat gray(2, 2, 1), colour(2, 2, 3), codes(2, 2, 3, std::size_t{1});
    gray.fill(9.0F), colour.fill(9.0F);
    expect_mentions(logged_by([&] { gray.to_pixels(bytes, Mat::PIXEL_RGB); }), {"3 planes"});
    expect_mentions(logged_by([&] { codes.to_pixels(bytes, Mat::PIXEL_RGB); }), {"int8"});
    expect_mentions(logged_by([&] { colour.to_pixels(bytes, Mat::PIXEL_RGB2GRAY); }), {"reorder"});
    expect_mentions(logged_by([&] { codes.substract_mean_normalize(nullptr, nullptr); }), {"int8"});
    EXPECT_EQ(std::count(bytes, bytes + 48, 0), 48);
}

// An image in one of the layouts that letterbox takes, and the pixels that it stands for.
struct StoredImage {
    explicit StoredImage(Random& random) {
        // A wide frame that shrinks is sampled without being converted.
        const int w = random.chance(0.3F) ? random.integer(30, 500) : image_side(random), h = image_side(random),
                  gap = random.integer(0, 5), layout = random.integer(0, 5);
        if (layout >= 4) {
            format = random.integer(1, 5);
            pixels = PlainImage::noise(random, w, h, bytes_of(format));
            planes[0] = pixels.spaced(gap);
            image = Image::pixels(planes[0].data(), format, w, h, gap == 0 ? 0 : w * pixels.channels + gap);
            return;
        }
        const PlainImage y = PlainImage::noise(random, w, h, 1),
                         uv = PlainImage::noise(random, (w + 1) / 2, (h + 1) / 2, 2);
        pixels = rgb_of(y, uv, layout == 0 ? 0 : 1);
        planes[0] = y.spaced(gap);
        if (layout < 2) {
            const std::vector<unsigned char> pairs = uv.spaced(std::max(w + gap - 2 * uv.w, 0));
            planes[0].resize(planes[0].size() + gap);
            planes[0].insert(planes[0].end(), pairs.begin(), pairs.end());
            planes[0].shrink_to_fit();
            image = (layout == 0 ? Image::nv21 : Image::nv12)(planes[0].data(), w, h, gap == 0 ? 0 : w + gap);
            return;
        }
        const int step = layout - 1, row = (uv.w - 1) * step + 1;
        for (int c = 0; c < 2; ++c) {
            planes[1 + c] = PlainImage::of(row, uv.h, 1, [&](int i, int j, int) {
                                return i % step == 0 ? uv.at(i / step, j, c) : 0;
                            }).spaced(gap);
        }
        image = Image::yuv420(planes[0].data(), planes[1].data(), planes[2].data(), w, h, w + gap, row + gap, step);
    }

    std::vector<unsigned char> planes[3];
    Image image;
    PlainImage pixels{0, 0, 0};
    int format = Mat::PIXEL_RGB;
};

TEST(Letterbox, GivesWhatTheChainOfCallsGives) {
    on_each_pixel_tier(500, [](Random& random) {
        const StoredImage stored(random);
        const float mean[] = {104.3F, 117, 123.7F, 1}, norm[] = {0.017F, 1 / 255.0F, 3, 0.3F};
        LetterboxOption option{image_side(random),
                               image_side(random),
                               random.integer(1, 5),
                               random.pick({1, random.integer(1, 8), random.integer(2, 8)}),
                               random.chance(0.8F),
                               random.chance(),
                               random.pick({0, 0, 8}),
                               random.real(0, 255),
                               random.chance() ? mean : nullptr,
                               random.chance() ? norm : nullptr};
        const PlainImage picture = upright(stored.pixels, option.orientation);
        if (random.chance(0.2F)) option.w = picture.w + random.integer(0, 3), option.h = picture.h;  // with no resize
        Mat got;
        Placement place;
        check(letterbox(stored.image, option, got, &place));

        const double scale = std::min(1.0 * option.w / picture.w, 1.0 * option.h / picture.h);
        EXPECT_NEAR(place.w, option.keep_aspect ? std::max(1.0, picture.w * scale) : option.w, 0.5001);
        EXPECT_NEAR(place.h, option.keep_aspect ? std::max(1.0, picture.h * scale) : option.h, 0.5001);
        const int extra_w = (option.multiple == 0 ? option.w : std::min(option.w, round_up(place.w, 8))) - place.w;
        const int extra_h = (option.multiple == 0 ? option.h : std::min(option.h, round_up(place.h, 8))) - place.h;
        const int left = option.centred ? extra_w / 2 : 0, top = option.centred ? extra_h / 2 : 0;
        EXPECT_EQ(std::tuple(place.left, place.top, place.upright_w, place.upright_h),
                  std::tuple(left, top, picture.w, picture.h));
        Mat want = planes_of(reformatted(resized(picture, place.w, place.h), stored.format, option.format));
        copy_make_border(want, want, top, extra_h - top, left, extra_w - left, BORDER_CONSTANT, option.pad);
        want.substract_mean_normalize(option.mean, option.norm);
        expect_close(got, want, 0);
    });
}

TEST(Letterbox, ABoxMapsBackToItsPixel) {
    const PlainImage in = PlainImage::of(5, 3, 1, [](int x, int y, int) { return x == 1 && y == 0 ? 255 : 0; });
    const auto corners = [](Placement::Box box) { return std::array{box.x0, box.y0, box.x1, box.y1}; };
    for (int orientation = 1; orientation <= 8; ++orientation) {
        Mat tensor;
        Placement place;
        check(letterbox(Image::pixels(in.bytes.data(), Mat::PIXEL_GRAY, 5, 3), {15, 15, Mat::PIXEL_GRAY, orientation},
                        tensor, &place));
        const auto brightest = std::max_element(tensor.row(0), tensor.row(15)) - tensor.row(0);
        const std::ptrdiff_t column = brightest % 15 / 3 * 3, row = brightest / 15 / 3 * 3;
        const auto x = static_cast<float>(column), y = static_cast<float>(row);
        EXPECT_EQ(corners(place.to_stored({x, y, x + 3, y + 3})), (std::array<float, 4>{1, 0, 2, 1})) << orientation;
        const float w = orientation < 5 ? 5 : 3;
        EXPECT_EQ(corners(place.to_upright({-9, -9, 99, 99})), (std::array<float, 4>{0, 0, w, 8 - w}));
    }
}

TEST(Letterbox, ReusesOnlyATensorThatIsNotShared) {
    const unsigned char dark = 1, light = 200;
    Mat tensor;
    check(letterbox(Image::pixels(&dark, Mat::PIXEL_GRAY, 1, 1), {4, 4}, tensor));
    const Mat kept = tensor;
    check(letterbox(Image::pixels(&light, Mat::PIXEL_GRAY, 1, 1), {4, 4}, tensor));
    EXPECT_EQ(std::pair(kept[0], tensor[0]), std::pair(1.0F, 200.0F));

    float memory[48] = {};
    tensor = Mat(4, 4, 3, memory);
    check(letterbox(Image::pixels(&light, Mat::PIXEL_GRAY, 1, 1), {4, 4}, tensor));
    EXPECT_EQ(memory[47], 200);
}

TEST(Letterbox, BadArgumentsFailWithTheCause) {
    const unsigned char bytes[48] = {};
    const Image good = Image::nv21(bytes, 4, 4);
    const auto refused = [](const char* words, const Image& image, const LetterboxOption& option) {
        Mat tensor(1);
        expect_mentions(letterbox(image, option, tensor).message(), {"letterbox", words});
        EXPECT_TRUE(tensor.empty());
    };
    refused("tensor is 0 by 0", good, {});
    refused("format is 0", {}, {4, 4});
    refused("format", good, {4, 4, Mat::PIXEL_RGB2BGR});
    refused("orientation is 0", good, {4, 4, Mat::PIXEL_RGB, 0});
    refused("multiple", good, {4, 4, Mat::PIXEL_RGB, 1, true, true, -1});
    refused("Y plane is null", Image::nv12(nullptr, 4, 4), {4, 4});
    refused("V plane is null", Image::yuv420(bytes, bytes, nullptr, 4, 4, 4, 2, 1), {4, 4});
    refused("1 or 2", Image::yuv420(bytes, bytes, bytes, 4, 4, 4, 2, 3), {4, 4});
    refused("stride of the U plane", Image::yuv420(bytes, bytes, bytes, 4, 4, 4, 2, 2), {4, 4});
}

}  // namespace
}  // namespace dunnock::test
