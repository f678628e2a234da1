#pragma once

#include "dunnock/mat.h"
#include "image/resizer.h"

namespace dunnock::image {

// x * scale + shift, for one channel. Either array may be null.
struct Normalizer {
    Normalizer(const float* mean, const float* norm, int channel)
        : scale(norm != nullptr ? norm[channel] : 1.0F), shift(mean != nullptr ? -mean[channel] * scale : 0.0F) {}

    // Rounded as the kernels round it.
    float operator()(float value) const;

    float scale, shift;
};

struct Rectangle {
    int x, y, w, h;
};

void fill_rectangle(Mat& planes, int channel, Rectangle area, float value);

// Turns, resizes, converts and normalises a picture into an area of each plane, a row at a time.
void draw(const Picture& picture, Orientation orientation, Conversion conversion, const float* mean, const float* norm,
          Mat& planes, Rectangle area);

}  // namespace dunnock::image
