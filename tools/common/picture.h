#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"

namespace dunnock::tools {

// The Mat::PixelType of a Picture with this many channels, and the channels of any plain PixelType.
constexpr int pixel_format(int channels) {
    return channels == 1 ? Mat::PIXEL_GRAY : channels == 4 ? Mat::PIXEL_RGBA : Mat::PIXEL_RGB;
}
constexpr int channels_of(int format) {
    return format == Mat::PIXEL_GRAY ? 1 : format == Mat::PIXEL_RGB || format == Mat::PIXEL_BGR ? 3 : 4;
}

// Upright, dense, interleaved bytes: grey, RGB or RGBA.
struct Picture {
    Picture() = default;
    // Fails when a tensor could not hold that many values.
    Picture(std::int64_t width, std::int64_t height, int count);

    Picture resized(int width, int height) const;

    int stride() const { return w * channels; }
    unsigned char* at(int x, int y) { return &pixels[y * stride() + x * channels]; }
    const unsigned char* at(int x, int y) const { return &pixels[y * stride() + x * channels]; }

    int w = 0, h = 0, channels = 0;
    std::vector<unsigned char> pixels;
};

// None unless the bytes start as a PNG or a JPEG does. Fails when they are damaged.
std::optional<Picture> decode_picture(std::string_view bytes);

// Whether the name ends in .png, .jpg or .jpeg.
bool is_picture_file(const std::string& path);
// In the format that the file's name asks for.
void write_picture(const Picture& picture, OutputFile& file);

}  // namespace dunnock::tools
