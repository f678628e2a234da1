#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

// Apps' layers use the intrinsics that ncnn's mat.h brings in.
#if defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(__AVX__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "allocator.h"
#include "dunnock/image.h"
#include "dunnock/mat.h"
#include "option.h"
#include "platform.h"

namespace ncnn {

// dunnock::Mat with ncnn's signatures. It is a class, not an alias, so that apps can declare it ahead. Allocators are
// not used. A packed Mat, or one whose elements are not of 1, 2 or 4 bytes, is storage that the engine refuses.
class Mat : public dunnock::Mat {
    using Base = dunnock::Mat;
    struct Extents {
        int dims, w, h, d, c;
    };

public:
    Mat() = default;
    Mat(const Base& other) : Base(other) {}
    Mat(Base&& other) noexcept : Base(std::move(other)) {}

// Every constructor and `create` of one rank. The arguments after the first are its leading parameters.
#define DUNNOCK_MAT_FORMS(EXTENTS, ...)                                                                            \
    Mat(__VA_ARGS__, size_t size = 4, Allocator* = nullptr) { allocate(extents_of EXTENTS, size, 1, 1); }          \
    Mat(__VA_ARGS__, size_t size, int pack, Allocator* = nullptr) { allocate(extents_of EXTENTS, size, pack, 1); } \
    Mat(__VA_ARGS__, size_t size, int pack, int count, Allocator* = nullptr) {                                     \
        allocate(extents_of EXTENTS, size, pack, count);                                                           \
    }                                                                                                              \
    Mat(__VA_ARGS__, void* memory, size_t size = 4, Allocator* = nullptr) {                                        \
        wrap(extents_of EXTENTS, memory, size, 1, 1);                                                              \
    }                                                                                                              \
    Mat(__VA_ARGS__, void* memory, size_t size, int pack, Allocator* = nullptr) {                                  \
        wrap(extents_of EXTENTS, memory, size, pack, 1);                                                           \
    }                                                                                                              \
    Mat(__VA_ARGS__, void* memory, size_t size, int pack, int count, Allocator* = nullptr) {                       \
        wrap(extents_of EXTENTS, memory, size, pack, count);                                                       \
    }                                                                                                              \
    void create(__VA_ARGS__, size_t size = 4, Allocator* = nullptr) { allocate(extents_of EXTENTS, size, 1, 1); }  \
    void create(__VA_ARGS__, size_t size, int pack, Allocator* = nullptr) {                                        \
        allocate(extents_of EXTENTS, size, pack, 1);                                                               \
    }                                                                                                              \
    void create(__VA_ARGS__, size_t size, int pack, int count, Allocator* = nullptr) {                             \
        allocate(extents_of EXTENTS, size, pack, count);                                                           \
    }
    // clang-format off
    DUNNOCK_MAT_FORMS((1, width, 1, 1, 1), int width)
    DUNNOCK_MAT_FORMS((2, width, height, 1, 1), int width, int height)
    DUNNOCK_MAT_FORMS((3, width, height, 1, channels), int width, int height, int channels)
    DUNNOCK_MAT_FORMS((4, width, height, slices, channels), int width, int height, int slices, int channels)
    // clang-format on
#undef DUNNOCK_MAT_FORMS

    void create_like(const Mat& like, Allocator* = nullptr) { create_like(like, like.n); }
    void create_like(const Mat& like, int count, Allocator* = nullptr) {
        const dunnock::DataType element = like.type;  // `like` may be this Mat
        allocate(like.extents(), like.elemsize, like.elempack, count);
        type = element;
    }

    Mat clone(Allocator* = nullptr) const {
        if (is_tensor(elemsize, elempack) || empty()) return Base::clone();
        Mat copy;
        copy.create_like(*this);
        if (!copy.empty()) memcpy(copy.data, data, copy.nstep * n * elemsize);
        return copy;
    }
    void clone_from(const Mat& other, Allocator* = nullptr) { *this = other.clone(); }

    Mat reshape(int width, Allocator* = nullptr) const { return Base::reshape(width); }
    Mat reshape(int width, int height, Allocator* = nullptr) const { return Base::reshape(width, height); }
    Mat reshape(int width, int height, int channels, Allocator* = nullptr) const {
        return Base::reshape(width, height, channels);
    }
    Mat reshape(int width, int height, int slices, int channels, Allocator* = nullptr) const {
        return Base::reshape(width, height, slices, channels);
    }

    // As in ncnn, views check nothing and do not keep the data alive, since apps make them in their innermost loops.
    Mat channel(int index) const { return view(cstep * index, {dims >= 3 ? dims - 1 : dims, w, h, 1, d}); }
    Mat depth(int index) const { return view(plane() * index, {2, w, h, 1, 1}); }
    Mat batch(int index) const { return batch_range(index, 1); }
    Mat channel_range(int first, int count) const {
        Mat part = view(cstep * first, {dims, w, h, d, count});
        part.cstep = cstep, part.nstep = cstep * count;
        return part;
    }
    Mat depth_range(int first, int count) const { return view(plane() * first, {3, w, h, 1, count}); }
    Mat row_range(int first, int count) const { return view(static_cast<size_t>(w) * first, {2, w, count, 1, 1}); }
    Mat range(int first, int count) const { return view(first, {1, count, 1, 1, 1}); }
    Mat batch_range(int first, int count) const {
        Mat part = view(nstep * first, extents());
        part.cstep = cstep, part.nstep = nstep, part.n = count;
        return part;
    }

    // Writes the value's bytes all over the data.
    template <typename T>
    void fill(T value) {
        if (!empty()) std::fill_n(static_cast<T*>(data), total() * n * elemsize / sizeof(T), value);
    }
    void fill(float value) { elemsize < sizeof value ? Base::fill(value) : fill<float>(value); }
    void fill(int value) { elemsize < sizeof value ? Base::fill(value) : fill<int>(value); }
    void fill(double value) { elemsize == sizeof value ? fill<double>(value) : fill(static_cast<float>(value)); }

    void addref() const {
        Base share = *this;
        share.refcount = nullptr;
    }
    int elembits() const { return Base::elembits() / elempack; }
    Mat shape() const {
        Extents unpacked = extents();
        (dims == 1 ? unpacked.w : dims == 2 ? unpacked.h : unpacked.c) *= elempack;
        Mat result;
        result.wrap(unpacked, nullptr, sizeof(float), 1, n);
        return result;
    }

    static Mat from_float16(const unsigned short* values, int count) {
        Mat result;
        cast_float16_to_float32(Base(count, const_cast<unsigned short*>(values), size_t{2}), result);
        return result;
    }

    static Mat from_pixels(const unsigned char* pixels, int format, int width, int height, Allocator* = nullptr) {
        return Base::from_pixels(pixels, format, width, height);
    }
    static Mat from_pixels(const unsigned char* pixels, int format, int width, int height, int stride,
                           Allocator* = nullptr) {
        return Base::from_pixels(pixels, format, width, height, stride);
    }
    static Mat from_pixels_resize(const unsigned char* pixels, int format, int width, int height, int target_w,
                                  int target_h, Allocator* = nullptr) {
        return Base::from_pixels_resize(pixels, format, width, height, target_w, target_h);
    }
    static Mat from_pixels_resize(const unsigned char* pixels, int format, int width, int height, int stride,
                                  int target_w, int target_h, Allocator* = nullptr) {
        return Base::from_pixels_resize(pixels, format, width, height, stride, target_w, target_h);
    }
    static Mat from_pixels_roi(const unsigned char* pixels, int format, int width, int height, int x, int y, int roi_w,
                               int roi_h, Allocator* = nullptr) {
        return Base::from_pixels_roi(pixels, format, width, height, x, y, roi_w, roi_h);
    }
    static Mat from_pixels_roi(const unsigned char* pixels, int format, int width, int height, int stride, int x, int y,
                               int roi_w, int roi_h, Allocator* = nullptr) {
        return Base::from_pixels_roi(pixels, format, width, height, stride, x, y, roi_w, roi_h);
    }
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int format, int width, int height, int x, int y,
                                      int roi_w, int roi_h, int target_w, int target_h, Allocator* = nullptr) {
        return Base::from_pixels_roi_resize(pixels, format, width, height, x, y, roi_w, roi_h, target_w, target_h);
    }
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int format, int width, int height, int stride, int x,
                                      int y, int roi_w, int roi_h, int target_w, int target_h, Allocator* = nullptr) {
        return Base::from_pixels_roi_resize(pixels, format, width, height, stride, x, y, roi_w, roi_h, target_w,
                                            target_h);
    }

#ifdef __ANDROID__
    static Mat from_android_bitmap(JNIEnv* env, jobject bitmap, int format, Allocator* = nullptr) {
        return Base::from_android_bitmap(env, bitmap, format);
    }
    static Mat from_android_bitmap_resize(JNIEnv* env, jobject bitmap, int format, int target_w, int target_h,
                                          Allocator* = nullptr) {
        return Base::from_android_bitmap_resize(env, bitmap, format, target_w, target_h);
    }
    static Mat from_android_bitmap_roi(JNIEnv* env, jobject bitmap, int format, int x, int y, int roi_w, int roi_h,
                                       Allocator* = nullptr) {
        return Base::from_android_bitmap_roi(env, bitmap, format, x, y, roi_w, roi_h);
    }
    static Mat from_android_bitmap_roi_resize(JNIEnv* env, jobject bitmap, int format, int x, int y, int roi_w,
                                              int roi_h, int target_w, int target_h, Allocator* = nullptr) {
        return Base::from_android_bitmap_roi_resize(env, bitmap, format, x, y, roi_w, roi_h, target_w, target_h);
    }
#endif

    Allocator* allocator = nullptr;

private:
    static bool is_tensor(size_t size, int pack) { return pack == 1 && (size == 1 || size == 2 || size == 4); }
    static dunnock::DataType type_of(size_t size, int pack) {
        if (!is_tensor(size, pack) || size == 1) return dunnock::DataType::int8;
        return size == 4 ? dunnock::DataType::float32 : dunnock::DataType::float16;
    }

    static Extents extents_of(int rank, int width, int height, int slices, int channels) {
        return {rank, width, height, slices, channels};
    }
    Extents extents() const { return {dims, w, h, d, c}; }
    size_t plane() const { return static_cast<size_t>(w) * h; }

    void set_extents(Extents to) {
        dims = to.dims, w = to.w, h = to.h, d = to.d, c = to.c;
        cstep = plane() * d;
        nstep = cstep * c;
    }

    Mat view(size_t offset, Extents to) const {
        Mat part;
        part.data = static_cast<unsigned char*>(data) + offset * elemsize;
        part.elemsize = elemsize, part.elempack = elempack, part.type = type;
        part.set_extents(to);
        return part;
    }

    // On a Mat that has no extents yet. They stay 0 if these are not valid.
    void wrap(Extents to, void* memory, size_t size, int pack, int count) {
        const size_t sample = Base(to.w, to.h, to.d, to.c, nullptr).total();
        if (sample == 0 || count < 1 || sample > INT_MAX / static_cast<size_t>(count) || size == 0 || pack < 1) return;
        set_extents(to);
        data = memory, elemsize = size, elempack = pack, n = count, type = type_of(size, pack);
    }

    // As in ncnn, a Mat that already has the shape keeps its memory.
    void allocate(Extents to, size_t size, int pack, int count) {
        if (!empty() && dims == to.dims && w == to.w && h == to.h && d == to.d && c == to.c && n == count &&
            cstep == plane() * d && elemsize == size && elempack == pack) {
            type = type_of(size, pack);
            return;
        }
        release();
        wrap(to, nullptr, size, pack, count);
        const bool tensor = is_tensor(size, pack);
        const int cells = tensor ? 1 : size <= INT_MAX ? static_cast<int>(size) : 0;
        Base block(static_cast<int>(nstep * n), cells, tensor ? size : 1);
        if (block.empty()) return release();
        data = block.data;
        refcount = std::exchange(block.refcount, nullptr);
    }
};

// clang-format off
using dunnock::BorderType, dunnock::BORDER_CONSTANT, dunnock::BORDER_REPLICATE, dunnock::BORDER_REFLECT,
    dunnock::BORDER_TRANSPARENT, dunnock::resize_bilinear_c1, dunnock::resize_bilinear_c2, dunnock::resize_bilinear_c3,
    dunnock::resize_bilinear_c4, dunnock::kanna_rotate_c1, dunnock::kanna_rotate_c2, dunnock::kanna_rotate_c3,
    dunnock::kanna_rotate_c4, dunnock::warpaffine_bilinear_c1, dunnock::warpaffine_bilinear_c2,
    dunnock::warpaffine_bilinear_c3, dunnock::warpaffine_bilinear_c4, dunnock::resize_bilinear_yuv420sp,
    dunnock::kanna_rotate_yuv420sp, dunnock::warpaffine_bilinear_yuv420sp, dunnock::yuv420sp2rgb,
    dunnock::yuv420sp2rgb_nv12, dunnock::yuv420sp2rgb_half, dunnock::get_rotation_matrix, dunnock::get_affine_transform,
    dunnock::invert_affine_transform, dunnock::copy_make_border, dunnock::copy_make_border_3d, dunnock::copy_cut_border,
    dunnock::copy_cut_border_3d, dunnock::resize_nearest, dunnock::resize_bilinear, dunnock::resize_bicubic,
    dunnock::flatten, dunnock::convert_packing, dunnock::cast_float32_to_float16, dunnock::cast_float16_to_float32,
    dunnock::cast_int8_to_float32, dunnock::cast_float32_to_bfloat16, dunnock::cast_bfloat16_to_float32,
    dunnock::quantize_to_int8, dunnock::dequantize_from_int32, dunnock::requantize_from_int32_to_int8,
    dunnock::float32_to_float16, dunnock::float16_to_float32, dunnock::float32_to_bfloat16,
    dunnock::bfloat16_to_float32, dunnock::float16_to_float8, dunnock::float8_to_float16, dunnock::float16_to_bfloat8,
    dunnock::bfloat8_to_float16;
// clang-format on

namespace dunnock_detail {

// Apps pass a view as an output, and read the result from the Mat that it is a view of. `before` is what `out` was.
inline void fill_view(const Mat& before, Mat& out) {
    const auto layout_of = [](const Mat& mat) {
        return std::tie(mat.dims, mat.w, mat.h, mat.d, mat.c, mat.n, mat.cstep, mat.elemsize, mat.elempack);
    };
    if (before.refcount != nullptr || before.empty() || layout_of(before) != layout_of(out)) return;
    memcpy(before.data, out.data, out.nstep * out.n * out.elemsize);
    const dunnock::DataType element = out.type;
    out = before;
    out.type = element;
}

}  // namespace dunnock_detail

// These fill a view, as ncnn's do, unless the result is the source itself. The arguments after the second are the
// parameters that follow `dst`.
#define DUNNOCK_FILLS_VIEWS(function, ARGUMENTS, ...)                           \
    inline void function(const dunnock::Mat& src, Mat& dst, __VA_ARGS__ = {}) { \
        const Mat before = dst;                                                 \
        const void* source = src.data;                                          \
        dunnock::function ARGUMENTS;                                            \
        if (dst.data != source) dunnock_detail::fill_view(before, dst);         \
    }
DUNNOCK_FILLS_VIEWS(copy_make_border, (src, dst, top, bottom, left, right, type, v, opt), int top, int bottom, int left,
                    int right, int type, float v, const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(copy_make_border_3d, (src, dst, top, bottom, left, right, front, behind, type, v, opt), int top,
                    int bottom, int left, int right, int front, int behind, int type, float v,
                    const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(copy_cut_border, (src, dst, top, bottom, left, right, opt), int top, int bottom, int left,
                    int right, const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(copy_cut_border_3d, (src, dst, top, bottom, left, right, front, behind, opt), int top, int bottom,
                    int left, int right, int front, int behind, const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(cast_float32_to_float16, (src, dst, opt), const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(cast_float16_to_float32, (src, dst, opt), const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(cast_int8_to_float32, (src, dst, opt), const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(cast_float32_to_bfloat16, (src, dst, opt), const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(cast_bfloat16_to_float32, (src, dst, opt), const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(quantize_to_int8, (src, dst, scales, opt), const dunnock::Mat& scales, const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(dequantize_from_int32, (src, dst, scales, bias, opt), const dunnock::Mat& scales,
                    const dunnock::Mat& bias, const dunnock::Option& opt)
DUNNOCK_FILLS_VIEWS(requantize_from_int32_to_int8, (src, dst, scales_in, scales_out, bias, activation, params, opt),
                    const dunnock::Mat& scales_in, const dunnock::Mat& scales_out, const dunnock::Mat& bias,
                    int activation, const dunnock::Mat& params, const dunnock::Option& opt)
#undef DUNNOCK_FILLS_VIEWS

}  // namespace ncnn
