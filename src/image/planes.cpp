#include "image/planes.h"

#include "core/shape.h"
#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"

namespace dunnock::image {
namespace {

float* corner_of(Mat& planes, int channel, Rectangle area) {
    return planes.row(area.y) + channel * planes.cstep + area.x;
}

class PlaneWriter {
public:
    PlaneWriter(Conversion conversion, const float* mean, const float* norm, Mat& planes, Rectangle area)
        : pitch_(planes.w) {
        for (int c = 0; c < planes.c; ++c) {
            const Normalizer normalizer(mean, norm, c);
            if (const int source = conversion.source_of(c); source == Conversion::opaque) {
                fill_rectangle(planes, c, area, normalizer(255));
            } else {
                rows_[count_++] = {source, normalizer.scale, normalizer.shift, corner_of(planes, c, area)};
            }
        }
    }

    void write(Index y, int channels, const Byte* pixels, Index length) const {
        constexpr Index piece = 2048;  // each plane reads the pixels again, so they should stay in cache
        for (Index first = 0; first < length; first += piece) {
            for (int c = 0; c < count_; ++c) {
                PlaneRow row = rows_[c];
                row.out += y * pitch_ + first;
                kernels_.to_plane(channels, pixels + first * channels, std::min(piece, length - first), row);
            }
        }
    }

private:
    const Kernels& kernels_ = kernels();
    PlaneRow rows_[4] = {};
    int count_ = 0;
    Index pitch_;
};

Byte* bytes_of(const Bytes& memory) { return reinterpret_cast<Byte*>(memory.get()); }

// The resizer gives columns, which are kept as bytes and transposed a few rows at a time.
void draw_sideways(Resizer& resizer, const PlaneWriter& writer, Index w, Index h) {
    constexpr Index band = 16;
    const int channels = resizer.padded_channels();
    // An odd number of cache lines, so that the columns do not compete for the same few places in the cache.
    const Index column_bytes = (divide_up<Index>(h * channels, cache_line) | 1) * Index{cache_line},
                row_bytes = w * channels;
    const Bytes memory = allocate_bytes(static_cast<std::size_t>(w) * column_bytes + band * row_bytes);
    Byte *columns = bytes_of(memory), *rows = columns + w * column_bytes;
    for (int x = 0; x < w; ++x) resizer.line(x, channels, columns + x * column_bytes);
    const Kernels& table = kernels();
    for (Index first = 0; first < h; first += band) {
        const Index count = std::min(band, h - first);
        table.transpose(channels, {columns + first * channels, column_bytes, rows, row_bytes, w, count});
        for (Index y = 0; y < count; ++y) writer.write(first + y, channels, rows + y * row_bytes, w);
    }
}

}  // namespace

float Normalizer::operator()(float value) const {
    kernels().scale_shift(&value, 1, scale, shift);
    return value;
}

void fill_rectangle(Mat& planes, int channel, Rectangle area, float value) {
    if (area.w == 0 || area.h == 0) return;
    cpu::best_kernels().widen(DataType::float32, {&value, 0, 0}, {corner_of(planes, channel, area), planes.w}, area.h,
                              area.w);
}

void draw(const Picture& picture, Orientation orientation, Conversion conversion, const float* mean, const float* norm,
          Mat& planes, Rectangle area) {
    const PlaneWriter writer(conversion, mean, norm, planes, area);
    const Source& pixels = picture.pixels;
    const bool as_stored = pixels.w == area.w && pixels.h == area.h && !orientation.sideways &&
                           !orientation.flips_columns && !orientation.flips_rows;
    if (as_stored && !picture.is_yuv()) {
        const int run = pixels.dense() && area.w == planes.w ? area.h : 1;
        for (int y = 0; y < area.h; y += run) writer.write(y, pixels.channels, pixels.row(y), Index{area.w} * run);
        return;
    }
    const Bytes row = allocate_bytes(std::size_t{4} * area.w);
    if (as_stored) {
        const Kernels& table = kernels();
        for (int y = 0; y < area.h; ++y) {
            table.yuv_to_rgb(4, picture.yuv_row(y), bytes_of(row));
            writer.write(y, 4, bytes_of(row), area.w);
        }
        return;
    }
    Resizer resizer(picture, orientation, area.w, area.h);
    if (orientation.sideways) return draw_sideways(resizer, writer, area.w, area.h);
    for (int y = 0; y < area.h; ++y) {
        resizer.line(y, resizer.padded_channels(), bytes_of(row));
        writer.write(y, resizer.padded_channels(), bytes_of(row), area.w);
    }
}

}  // namespace dunnock::image
