#pragma once

#include <cstddef>
#include <cstdint>

#include "dunnock/export.h"

#ifdef __ANDROID__
#include <android/bitmap.h>

#include "dunnock/status.h"
#endif

#pragma push_macro("Status")
#undef Status

namespace dunnock {

class Allocator;

enum class DataType : std::uint8_t { float32, int32, float16, bfloat16, int8 };

constexpr std::size_t size_of(DataType type) {
    return type == DataType::int8 ? 1 : type == DataType::float32 || type == DataType::int32 ? 4 : 2;
}

// A reference-counted, planar, dense tensor of rank 1 to 4. Copies share the data.
// Extents are given innermost first, as in ncnn. A Mat that is too large, or cannot be allocated, is empty.
class DUNNOCK_API Mat {
public:
    Mat() = default;
    // Uninitialised elements of 4 (float32), 2 (float16) or 1 (int8) bytes.
    explicit Mat(int w, std::size_t elemsize = 4) { create(w, elemsize); }
    Mat(int w, int h, std::size_t elemsize = 4) { create(w, h, elemsize); }
    Mat(int w, int h, int c, std::size_t elemsize = 4) { create(w, h, c, elemsize); }
    Mat(int w, int h, int d, int c, std::size_t elemsize = 4) { create(w, h, d, c, elemsize); }
    // Wraps dense memory that the caller owns and keeps alive. With null it is a shape alone.
    Mat(int w, void* data, std::size_t elemsize = 4) { wrap(1, w, 1, 1, 1, data, elemsize); }
    Mat(int w, int h, void* data, std::size_t elemsize = 4) { wrap(2, w, h, 1, 1, data, elemsize); }
    Mat(int w, int h, int c, void* data, std::size_t elemsize = 4) { wrap(3, w, h, 1, c, data, elemsize); }
    Mat(int w, int h, int d, int c, void* data, std::size_t elemsize = 4) { wrap(4, w, h, d, c, data, elemsize); }

    Mat(const Mat& other);
    Mat(Mat&& other) noexcept;
    Mat& operator=(const Mat& other);
    Mat& operator=(Mat&& other) noexcept;
    ~Mat() { release(); }

    void create(int w, std::size_t elemsize = 4) { allocate(1, w, 1, 1, 1, 1, elemsize); }
    void create(int w, int h, std::size_t elemsize = 4) { allocate(2, w, h, 1, 1, 1, elemsize); }
    void create(int w, int h, int c, std::size_t elemsize = 4) { allocate(3, w, h, 1, c, 1, elemsize); }
    void create(int w, int h, int d, int c, std::size_t elemsize = 4) { allocate(4, w, h, d, c, 1, elemsize); }
    void create_like(const Mat& like) { create_like(like, like.n); }
    // A batch of `count` samples, each shaped as one of `like`.
    void create_like(const Mat& like, int count);
    void release();

    Mat clone() const;
    void clone_from(const Mat& other) { *this = other.clone(); }

    // Shares the data. Empty when the element count of a sample differs.
    Mat reshape(int w) const { return reshaped(1, w, 1, 1, 1); }
    Mat reshape(int w, int h) const { return reshaped(2, w, h, 1, 1); }
    Mat reshape(int w, int h, int c) const { return reshaped(3, w, h, 1, c); }
    Mat reshape(int w, int h, int d, int c) const { return reshaped(4, w, h, d, c); }

    // Views: they share the data and keep it alive. Empty when out of range. All but the batch ones see sample 0.
    Mat channel(int index) const;
    Mat depth(int index) const;
    Mat batch(int index) const { return batch_range(index, 1); }
    Mat channel_range(int first, int count) const;
    Mat depth_range(int first, int count) const;
    Mat row_range(int first, int count) const;
    Mat range(int first, int count) const;
    Mat batch_range(int first, int count) const;

    // Sets every element of every sample; the value is converted to a float32, int32 or int8 element.
    void fill(float value);
    // As above, except that a 4-byte Mat receives the integer's bits, as in ncnn.
    void fill(int value);
    void fill(double value) { fill(static_cast<float>(value)); }

    // A format of interleaved bytes, or a conversion from one to another.
    // clang-format off
    enum PixelType {
        PIXEL_CONVERT_SHIFT = 16, PIXEL_FORMAT_MASK = 0x0000ffff, PIXEL_CONVERT_MASK = 0xffff0000,
        PIXEL_RGB = 1, PIXEL_BGR = 2, PIXEL_GRAY = 3, PIXEL_RGBA = 4, PIXEL_BGRA = 5,
        PIXEL_RGB2BGR = 0x20001, PIXEL_RGB2GRAY = 0x30001, PIXEL_RGB2RGBA = 0x40001, PIXEL_RGB2BGRA = 0x50001,
        PIXEL_BGR2RGB = 0x10002, PIXEL_BGR2GRAY = 0x30002, PIXEL_BGR2RGBA = 0x40002, PIXEL_BGR2BGRA = 0x50002,
        PIXEL_GRAY2RGB = 0x10003, PIXEL_GRAY2BGR = 0x20003, PIXEL_GRAY2RGBA = 0x40003, PIXEL_GRAY2BGRA = 0x50003,
        PIXEL_RGBA2RGB = 0x10004, PIXEL_RGBA2BGR = 0x20004, PIXEL_RGBA2GRAY = 0x30004, PIXEL_RGBA2BGRA = 0x50004,
        PIXEL_BGRA2RGB = 0x10005, PIXEL_BGRA2BGR = 0x20005, PIXEL_BGRA2GRAY = 0x30005, PIXEL_BGRA2RGBA = 0x40005,
    };
    // clang-format on

    // Planes of floats from 0 to 255. `stride` counts bytes. Bad arguments are logged and give an empty Mat.
    static Mat from_pixels(const unsigned char* pixels, int type, int w, int h, Allocator* allocator = nullptr);
    static Mat from_pixels(const unsigned char* pixels, int type, int w, int h, int stride,
                           Allocator* allocator = nullptr);
    static Mat from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int target_w, int target_h,
                                  Allocator* allocator = nullptr);
    static Mat from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int stride, int target_w,
                                  int target_h, Allocator* allocator = nullptr);
    static Mat from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int roi_x, int roi_y, int roi_w,
                               int roi_h, Allocator* allocator = nullptr);
    static Mat from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int stride, int roi_x, int roi_y,
                               int roi_w, int roi_h, Allocator* allocator = nullptr);
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int roi_x, int roi_y,
                                      int roi_w, int roi_h, int target_w, int target_h, Allocator* allocator = nullptr);
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int stride, int roi_x,
                                      int roi_y, int roi_w, int roi_h, int target_w, int target_h,
                                      Allocator* allocator = nullptr);
    // Truncates, and clamps to 0..255. Bad arguments are logged, and nothing is written.
    void to_pixels(unsigned char* pixels, int type) const;
    void to_pixels(unsigned char* pixels, int type, int stride) const;
    void to_pixels_resize(unsigned char* pixels, int type, int target_w, int target_h) const;
    void to_pixels_resize(unsigned char* pixels, int type, int target_w, int target_h, int target_stride) const;

    // x = (x - mean[c]) * norm[c], in place. Either array may be null.
    void substract_mean_normalize(const float* mean, const float* norm);

#ifdef __ANDROID__
    // As from_pixels, for an ARGB_8888 or ALPHA_8 Bitmap. `type_to` is the plain PixelType of the result.
    static Mat from_android_bitmap(JNIEnv* env, jobject bitmap, int type_to, class Allocator* allocator = nullptr);
    static Mat from_android_bitmap_resize(JNIEnv* env, jobject bitmap, int type_to, int target_w, int target_h,
                                          Allocator* allocator = nullptr);
    static Mat from_android_bitmap_roi(JNIEnv* env, jobject bitmap, int type_to, int x, int y, int roi_w, int roi_h,
                                       Allocator* allocator = nullptr);
    static Mat from_android_bitmap_roi_resize(JNIEnv* env, jobject bitmap, int type_to, int x, int y, int roi_w,
                                              int roi_h, int target_w, int target_h, Allocator* allocator = nullptr);
    // Resizes to fill the Bitmap. `type_from` is the plain PixelType of this Mat.
    Status to_android_bitmap(JNIEnv* env, jobject bitmap, int type_from) const;
#endif

    bool empty() const { return data == nullptr || total() == 0; }
    // cstep * c: the elements in one sample.
    std::size_t total() const { return cstep * static_cast<std::size_t>(c); }
    int elembits() const { return static_cast<int>(elemsize) * 8; }
    // The same extents with no data.
    Mat shape() const;

    template <typename T = float>
    T* row(int y) {
        return static_cast<T*>(data) + static_cast<std::ptrdiff_t>(y) * w;
    }
    template <typename T = float>
    const T* row(int y) const {
        return static_cast<const T*>(data) + static_cast<std::ptrdiff_t>(y) * w;
    }
    template <typename T>
    operator T*() {
        return static_cast<T*>(data);
    }
    template <typename T>
    operator const T*() const {
        return static_cast<const T*>(data);
    }
    float& operator[](std::size_t index) { return static_cast<float*>(data)[index]; }
    const float& operator[](std::size_t index) const { return static_cast<const float*>(data)[index]; }

    void* data = nullptr;
    int* refcount = nullptr;  // null for external memory
    std::size_t elemsize = 0;
    int elempack = 1;                   // always 1
    DataType type = DataType::float32;  // follows elemsize; may be set to another type of that size
    int dims = 0, w = 0, h = 0, d = 0, c = 0;
    int n = 1;              // samples in the batch
    std::size_t cstep = 0;  // w * h * d, or more in a KV cache that was extracted raw
    std::size_t nstep = 0;  // always cstep * c

private:
    bool describe(int rank, int width, int height, int depth, int channels, int count, std::size_t element_size);
    void allocate(int rank, int width, int height, int depth, int channels, int count, std::size_t element_size);
    void wrap(int rank, int width, int height, int depth, int channels, void* memory, std::size_t element_size);
    void assign_fields(const Mat& other);
    Mat reshaped(int rank, int width, int height, int depth, int channels) const;
    Mat part(std::size_t offset, int rank, int width, int height, int depth, int channels, int count = 1) const;
};

}  // namespace dunnock

#pragma pop_macro("Status")
