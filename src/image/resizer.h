#pragma once

#include "core/memory.h"
#include "image/pick_table.h"
#include "image/pixels.h"

namespace dunnock::image {

// An image to read: interleaved pixels, or a Y plane with its chroma, which is read as RGBA.
struct Picture {
    Source pixels;
    const Byte *u = nullptr, *v = nullptr;
    Index chroma_stride = 0;
    int chroma_step = 0;

    bool is_yuv() const { return u != nullptr; }
    int channels() const { return is_yuv() ? 4 : pixels.channels; }
    YuvRow yuv_row(Index y) const {
        return {pixels.row(y), nullptr, u + y / 2 * chroma_stride, v + y / 2 * chroma_stride, chroma_step, pixels.w};
    }
};

// Gives the lines of a picture once it is upright and resized, with the bytes of ncnn's resize_bilinear_cN.
// A line runs along the stored rows, so it is a column of the result when the picture lies sideways.
class Resizer {
public:
    Resizer(const Picture& picture, Orientation orientation, int w, int h);

    // What is quickest to give: 4 in place of 3, the last of them being of no use.
    int padded_channels() const { return channels_ == 3 ? 4 : channels_; }
    // A picture that lies sideways gives only its padded channels.
    void line(int index, int channels, Byte* out);

private:
    // Two neighbouring rows, or what was made from them: row y is kept in slot y % 2.
    struct Slot {
        int y = -1;
        Byte* memory = nullptr;
    };

    // What a line blends.
    struct RowPair {
        int first, second;
        Weights weights;
    };

    RowPair rows_of(int line) const;
    const Byte* stored_row(int y);
    const std::uint16_t* blended_row(int y);

    const Kernels& kernels_ = kernels();
    Picture picture_;
    Orientation orientation_;
    int channels_, lines_;
    Bytes memory_;
    RowTaps taps_{};
    Slot stored_[2], blended_[2];
    bool samples_frame_;  // in place of converting whole rows
    PickTable luma_, chroma_;
};

// A copy when the sizes are equal.
void resize(const Source& source, const Target& target);

}  // namespace dunnock::image
