#pragma once

#include "dunnock/mat.h"
#include "dunnock/option.h"
#include "dunnock/status.h"

// ncnn's functions on images and Mats, and `letterbox`. Pixels are interleaved bytes, and a stride is the bytes from
// one row to the next. A call with bad arguments logs the reason and writes no pixel; a Mat that it would give is
// empty.
#pragma push_macro("Status")
#undef Status

namespace dunnock {

enum BorderType { BORDER_CONSTANT = 0, BORDER_REPLICATE = 1, BORDER_REFLECT = 2, BORDER_TRANSPARENT = -233 };

// A photo or a camera frame, in memory that the caller owns. A stride of 0 means that the rows are dense.
struct DUNNOCK_API Image {
    // `format` is Mat::PIXEL_RGB, BGR, GRAY, RGBA or BGRA.
    static Image pixels(const unsigned char* data, int format, int w, int h, int stride = 0);
    // The Y plane, followed by rows of V, U (NV21) or U, V (NV12) pairs with the same stride.
    static Image nv21(const unsigned char* data, int w, int h, int stride = 0);
    static Image nv12(const unsigned char* data, int w, int h, int stride = 0);
    // Three planes, as in Android's YUV_420_888. `chroma_step` is the pixel stride of U and V: 1 or 2.
    static Image yuv420(const unsigned char* y, const unsigned char* u, const unsigned char* v, int w, int h,
                        int y_stride, int chroma_stride, int chroma_step);

    static constexpr int yuv420_format = 6;

    int format = 0;
    int w = 0, h = 0;
    const unsigned char* data = nullptr;  // the pixels, or the Y plane
    int stride = 0;
    const unsigned char *u = nullptr, *v = nullptr;
    int chroma_stride = 0, chroma_step = 0;
};

struct LetterboxOption {
    int w = 0, h = 0;             // of the tensor
    int format = Mat::PIXEL_RGB;  // its channels: RGB, BGR, GRAY, RGBA or BGRA
    int orientation = 1;          // EXIF's, which is undone: 6, 3 and 8 turn by 90, 180 and 270 degrees clockwise
    bool keep_aspect = true;      // otherwise the picture is stretched over the whole tensor
    bool centred = true;          // otherwise the picture is at the top left
    int multiple = 0;             // if set, each side is padded only up to a multiple of this, within w and h
    float pad = 114;              // the border, as a pixel value: it is normalised too
    const float* mean = nullptr;  // for each channel of the tensor, as in Mat::substract_mean_normalize
    const float* norm = nullptr;
};

// Where `letterbox` put the picture. Coordinates are continuous: a picture spans 0 to w and 0 to h.
struct DUNNOCK_API Placement {
    struct Box {
        float x0 = 0, y0 = 0, x1 = 0, y1 = 0;
    };
    // A box of the tensor, in the upright picture or in the image as it is stored, and clipped to it.
    Box to_upright(Box box) const;
    Box to_stored(Box box) const;

    int left = 0, top = 0, w = 0, h = 0;  // the picture, in the tensor
    int upright_w = 0, upright_h = 0;     // its size before it was scaled
    int orientation = 1;
};

// In one pass, the tensor that kanna_rotate, yuv420sp2rgb, from_pixels_resize, copy_make_border and
// substract_mean_normalize give in turn. `tensor` is reused if it has the right shape and no other Mat shares it.
DUNNOCK_API Status letterbox(const Image& image, const LetterboxOption& option, Mat& tensor,
                             Placement* placement = nullptr);
#ifdef __ANDROID__
// The same for an ARGB_8888 or ALPHA_8 Bitmap.
DUNNOCK_API Status letterbox(JNIEnv* env, jobject bitmap, const LetterboxOption& option, Mat& tensor,
                             Placement* placement = nullptr);
#endif

// Each of these has a form for 1 to 4 channels, with and without strides. The target may lie over the source.
// - resize_bilinear_cN
// - kanna_rotate_cN undoes the EXIF orientation `type`, from 1 to 8.
// - warpaffine_bilinear_cN: `tm` maps the target to the source. The border is `v`, whose low byte is the first channel;
//   with BORDER_TRANSPARENT, pixels from outside the source are left as they are.
#define DUNNOCK_BYTE_FUNCTIONS(cN)                                                                                     \
    DUNNOCK_API void resize_bilinear_##cN(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w,     \
                                          int h);                                                                      \
    DUNNOCK_API void resize_bilinear_##cN(const unsigned char* src, int srcw, int srch, int srcstride,                 \
                                          unsigned char* dst, int w, int h, int stride);                               \
    DUNNOCK_API void kanna_rotate_##cN(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h, \
                                       int type);                                                                      \
    DUNNOCK_API void kanna_rotate_##cN(const unsigned char* src, int srcw, int srch, int srcstride,                    \
                                       unsigned char* dst, int w, int h, int stride, int type);                        \
    DUNNOCK_API void warpaffine_bilinear_##cN(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, \
                                              int h, const float* tm, int type = 0, unsigned int v = 0);               \
    DUNNOCK_API void warpaffine_bilinear_##cN(const unsigned char* src, int srcw, int srch, int srcstride,             \
                                              unsigned char* dst, int w, int h, int stride, const float* tm,           \
                                              int type = 0, unsigned int v = 0);
DUNNOCK_BYTE_FUNCTIONS(c1)
DUNNOCK_BYTE_FUNCTIONS(c2)
DUNNOCK_BYTE_FUNCTIONS(c3)
DUNNOCK_BYTE_FUNCTIONS(c4)
#undef DUNNOCK_BYTE_FUNCTIONS

// The same for dense NV21 or NV12 frames, whose sides are even.
DUNNOCK_API void resize_bilinear_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w,
                                          int h);
DUNNOCK_API void kanna_rotate_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h,
                                       int type);
DUNNOCK_API void warpaffine_bilinear_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w,
                                              int h, const float* tm, int type = 0, unsigned int v = 0);

// NV21 to RGB; NV12 to RGB; NV21 to RGB at half the width and height.
DUNNOCK_API void yuv420sp2rgb(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb);
DUNNOCK_API void yuv420sp2rgb_nv12(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb);
DUNNOCK_API void yuv420sp2rgb_half(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb);

// Matrices of 2 rows by 3. The first turns by `angle` degrees about (dx, dy).
DUNNOCK_API void get_rotation_matrix(float angle, float scale, float dx, float dy, float* tm);
// The turn, scale and shift that best take at least two points, given as x, y pairs, to as many others.
DUNNOCK_API void get_affine_transform(const float* points_from, const float* points_to, int num_point, float* tm);
DUNNOCK_API void invert_affine_transform(const float* tm, float* tm_inv);

// As the layers Padding, Crop, Interp, Flatten, Cast, Quantize, Dequantize and Requantize. `dst` may be `src`.
DUNNOCK_API void copy_make_border(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int type, float v,
                                  const Option& opt = Option());
DUNNOCK_API void copy_make_border_3d(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int front,
                                     int behind, int type, float v, const Option& opt = Option());
DUNNOCK_API void copy_cut_border(const Mat& src, Mat& dst, int top, int bottom, int left, int right,
                                 const Option& opt = Option());
DUNNOCK_API void copy_cut_border_3d(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int front,
                                    int behind, const Option& opt = Option());
DUNNOCK_API void resize_nearest(const Mat& src, Mat& dst, int w, int h, const Option& opt = Option());
DUNNOCK_API void resize_bilinear(const Mat& src, Mat& dst, int w, int h, const Option& opt = Option());
DUNNOCK_API void resize_bicubic(const Mat& src, Mat& dst, int w, int h, const Option& opt = Option());
DUNNOCK_API void flatten(const Mat& src, Mat& dst, const Option& opt = Option());
// A Mat is never packed, so `dst` is `src`.
DUNNOCK_API void convert_packing(const Mat& src, Mat& dst, int elempack, const Option& opt = Option());
DUNNOCK_API void cast_float32_to_float16(const Mat& src, Mat& dst, const Option& opt = Option());
DUNNOCK_API void cast_float16_to_float32(const Mat& src, Mat& dst, const Option& opt = Option());
DUNNOCK_API void cast_int8_to_float32(const Mat& src, Mat& dst, const Option& opt = Option());
DUNNOCK_API void cast_float32_to_bfloat16(const Mat& src, Mat& dst, const Option& opt = Option());
DUNNOCK_API void cast_bfloat16_to_float32(const Mat& src, Mat& dst, const Option& opt = Option());
DUNNOCK_API void quantize_to_int8(const Mat& src, Mat& dst, const Mat& scale_data, const Option& opt = Option());
DUNNOCK_API void dequantize_from_int32(const Mat& src, Mat& dst, const Mat& scale_data, const Mat& bias_data,
                                       const Option& opt = Option());
DUNNOCK_API void requantize_from_int32_to_int8(const Mat& src, Mat& dst, const Mat& scale_in_data,
                                               const Mat& scale_out_data, const Mat& bias_data, int activation_type,
                                               const Mat& activation_params, const Option& opt = Option());

// Conversions of one number. float8 is e4m3 and bfloat8 is e5m2; narrowing to bfloat16 or bfloat8 truncates.
DUNNOCK_API unsigned short float32_to_float16(float value);
DUNNOCK_API float float16_to_float32(unsigned short value);
DUNNOCK_API unsigned short float32_to_bfloat16(float value);
DUNNOCK_API float bfloat16_to_float32(unsigned short value);
DUNNOCK_API unsigned char float16_to_float8(unsigned short value);
DUNNOCK_API unsigned short float8_to_float16(unsigned char value);
DUNNOCK_API unsigned char float16_to_bfloat8(unsigned short value);
DUNNOCK_API unsigned short bfloat8_to_float16(unsigned char value);

}  // namespace dunnock

#pragma pop_macro("Status")
