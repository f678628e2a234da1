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

// Turns a few rows upright at a time, so that they are still in cache when they are written.
void write_turned(const Source& stored, Orientation orientation, const PlaneWriter& writer) {
    const int w = orientation.sideways ? stored.h : stored.w, h = orientation.sideways ? stored.w : stored.h;
    const int band = std::min(h, 16);
    const bool backwards = orientation.sideways ? orientation.flips_columns : orientation.flips_rows;
    const Canvas upright(w, band, stored.channels, true);
    for (int next = 0; next < h; next += band) {
        const int first = std::min(next, h - band), start = backwards ? h - band - first : first;
        turn(orientation.sideways ? stored.part(start, 0, band, w) : stored.part(0, start, w, band), upright.rows(),
             orientation);
        for (int y = next - first; y < band; ++y) writer.write(first + y, stored.channels, upright.rows().row(y), w);
    }
}

// Writes the w by h pixels that make_line(y, out) gives, once they are upright. Those that must be turned are kept as
// bytes.
template <typename MakeLine>
void write_lines(int w, int h, int channels, Orientation orientation, const PlaneWriter& writer, MakeLine make_line) {
    const bool direct = orientation.is_upright();
    const Canvas lines(w, direct ? 1 : h, channels, true);
    for (int y = 0; y < h; ++y) {
        make_line(y, lines.rows().row(direct ? 0 : y));
        if (direct) writer.write(y, channels, lines.rows().data, w);
    }
    if (!direct) write_turned(lines.rows().constant(), orientation, writer);
}

Canvas turned_upright(const Picture& picture, Orientation orientation) {
    Source stored = picture.pixels;
    std::optional<Canvas> colours;
    if (picture.is_yuv()) {
        const Target& rows = colours.emplace(stored.w, stored.h, picture.channels(), true).rows();
        const auto convert = kernels().yuv_to_rgb;
        for (int y = 0; y < rows.h; ++y) convert(rows.channels, picture.yuv_row(y), rows.row(y));
        stored = rows.constant();
    }
    Canvas upright(stored.h, stored.w, stored.channels, true);
    turn(stored, upright.rows(), orientation);
    return upright;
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
    int w = orientation.sideways ? area.h : area.w, h = orientation.sideways ? area.w : area.h;
    if (pixels.w != w || pixels.h != h) {
        // A picture on its side is turned while it is smallest.
        std::optional<Canvas> upright;
        if (orientation.sideways && std::int64_t{pixels.w} * pixels.h < std::int64_t{w} * h) {
            upright = turned_upright(picture, std::exchange(orientation, Orientation(1)));
            std::swap(w, h);
        }
        Resizer resizer(upright ? Picture{upright->rows().constant()} : picture, orientation, area.w, area.h);
        const int channels = resizer.padded_channels();
        // The resizer has done the flips, which leaves a plain transpose at most.
        write_lines(w, h, channels, Orientation(orientation.sideways ? 5 : 1), writer,
                    [&](int y, Byte* out) { resizer.line(y, channels, out); });
    } else if (picture.is_yuv()) {
        const auto convert = kernels().yuv_to_rgb;
        write_lines(w, h, 4, orientation, writer, [&](int y, Byte* out) { convert(4, picture.yuv_row(y), out); });
    } else if (!orientation.is_upright()) {
        write_turned(pixels, orientation, writer);
    } else {
        const int run = pixels.dense() && w == planes.w ? h : 1;
        for (int y = 0; y < h; y += run) writer.write(y, pixels.channels, pixels.row(y), Index{w} * run);
    }
}

}  // namespace dunnock::image
