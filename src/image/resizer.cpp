#include "image/resizer.h"

#include <cstring>
#include <utility>

#include "core/shape.h"

namespace dunnock::image {
namespace {

// Blends element `index` and the next.
struct Tap {
    int index;
    Weights weights;
};

// The taps along one axis, which is stored in reverse if it `flips`.
class Axis {
public:
    Axis(int from, int to, bool flips) : last_(from - 1), step_(static_cast<double>(from) / to), flips_(flips) {}

    Tap operator[](int output) const {
        if (last_ == 0) return {0, {2048, 0}};
        const float position = std::max(static_cast<float>((output + 0.5) * step_ - 0.5), 0.0F);
        const int whole = static_cast<int>(position), index = std::min(whole, last_ - 1);
        const float t = whole >= last_ ? 1 : position - static_cast<float>(whole);
        const std::uint16_t first = weight(1 - t), second = weight(t);
        return flips_ ? Tap{last_ - 1 - index, {second, first}} : Tap{index, {first, second}};
    }

private:
    // To the nearest 2048th, and halves upward.
    static std::uint16_t weight(float share) { return (static_cast<int>(share * 4096) + 1) / 2; }

    int last_;
    double step_;
    bool flips_;
};

// Whether it is quicker to convert only the pixels of a frame that are under the taps. Whole rows are converted once
// for all the lines that read them.
bool repays_sampling(const Source& frame, int length, int lines) {
    return frame.w >= 2 * Picks::window && 1.0 * frame.w * std::min(frame.h, 2 * lines) > 2.5 * length * lines;
}

}  // namespace

Resizer::Resizer(const Picture& picture, Orientation orientation, int w, int h)
    : picture_(picture),
      orientation_(orientation),
      channels_(picture.channels()),
      lines_(orientation.sideways ? w : h) {
    const int length = orientation.sideways ? h : w;
    samples_frame_ =
        picture.is_yuv() && kernels_.sample_frame != nullptr && repays_sampling(picture.pixels, length, lines_);
    const int stored_channels = samples_frame_ ? 1 : channels_, copies = stored_channels > 2 ? 2 : 1;
    // Each part is a whole number of cache lines.
    const std::size_t padded = round_up<std::size_t>(length, 2 * table_multiple);
    const std::size_t offset_bytes = padded * sizeof(int), weight_bytes = padded * copies * sizeof(std::uint16_t);
    const std::size_t line_bytes = padded * padded_channels() * sizeof(std::uint16_t);
    const std::size_t row_bytes = round_up<std::size_t>((picture.pixels.w + 2) * channels_, cache_line);
    memory_ = allocate_bytes(offset_bytes + 2 * (weight_bytes + line_bytes + row_bytes));
    auto* next = reinterpret_cast<Byte*>(memory_.get());
    const auto take = [&](std::size_t bytes) { return std::exchange(next, next + bytes); };

    std::memset(next, 0, offset_bytes + 2 * weight_bytes);
    auto* offsets = reinterpret_cast<int*>(take(offset_bytes));
    auto* first = reinterpret_cast<std::uint16_t*>(take(weight_bytes));
    auto* second = reinterpret_cast<std::uint16_t*>(take(weight_bytes));
    for (Slot& slot : blended_) slot.memory = take(line_bytes);
    for (Slot& slot : stored_) slot.memory = take(row_bytes);

    const Axis axis(picture.pixels.w, length, orientation.flips_columns);
    for (Index i = 0; i < length; ++i) {
        const Tap tap = axis[static_cast<int>(i)];
        offsets[i] = tap.index * stored_channels;
        first[i * copies] = first[(i + 1) * copies - 1] = tap.weights.first;
        second[i * copies] = second[(i + 1) * copies - 1] = tap.weights.second;
    }
    taps_ = {offsets, first, second, length};
    if (!samples_frame_) return;
    luma_ = PickTable(taps_, picture.pixels.w, 0, 1);
    chroma_ = PickTable(taps_, picture.pixels.w, 1, picture.chroma_step);
}

const Byte* Resizer::stored_row(int y) {
    const Source& pixels = picture_.pixels;
    const Index needed = std::max(pixels.w - 2, 0) * channels_ + RowTaps::reach(channels_);
    if (!picture_.is_yuv() && needed <= pixels.end() - pixels.row(y)) return pixels.row(y);
    Slot& slot = stored_[y % 2];
    if (std::exchange(slot.y, y) == y) return slot.memory;
    if (picture_.is_yuv()) {
        kernels_.yuv_to_rgb(channels_, picture_.yuv_row(y), slot.memory);
    } else {
        std::memcpy(slot.memory, pixels.row(y), pixels.row_bytes());
    }
    std::fill(slot.memory + Index{pixels.w} * channels_, slot.memory + needed, 0);
    return slot.memory;
}

const std::uint16_t* Resizer::blended_row(int y) {
    Slot& slot = blended_[y % 2];
    auto* line = reinterpret_cast<std::uint16_t*>(slot.memory);
    if (std::exchange(slot.y, y) != y) kernels_.blend_across(channels_, taps_, stored_row(y), line);
    return line;
}

Resizer::RowPair Resizer::rows_of(int line) const {
    const auto [y, weights] = Axis(picture_.pixels.h, lines_, orientation_.flips_rows)[line];
    // A row of no weight is not read.
    return {weights.first == 0 ? y + 1 : y, weights.second == 0 ? y : y + 1, weights};
}

void Resizer::line(int index, int channels, Byte* out) {
    const auto [first, second, weights] = rows_of(index);
    if (samples_frame_) {
        const RowPair next = rows_of(std::min(index + 1, lines_ - 1));
        const YuvRow a = picture_.yuv_row(next.first), b = picture_.yuv_row(next.second);
        kernels_.sample_frame({picture_.yuv_row(first),
                               picture_.yuv_row(second),
                               weights,
                               orientation_.sideways,
                               taps_,
                               luma_.picks(),
                               chroma_.picks(),
                               {a.y, b.y, a.u, b.v}},
                              out);
    } else if (orientation_.sideways) {
        kernels_.blend_sideways(channels_, taps_, stored_row(first), stored_row(second), weights, out);
    } else {
        kernels_.blend_down(channels, blended_row(first), blended_row(second), weights, taps_.count, out);
    }
}

void resize(const Source& source, const Target& target) {
    if (source.w == target.w && source.h == target.h) return copy_rows(source, target);
    Resizer resizer({source}, Orientation(1), target.w, target.h);
    for (int y = 0; y < target.h; ++y) resizer.line(y, target.channels, target.row(y));
}

}  // namespace dunnock::image
