#include "image/pixels.h"

#include <climits>
#include <cstring>
#include <functional>

#include "core/limits.h"
#include "core/shape.h"

namespace dunnock::image {
namespace {

bool is_format(int number) { return number >= 1 && number <= int{Mat::PIXEL_BGRA}; }
bool has_alpha(int format) { return format == Mat::PIXEL_RGBA || format == Mat::PIXEL_BGRA; }
bool blue_first(int format) { return format == Mat::PIXEL_BGR || format == Mat::PIXEL_BGRA; }

}  // namespace

void check_size(const char* name, int w, int h) {
    require(std::min(w, h) >= 1 && std::max(w, h) <= limits::resized_extent,
            "the {} is {} by {}, but a side must be from 1 to {}", name, w, h, limits::resized_extent);
}

Index checked_stride(const char* name, const void* data, int w, int h, int channels, Stride stride) {
    require(data != nullptr, "the {} is null", name);
    check_size(name, w, h);
    const int row_bytes = w * channels;
    const std::int64_t pitch = std::abs(std::int64_t{stride.value_or(row_bytes)});
    require(pitch >= row_bytes, "the stride of the {} is {}, but a row has {} bytes", name, stride.value_or(0),
            row_bytes);
    const std::int64_t bytes = pitch * (h - 1) + row_bytes;
    require(bytes <= INT_MAX, "the {} spans {} bytes, but the limit is {}", name, bytes, INT_MAX);
    return stride.value_or(row_bytes);
}

Source checked_chroma(const Image& image) {
    const int step = image.chroma_step, w = (image.w + 1) / 2, h = (image.h + 1) / 2;
    require(step == 1 || step == 2, "the pixel stride of the chroma is {}, but must be 1 or 2", step);
    require(image.v != nullptr, "the V plane is null");
    return checked("U plane", image.u, (w - 1) * step + 1, h, 1,
                   stride_or_dense(image.chroma_stride).value_or(w * step));
}

void copy_rows(const Source& source, const Target& target) {
    for (int y = 0; y < source.h; ++y) std::memcpy(target.row(y), source.row(y), source.row_bytes());
}

Canvas::Canvas(int w, int h, int channels, bool skewed) : rows_{nullptr, w, h, channels, Index{w} * channels} {
    if (skewed) rows_.stride = (divide_up<Index>(rows_.stride, cache_line) | 1) * Index{cache_line};
    if (h > PTRDIFF_MAX / rows_.stride) throw std::bad_alloc();
    memory_ = allocate_bytes(rows_.stride * h);
    rows_.data = reinterpret_cast<Byte*>(memory_.get());
}

Source apart_from(const Target& target, const Source& source, std::optional<Canvas>& room) {
    const std::less<const Byte*> before;
    if (!before(source.begin(), target.end()) || !before(target.begin(), source.end())) return source;
    const Target& copy = room.emplace(source.w, source.h, source.channels).rows();
    copy_rows(source, copy);
    return copy.constant();
}

int channels_of(int format) {
    require(is_format(format), "the pixel format is {}, but must be 1 (RGB), 2 (BGR), 3 (GRAY), 4 (RGBA) or 5 (BGRA)",
            format);
    return format == Mat::PIXEL_GRAY ? 1 : has_alpha(format) ? 4 : 3;
}

Conversion Conversion::of(int type) {
    const int from = type & 0xffff, to = type >> Mat::PIXEL_CONVERT_SHIFT;
    require(is_format(from) && (to == 0 || is_format(to)), "the type is {}, which is no Mat::PixelType", type);
    return {from, to == 0 ? from : to};
}

int Conversion::source_of(int channel) const {
    if (channel == 3) return has_alpha(from) ? 3 : opaque;
    if (from == Mat::PIXEL_GRAY) return 0;
    if (to == Mat::PIXEL_GRAY) return blue_first(from) ? PlaneRow::gray_of_bgr : PlaneRow::gray_of_rgb;
    return blue_first(from) == blue_first(to) ? channel : 2 - channel;
}

Orientation::Orientation(int exif)
    : sideways(exif >= 5),
      flips_columns(exif == 2 || exif == 3 || exif == 7 || exif == 8),
      flips_rows(exif == 3 || exif == 4 || exif == 6 || exif == 7) {
    require(exif >= 1 && exif <= 8, "the orientation is {}, but must be one of EXIF's, from 1 to 8", exif);
}

void turn(const Source& source, const Target& target, Orientation stored) {
    const Source from = stored.flips_rows ? source.upside_down() : source;
    if (!stored.sideways && !stored.flips_columns) return copy_rows(from, target);
    const Target to = stored.sideways && stored.flips_columns ? target.upside_down() : target;
    const auto kernel = stored.sideways ? kernels().transpose : kernels().mirror;
    kernel(source.channels, {from.data, from.stride, to.data, to.stride, to.w, to.h});
}

}  // namespace dunnock::image
