#pragma once

#include <optional>
#include <utility>

#include "core/error.h"
#include "core/memory.h"
#include "dunnock/image.h"
#include "image/kernels.h"

// Descriptions of the caller's images, checked.
namespace dunnock::image {

// None means that the rows are dense. A negative one is for an image that is stored from the bottom up.
using Stride = std::optional<int>;
inline Stride stride_or_dense(int stride) { return stride != 0 ? Stride(stride) : Stride(); }

template <typename T>
struct Rows {
    T* data;
    int w, h, channels;
    Index stride;

    T* row(Index y) const { return data + y * stride; }
    Index row_bytes() const { return Index{w} * channels; }
    bool dense() const { return stride == row_bytes(); }
    // The lowest address, and the one past the highest.
    T* begin() const { return row(stride < 0 ? h - 1 : 0); }
    T* end() const { return row(stride < 0 ? 0 : h - 1) + row_bytes(); }
    Rows part(int x, int y, int width, int height) const {
        return {row(y) + Index{x} * channels, width, height, channels, stride};
    }
    Rows<const T> constant() const { return {data, w, h, channels, stride}; }
    Rows upside_down() const { return {row(h - 1), w, h, channels, -stride}; }
};
using Source = Rows<const Byte>;
using Target = Rows<Byte>;

void check_size(const char* name, int w, int h);
// Fails unless these describe an image. Returns the stride.
Index checked_stride(const char* name, const void* data, int w, int h, int channels, Stride stride);

template <typename T>
Rows<T> checked(const char* name, T* data, int w, int h, int channels, Stride stride = {}) {
    return {data, w, h, channels, checked_stride(name, data, w, h, channels, stride)};
}

// The Y plane and the chroma pairs of a dense NV21 or NV12 frame.
template <typename T>
std::pair<Rows<T>, Rows<T>> checked_frame(const char* name, T* data, int w, int h) {
    const Rows<T> y = checked(name, data, w, h, 1);
    require(w % 2 == 0 && h % 2 == 0, "the {} is {} by {}, but the sides of a YUV frame must be even", name, w, h);
    return {y, {y.end(), w / 2, h / 2, 2, w}};
}

// The U plane of a YUV image, as rows of single bytes. The V plane is laid out alike.
Source checked_chroma(const Image& image);

void copy_rows(const Source& source, const Target& target);

// Uninitialised pixels of the library's own.
class Canvas {
public:
    // With `skewed`, rows are an odd number of cache lines apart, so that a column spreads over the whole cache.
    Canvas(int w, int h, int channels, bool skewed = false);
    const Target& rows() const { return rows_; }

private:
    Bytes memory_;
    Target rows_;
};

// `source`, or a copy of it in `room` if the target lies over it.
Source apart_from(const Target& target, const Source& source, std::optional<Canvas>& room);

// The bytes of a pixel in a plain format; fails for any other number.
int channels_of(int format);

// The two plain formats of a Mat::PixelType.
struct Conversion {
    int from, to;

    static Conversion of(int type);
    // The channel of `from` that gives this one of `to`: one of PlaneRow's, or `opaque`.
    int source_of(int channel) const;
    static constexpr int opaque = 4;
};

// How an image is stored, given its EXIF orientation: the upright picture, perhaps transposed, then flipped.
struct Orientation {
    explicit Orientation(int exif);
    bool is_upright() const { return !sideways && !flips_columns && !flips_rows; }

    bool sideways, flips_columns, flips_rows;
};

// The target has the upright size.
void turn(const Source& source, const Target& target, Orientation stored);

// Runs the work of a public function. A failure is logged under the function's name.
template <typename Work>
Status attempt(const char* function, Work&& work) {
    return guarded([&] {
        try {
            work();
        } catch (...) {
            rethrow_with(function);
        }
    });
}

// Mat::to_pixels_resize, with its result.
Status pixels_from(const Mat& mat, Byte* data, int type, int w, int h, Stride stride);

}  // namespace dunnock::image
