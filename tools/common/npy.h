#pragma once

#include <optional>
#include <string_view>

#include "common/files.h"

// NumPy's .npy files.
namespace dunnock::tools {

// None unless the bytes start as a .npy does. Floats, bytes and booleans become float32, and other integers int32.
// `rank` is the one wanted, or 0 when that is not known: a batch axis of 1 is then dropped from 4 or 5 axes.
std::optional<Mat> decode_npy(std::string_view bytes, int rank);

// A float32 or int32 Mat.
void write_npy(const Mat& mat, OutputFile& file);

}  // namespace dunnock::tools
