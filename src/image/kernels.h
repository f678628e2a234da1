#pragma once

#include <cstddef>
#include <cstdint>

// The contracts of the pixel kernels, which are compiled once for each tier under the rules of layer/cpu/kernels.h.
// `channels` is the bytes of a pixel. No kernel touches memory beyond what is described.
namespace dunnock::image {

using Index = std::ptrdiff_t;
using Byte = std::uint8_t;

// Tables hold a multiple of this many pixels, so that they end with a whole vector.
constexpr int table_multiple = 16;

// A row of pixels becomes one plane's row: value * scale + shift.
struct PlaneRow {
    static constexpr int gray_of_rgb = -1, gray_of_bgr = -2;
    int channel;  // or one of the above
    float scale, shift;
    float* out;
};

// One chroma sample serves two pixels, except at half size, where `y` and `y_below` are averaged.
struct YuvRow {
    const Byte *y, *y_below;  // the second is null at full size
    const Byte *u, *v;
    int chroma_step;  // 1 or 2
    Index count;      // of output pixels
};

// Output pixel i blends two neighbours, the first of them at byte offsets[i] of a row. Reading them takes up to
// `reach` bytes from there. A weight is in 2048ths, and is given twice for pixels of 3 or 4 channels.
struct RowTaps {
    static constexpr int reach(int channels) { return channels == 3 ? 8 : 2 * channels; }
    const int* offsets;
    const std::uint16_t *first, *second;
    Index count;
};

struct Weights {
    std::uint16_t first, second;
};

// Takes two bytes from a row for each of some taps. Each group of taps has its bytes in a few windows on the row.
struct Picks {
    static constexpr int window = 16, group = window / 2;
    static constexpr Byte none = 0x80;
    // Of the first window of a tap's group. Two groups take turns at the slots, and have one for each of their taps.
    [[gnu::always_inline]] static constexpr Index slot(Index tap) { return tap / window * window + tap / group % 2; }

    int windows;         // the most that a group has
    const int* starts;   // by slot
    const Byte* places;  // [slot][window]: where each byte of the group is in this window, or none
};

// One line of a resized frame, for which only the pixels under the taps are converted.
struct FrameLine {
    YuvRow first, second;
    Weights weights;
    bool sideways;
    RowTaps taps;  // as for one channel
    Picks luma, chroma;
    const Byte* later_rows[4];  // to fetch meanwhile
};

// Pixel i is sampled at (x + dx[i], y + dy[i]), in 1024ths. Both rows of taps, with their reach, are in the image.
struct WarpRun {
    static constexpr int shortest = 16;
    const Byte* image;
    int stride;
    int x, y;
    const int *dx, *dy;
    Index count;  // no less than `shortest`
};

// The strides may be negative.
struct Turn {
    const Byte* in;
    Index in_stride;
    Byte* out;
    Index out_stride;
    Index w, h;  // of the output
};

struct Kernels {
    void (*to_plane)(int channels, const Byte* pixels, Index count, const PlaneRow& plane);  // 1, 3 or 4 channels
    // Truncates and clamps. A fourth plane that is null gives 255.
    void (*from_planes)(int channels, const float* const* planes, Index count, Byte* pixels);
    void (*scale_shift)(float* values, Index count, float scale, float shift);
    void (*yuv_to_rgb)(int channels, const YuvRow& row, Byte* pixels);  // 3 channels, or at full size 4

    // The two passes of a resize. A line has room for one value for each channel, and 4 for 3 channels, in an order
    // that only these know. A line of 3 channels may be finished as one of 4, whose last is then of no use.
    void (*blend_across)(int channels, const RowTaps& taps, const Byte* row, std::uint16_t* line);
    void (*blend_down)(int channels, const std::uint16_t* first, const std::uint16_t* second, Weights weights,
                       Index count, Byte* pixels);
    // Both passes in the other order, for an image that lies on its side. It takes 1, 3 or 4 channels, and gives 4
    // for 3.
    void (*blend_sideways)(int channels, const RowTaps& taps, const Byte* first, const Byte* second, Weights weights,
                           Byte* pixels);
    // It gives 4 channels, and is null where bytes cannot be shuffled.
    void (*sample_frame)(const FrameLine& line, Byte* pixels);
    void (*warp)(int channels, const WarpRun& run, Byte* pixels);

    void (*mirror)(int channels, const Turn& turn);
    void (*transpose)(int channels, const Turn& turn);
};

// Those of the best tier that is allowed.
const Kernels& kernels();

}  // namespace dunnock::image
