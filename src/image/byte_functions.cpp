// ncnn's functions from bytes to bytes.
#include "dunnock/image.h"
#include "image/resizer.h"
#include "image/warp.h"

namespace dunnock {
namespace image {
namespace {

void rotate(const Source& source, const Target& target, int type) {
    const Orientation stored(type);
    const int w = stored.sideways ? source.h : source.w, h = stored.sideways ? source.w : source.h;
    require(target.w == w && target.h == h, "type {} turns {} by {} into {} by {}, but the target is {} by {}", type,
            source.w, source.h, w, h, target.w, target.h);
    turn(source, target, stored);
}

// What to do to each plane of an image.
struct Change {
    enum Kind { resizes, rotates, warps } kind;
    int type = 0;
    const float* matrix = nullptr;
    std::uint32_t colour = 0;

    const char* name() const {
        return kind == resizes ? "resize_bilinear" : kind == rotates ? "kanna_rotate" : "warpaffine_bilinear";
    }

    void apply(const Source& source, const Target& target) const {
        if (kind == resizes) return resize(source, target);
        if (kind == rotates) return rotate(source, target, type);
        warp(source, target, matrix, type, colour);
    }
};

void change_pixels(int channels, const Byte* src, int src_w, int src_h, Stride src_stride, Byte* dst, int w, int h,
                   Stride stride, const Change& change) {
    attempt(change.name(), [&] {
        const Source source = checked("source", src, src_w, src_h, channels, src_stride);
        const Target target = checked("target", dst, w, h, channels, stride);
        std::optional<Canvas> room;
        change.apply(apart_from(target, source, room), target);
    });
}

// Both planes of a frame as one image, which is apart from a target of this many rows.
const Byte* frame_apart_from(Target target, int rows, const Byte* src, int w, int h, std::optional<Canvas>& room) {
    Source whole = checked_frame("source", src, w, h).first;
    whole.h += h / 2, target.h = rows;
    return apart_from(target, whole, room).data;
}

void change_frame(const Byte* src, int src_w, int src_h, Byte* dst, int w, int h, Change change) {
    attempt(change.name(), [&] {
        const auto [y, chroma] = checked_frame("target", dst, w, h);
        std::optional<Canvas> room;
        const auto source =
            checked_frame("source", frame_apart_from(y, h + h / 2, src, src_w, src_h, room), src_w, src_h);
        change.apply(source.first, y);
        float halved[6];
        if (change.kind == Change::warps) {
            for (int i = 0; i < 6; ++i) halved[i] = i % 3 == 2 ? change.matrix[i] / 2 : change.matrix[i];
            change.matrix = halved, change.colour >>= 8;
        }
        change.apply(source.second, chroma);
    });
}

void frame_to_rgb(const Byte* yuv, int w, int h, Byte* rgb, bool v_first, int shrink) {
    attempt("yuv420sp2rgb", [&] {
        checked_frame("source", yuv, w, h);
        const Target target = checked("target", rgb, w / shrink, h / shrink, 3);
        std::optional<Canvas> room;
        const auto [y, pairs] = checked_frame("source", frame_apart_from(target, target.h, yuv, w, h, room), w, h);
        const Picture frame{y, pairs.data + (v_first ? 1 : 0), pairs.data + (v_first ? 0 : 1), pairs.stride, 2};
        const Kernels& table = kernels();
        for (Index i = 0; i < target.h; ++i) {
            YuvRow row = frame.yuv_row(i * shrink);
            if (shrink == 2) row.y_below = y.row(2 * i + 1), row.count = target.w;
            table.yuv_to_rgb(3, row, target.row(i));
        }
    });
}

}  // namespace
}  // namespace image

using image::Change;
using image::change_frame;
using image::change_pixels;

#define DUNNOCK_BYTE_FUNCTIONS(N)                                                                                      \
    void resize_bilinear_c##N(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h) {        \
        change_pixels(N, src, srcw, srch, {}, dst, w, h, {}, {Change::resizes});                                       \
    }                                                                                                                  \
    void resize_bilinear_c##N(const unsigned char* src, int srcw, int srch, int srcstride, unsigned char* dst, int w,  \
                              int h, int stride) {                                                                     \
        change_pixels(N, src, srcw, srch, srcstride, dst, w, h, stride, {Change::resizes});                            \
    }                                                                                                                  \
    void kanna_rotate_c##N(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h, int type) { \
        change_pixels(N, src, srcw, srch, {}, dst, w, h, {}, {Change::rotates, type});                                 \
    }                                                                                                                  \
    void kanna_rotate_c##N(const unsigned char* src, int srcw, int srch, int srcstride, unsigned char* dst, int w,     \
                           int h, int stride, int type) {                                                              \
        change_pixels(N, src, srcw, srch, srcstride, dst, w, h, stride, {Change::rotates, type});                      \
    }                                                                                                                  \
    void warpaffine_bilinear_c##N(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h,      \
                                  const float* tm, int type, unsigned int v) {                                         \
        change_pixels(N, src, srcw, srch, {}, dst, w, h, {}, {Change::warps, type, tm, v});                            \
    }                                                                                                                  \
    void warpaffine_bilinear_c##N(const unsigned char* src, int srcw, int srch, int srcstride, unsigned char* dst,     \
                                  int w, int h, int stride, const float* tm, int type, unsigned int v) {               \
        change_pixels(N, src, srcw, srch, srcstride, dst, w, h, stride, {Change::warps, type, tm, v});                 \
    }
DUNNOCK_BYTE_FUNCTIONS(1)
DUNNOCK_BYTE_FUNCTIONS(2)
DUNNOCK_BYTE_FUNCTIONS(3)
DUNNOCK_BYTE_FUNCTIONS(4)
#undef DUNNOCK_BYTE_FUNCTIONS

void resize_bilinear_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h) {
    change_frame(src, srcw, srch, dst, w, h, {Change::resizes});
}

void kanna_rotate_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h, int type) {
    change_frame(src, srcw, srch, dst, w, h, {Change::rotates, type});
}

void warpaffine_bilinear_yuv420sp(const unsigned char* src, int srcw, int srch, unsigned char* dst, int w, int h,
                                  const float* tm, int type, unsigned int v) {
    change_frame(src, srcw, srch, dst, w, h, {Change::warps, type, tm, v});
}

void yuv420sp2rgb(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb) {
    image::frame_to_rgb(yuv420sp, w, h, rgb, true, 1);
}

void yuv420sp2rgb_nv12(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb) {
    image::frame_to_rgb(yuv420sp, w, h, rgb, false, 1);
}

void yuv420sp2rgb_half(const unsigned char* yuv420sp, int w, int h, unsigned char* rgb) {
    image::frame_to_rgb(yuv420sp, w, h, rgb, true, 2);
}

}  // namespace dunnock
