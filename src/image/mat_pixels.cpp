// The members of Mat that deal with pixels.
#include "core/shape.h"
#include "core/unpacked.h"
#include "image/planes.h"

namespace dunnock {
namespace image {
namespace {

Mat planes_from(const Byte* data, int type, int w, int h, Stride stride, Rectangle roi, int target_w, int target_h) {
    Mat result;
    attempt("from_pixels", [&] {
        const Conversion conversion = Conversion::of(type);
        const Source whole = checked("image", data, w, h, channels_of(conversion.from), stride);
        require(roi.x >= 0 && roi.y >= 0 && roi.w > 0 && roi.h > 0 && roi.w <= w - roi.x && roi.h <= h - roi.y,
                "the region of {} by {} at ({}, {}) is not within the image of {} by {}", roi.w, roi.h, roi.x, roi.y, w,
                h);
        check_size("target", target_w, target_h);
        Mat planes = allocate({channels_of(conversion.to), target_h, target_w});
        draw({whole.part(roi.x, roi.y, roi.w, roi.h)}, Orientation(1), conversion, nullptr, nullptr, planes,
             {0, 0, target_w, target_h});
        result = std::move(planes);
    });
    return result;
}

void write_pixels(const Mat& mat, Conversion conversion, const Target& target) {
    const Kernels& table = kernels();
    const int run = target.dense() ? mat.h : 1;
    for (int y = 0; y < mat.h; y += run) {
        const float* planes[4] = {};
        for (int c = 0; c < target.channels; ++c) {
            const int source = conversion.source_of(c);
            if (source != Conversion::opaque) planes[c] = mat.row(y) + source * mat.cstep;
        }
        table.from_planes(target.channels, planes, Index{mat.w} * run, target.row(y));
    }
}

}  // namespace

Status pixels_from(const Mat& mat, Byte* data, int type, int w, int h, Stride stride) {
    return attempt("to_pixels", [&] {
        const Conversion conversion = Conversion::of(type);
        const int planes = channels_of(conversion.from), channels = channels_of(conversion.to);
        require(planes == channels || channels == 4,
                "type {} makes {} channels from {}, but it can only reorder them, or make RGBA or BGRA", type, channels,
                planes);
        require(!mat.empty() && mat.type == DataType::float32 && mat.d == 1 && mat.c >= planes,
                "type {} needs {} planes of float32, but the Mat is {} of {}", type, planes, Shape::of(mat), mat.type);
        require_unpacked(mat);
        const Target target = checked("target", data, w, h, channels, stride);
        if (w == mat.w && h == mat.h) return write_pixels(mat, conversion, target);
        const Canvas unscaled(mat.w, mat.h, channels);
        write_pixels(mat, conversion, unscaled.rows());
        resize(unscaled.rows().constant(), target);
    });
}

}  // namespace image

using image::pixels_from;
using image::planes_from;

Mat Mat::from_pixels(const unsigned char* pixels, int type, int w, int h, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, {}, {0, 0, w, h}, w, h);
}

Mat Mat::from_pixels(const unsigned char* pixels, int type, int w, int h, int stride, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, stride, {0, 0, w, h}, w, h);
}

Mat Mat::from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int target_w, int target_h,
                            Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, {}, {0, 0, w, h}, target_w, target_h);
}

Mat Mat::from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int stride, int target_w, int target_h,
                            Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, stride, {0, 0, w, h}, target_w, target_h);
}

Mat Mat::from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int roi_x, int roi_y, int roi_w,
                         int roi_h, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, {}, {roi_x, roi_y, roi_w, roi_h}, roi_w, roi_h);
}

Mat Mat::from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int stride, int roi_x, int roi_y,
                         int roi_w, int roi_h, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, stride, {roi_x, roi_y, roi_w, roi_h}, roi_w, roi_h);
}

Mat Mat::from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int roi_x, int roi_y, int roi_w,
                                int roi_h, int target_w, int target_h, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, {}, {roi_x, roi_y, roi_w, roi_h}, target_w, target_h);
}

Mat Mat::from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int stride, int roi_x, int roi_y,
                                int roi_w, int roi_h, int target_w, int target_h, Allocator* /*allocator*/) {
    return planes_from(pixels, type, w, h, stride, {roi_x, roi_y, roi_w, roi_h}, target_w, target_h);
}

void Mat::to_pixels(unsigned char* pixels, int type) const { pixels_from(*this, pixels, type, w, h, {}); }

void Mat::to_pixels(unsigned char* pixels, int type, int stride) const {
    pixels_from(*this, pixels, type, w, h, stride);
}

void Mat::to_pixels_resize(unsigned char* pixels, int type, int target_w, int target_h) const {
    pixels_from(*this, pixels, type, target_w, target_h, {});
}

void Mat::to_pixels_resize(unsigned char* pixels, int type, int target_w, int target_h, int target_stride) const {
    pixels_from(*this, pixels, type, target_w, target_h, target_stride);
}

void Mat::substract_mean_normalize(const float* mean, const float* norm) {
    if (empty()) return;
    image::attempt("substract_mean_normalize", [&] {
        require(type == DataType::float32, "only a float32 Mat can be normalised, not {}", type);
        require_unpacked(*this);
        const image::Kernels& kernels = image::kernels();
        for (int plane = 0; plane < n * c; ++plane) {
            const image::Normalizer normalizer(mean, norm, plane % c);
            kernels.scale_shift(row(0) + plane * cstep, image::Index{w} * h * d, normalizer.scale, normalizer.shift);
        }
    });
}

}  // namespace dunnock
