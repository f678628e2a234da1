#pragma once

#include <string>
#include <vector>

#include "common/picture.h"
#include "dunnock/mat.h"

namespace dunnock::tools {

// How a picture becomes a tensor: (pixel - mean) * norm, with pixels from 0 to 255.
struct Preprocess {
    std::vector<float> mean, norm;  // none, one for all channels, or one for each
    int w = 0, h = 0;               // 0 for the size in the graph, or else the picture's own
    int pixel = 0;                  // a Mat::PixelType; 0 for the count of channels in the graph, or else RGB

    // With those defaults worked out, and a mean and a norm for each channel.
    Preprocess settled(const Picture& picture, const Mat& declared) const;
    bool operator==(const Preprocess&) const = default;
};

// Whether the name ends in .png, .jpg, .jpeg or .npy.
bool is_input_file(const std::string& path);

// The tensor in a PNG, JPEG or .npy file, which its content tells apart. An array is taken as it is, except that an
// extra first axis is a batch. `declared` is what the graph says of the input (see `declared_shapes`), or an empty Mat.
Mat load_input(const std::string& path, const Preprocess& preprocess, const Mat& declared);

// `settled` is a result of Preprocess::settled.
Mat to_tensor(const Picture& picture, const Preprocess& settled);

}  // namespace dunnock::tools
