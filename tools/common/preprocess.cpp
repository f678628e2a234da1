#include "common/preprocess.h"

#include "common/console.h"
#include "dunnock/image.h"

namespace dunnock::tools {
namespace {

std::vector<float> for_each_channel(std::vector<float> values, float otherwise, int channels, const char* flag) {
    if (values.size() <= 1) values = std::vector<float>(channels, values.empty() ? otherwise : values[0]);
    if (std::ssize(values) != channels) {
        throw UsageError(format("{} has {} values, but the input has {} channels", flag, values.size(), channels));
    }
    return values;
}

}  // namespace

Preprocess Preprocess::settled(const Picture& picture, const Mat& declared) const {
    Preprocess all = *this;
    const bool image = declared.dims == 3;
    if (w == 0) {
        all.w = image && declared.w > 0 ? declared.w : picture.w;
        all.h = image && declared.h > 0 ? declared.h : picture.h;
    }
    if (pixel == 0) all.pixel = pixel_format(image ? declared.c : 3);
    all.mean = for_each_channel(mean, 0, channels_of(all.pixel), "--mean");
    all.norm = for_each_channel(norm, 1, channels_of(all.pixel), "--norm");
    return all;
}

Mat to_tensor(const Picture& picture, const Preprocess& settled) {
    const LetterboxOption option{.w = settled.w,
                                 .h = settled.h,
                                 .format = settled.pixel,
                                 .keep_aspect = false,
                                 .mean = settled.mean.data(),
                                 .norm = settled.norm.data()};
    Mat tensor;
    check(letterbox(Image::pixels(picture.at(0, 0), pixel_format(picture.channels), picture.w, picture.h), option,
                    tensor));
    return tensor;
}

}  // namespace dunnock::tools
