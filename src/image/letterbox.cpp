#include "core/growing.h"
#include "core/shape.h"
#include "dunnock/image.h"
#include "image/planes.h"

namespace dunnock {
namespace image {
namespace {

Picture picture_of(const Image& image) {
    if (image.format != Image::yuv420_format) {
        return {
            checked("image", image.data, image.w, image.h, channels_of(image.format), stride_or_dense(image.stride))};
    }
    const Source y = checked("Y plane", image.data, image.w, image.h, 1, stride_or_dense(image.stride));
    return {y, image.u, image.v, checked_chroma(image).stride, image.chroma_step};
}

Image semi_planar(const Byte* data, int w, int h, int stride, bool v_first) {
    Image image = Image::yuv420(data, nullptr, nullptr, w, h, stride, stride, 2);
    if (data == nullptr || w < 1 || h < 1) return image;  // for letterbox to report
    const Byte* pairs = data + static_cast<Index>(std::int64_t{stride != 0 ? stride : w} * h);
    // Rows of an odd width have one more byte of chroma.
    if (stride == w) image.chroma_stride = 0;
    image.u = pairs + (v_first ? 1 : 0), image.v = pairs + (v_first ? 0 : 1);
    return image;
}

// Sets the picture's size, to the nearest pixel.
void fit(const LetterboxOption& option, Placement& place) {
    const std::int64_t across = std::int64_t{option.w} * place.upright_h,
                       down = std::int64_t{option.h} * place.upright_w;
    const auto nearest = [](std::int64_t a, std::int64_t b) {
        return std::max(static_cast<int>((2 * a + b) / (2 * b)), 1);
    };
    place.w = option.keep_aspect && across > down ? nearest(down, place.upright_h) : option.w;
    place.h = option.keep_aspect && across < down ? nearest(across, place.upright_w) : option.h;
}

void fill_border(Mat& planes, const Placement& place, const LetterboxOption& option) {
    const int right = place.left + place.w, bottom = place.top + place.h;
    for (int c = 0; c < planes.c; ++c) {
        const float value = Normalizer(option.mean, option.norm, c)(option.pad);
        for (const Rectangle side : {Rectangle{0, 0, planes.w, place.top},
                                     {0, place.top, place.left, place.h},
                                     {right, place.top, planes.w - right, place.h},
                                     {0, bottom, planes.w, planes.h - bottom}})
            fill_rectangle(planes, c, side, value);
    }
}

bool can_reuse(const Mat& tensor, const Shape& shape) {
    return !tensor.empty() && Shape::of(tensor) == shape && tensor.type == DataType::float32 && tensor.n == 1 &&
           !has_gaps(tensor) && (tensor.refcount == nullptr || __atomic_load_n(tensor.refcount, __ATOMIC_ACQUIRE) == 1);
}

}  // namespace
}  // namespace image

Image Image::pixels(const unsigned char* data, int format, int w, int h, int stride) {
    return {format, w, h, data, stride};
}

Image Image::nv21(const unsigned char* data, int w, int h, int stride) {
    return image::semi_planar(data, w, h, stride, true);
}

Image Image::nv12(const unsigned char* data, int w, int h, int stride) {
    return image::semi_planar(data, w, h, stride, false);
}

Image Image::yuv420(const unsigned char* y, const unsigned char* u, const unsigned char* v, int w, int h, int y_stride,
                    int chroma_stride, int chroma_step) {
    return {yuv420_format, w, h, y, y_stride, u, v, chroma_stride, chroma_step};
}

Placement::Box Placement::to_upright(Box box) const {
    const auto map = [](float at, int first, int scaled, int original) {
        const double size = original;
        return static_cast<float>(
            std::clamp((static_cast<double>(at) - first) * size / std::max(scaled, 1), 0.0, std::max(size, 0.0)));
    };
    return {map(box.x0, left, w, upright_w), map(box.y0, top, h, upright_h), map(box.x1, left, w, upright_w),
            map(box.y1, top, h, upright_h)};
}

Placement::Box Placement::to_stored(Box box) const {
    const image::Orientation stored(std::clamp(orientation, 1, 8));
    box = to_upright(box);
    if (stored.sideways) box = {box.y0, box.x0, box.y1, box.x1};
    const auto width = static_cast<float>(stored.sideways ? upright_h : upright_w);
    const auto height = static_cast<float>(stored.sideways ? upright_w : upright_h);
    if (stored.flips_columns) box = {width - box.x1, box.y0, width - box.x0, box.y1};
    if (stored.flips_rows) box = {box.x0, height - box.y1, box.x1, height - box.y0};
    return box;
}

Status letterbox(const Image& image, const LetterboxOption& option, Mat& tensor, Placement* placement) {
    using namespace image;
    Mat planes = std::exchange(tensor, Mat());
    return attempt("letterbox", [&] {
        const Picture picture = picture_of(image);
        const Orientation orientation(option.orientation);
        check_size("tensor", option.w, option.h);
        require(option.multiple >= 0, "multiple is {}, but cannot be negative", option.multiple);

        Placement place;
        place.orientation = option.orientation;
        place.upright_w = orientation.sideways ? image.h : image.w;
        place.upright_h = orientation.sideways ? image.w : image.h;
        fit(option, place);
        const auto padded = [&](int side, int most) {
            return option.multiple == 0 ? most
                                        : std::min<std::int64_t>(most, round_up<std::int64_t>(side, option.multiple));
        };
        const Shape shape{channels_of(option.format), padded(place.h, option.h), padded(place.w, option.w)};
        if (option.centred) place.left = (shape.w() - place.w) / 2, place.top = (shape.h() - place.h) / 2;

        if (!can_reuse(planes, shape)) planes = allocate(shape);
        draw(picture, orientation, {picture.is_yuv() ? int{Mat::PIXEL_RGBA} : image.format, option.format}, option.mean,
             option.norm, planes, {place.left, place.top, place.w, place.h});
        fill_border(planes, place, option);
        tensor = std::move(planes);
        if (placement != nullptr) *placement = place;
    });
}

}  // namespace dunnock
