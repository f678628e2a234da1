// Mats to and from android.graphics.Bitmap.
#include <android/bitmap.h>

#include "core/error.h"
#include "dunnock/image.h"
#include "image/pixels.h"

namespace dunnock {
namespace {

// Keeps a Bitmap's pixels in place.
class LockedBitmap {
public:
    LockedBitmap(JNIEnv* env, jobject bitmap) : env_(env), bitmap_(bitmap) {
        require(env != nullptr, "the JNIEnv is null");
        require(bitmap != nullptr, "the Bitmap is null");
        AndroidBitmapInfo info{};
        require(AndroidBitmap_getInfo(env, bitmap, &info) == ANDROID_BITMAP_RESULT_SUCCESS,
                "Android cannot describe the Bitmap");
        require(info.format == ANDROID_BITMAP_FORMAT_RGBA_8888 || info.format == ANDROID_BITMAP_FORMAT_A_8,
                "the Bitmap's format is {}, not ARGB_8888 or ALPHA_8; convert it with Bitmap.copy", info.format);
        void* memory = nullptr;
        require(AndroidBitmap_lockPixels(env, bitmap, &memory) == ANDROID_BITMAP_RESULT_SUCCESS,
                "the Bitmap's pixels cannot be locked: it is recycled, or a HARDWARE one that needs Bitmap.copy");
        pixels = static_cast<unsigned char*>(memory);
        format = info.format == ANDROID_BITMAP_FORMAT_A_8 ? Mat::PIXEL_GRAY : Mat::PIXEL_RGBA;
        w = static_cast<int>(info.width), h = static_cast<int>(info.height), stride = static_cast<int>(info.stride);
    }
    ~LockedBitmap() { AndroidBitmap_unlockPixels(env_, bitmap_); }
    LockedBitmap(const LockedBitmap&) = delete;
    LockedBitmap& operator=(const LockedBitmap&) = delete;

    unsigned char* pixels;
    int format, w, h, stride;

private:
    JNIEnv* env_;
    jobject bitmap_;
};

int conversion(int from, int to) {
    for (const int format : {from, to}) {
        require(format >= Mat::PIXEL_RGB && format <= Mat::PIXEL_BGRA,
                "the pixel type is {}, not a plain one such as PIXEL_RGB: a Bitmap knows its own format", format);
    }
    return from == to ? from : from | to << Mat::PIXEL_CONVERT_SHIFT;
}

// `work` takes the locked Bitmap and gives a Status, which it has logged.
template <typename Work>
Status with_bitmap(JNIEnv* env, jobject bitmap, Work work) {
    Status worked;
    Status locked = guarded([&] { worked = work(LockedBitmap(env, bitmap)); });
    return locked == Status::ok ? std::move(worked) : std::move(locked);
}

// `convert` takes the locked Bitmap and the conversion from it.
template <typename Convert>
Mat from_bitmap(JNIEnv* env, jobject bitmap, int type_to, Convert convert) {
    Mat result;
    guarded([&] {
        const LockedBitmap from(env, bitmap);
        result = convert(from, conversion(from.format, type_to));
    });
    return result;
}

}  // namespace

Mat Mat::from_android_bitmap(JNIEnv* env, jobject bitmap, int type_to, Allocator* allocator) {
    return from_bitmap(env, bitmap, type_to, [&](const LockedBitmap& from, int type) {
        return from_pixels(from.pixels, type, from.w, from.h, from.stride, allocator);
    });
}

Mat Mat::from_android_bitmap_resize(JNIEnv* env, jobject bitmap, int type_to, int target_w, int target_h,
                                    Allocator* allocator) {
    return from_bitmap(env, bitmap, type_to, [&](const LockedBitmap& from, int type) {
        return from_pixels_resize(from.pixels, type, from.w, from.h, from.stride, target_w, target_h, allocator);
    });
}

Mat Mat::from_android_bitmap_roi(JNIEnv* env, jobject bitmap, int type_to, int x, int y, int roi_w, int roi_h,
                                 Allocator* allocator) {
    return from_android_bitmap_roi_resize(env, bitmap, type_to, x, y, roi_w, roi_h, roi_w, roi_h, allocator);
}

Mat Mat::from_android_bitmap_roi_resize(JNIEnv* env, jobject bitmap, int type_to, int x, int y, int roi_w, int roi_h,
                                        int target_w, int target_h, Allocator* allocator) {
    return from_bitmap(env, bitmap, type_to, [&](const LockedBitmap& from, int type) {
        return from_pixels_roi_resize(from.pixels, type, from.w, from.h, from.stride, x, y, roi_w, roi_h, target_w,
                                      target_h, allocator);
    });
}

Status Mat::to_android_bitmap(JNIEnv* env, jobject bitmap, int type_from) const {
    return with_bitmap(env, bitmap, [&](const LockedBitmap& to) {
        return image::pixels_from(*this, to.pixels, conversion(type_from, to.format), to.w, to.h, to.stride);
    });
}

Status letterbox(JNIEnv* env, jobject bitmap, const LetterboxOption& option, Mat& tensor, Placement* placement) {
    Status status = with_bitmap(env, bitmap, [&](const LockedBitmap& from) {
        return letterbox(Image::pixels(from.pixels, from.format, from.w, from.h, from.stride), option, tensor,
                         placement);
    });
    if (status != Status::ok) tensor.release();
    return status;
}

}  // namespace dunnock
