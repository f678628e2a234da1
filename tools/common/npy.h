#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/files.h"

// NumPy's .npy files.
namespace dunnock::tools {

struct NpyArray {
    std::vector<int> extents;  // outermost first
    Mat values;                // of rank 1, in C order
};

// None unless the bytes start as a .npy does. Numbers of any real type become `type`, which is float32 or int32.
std::optional<NpyArray> decode_npy(std::string_view bytes, DataType type);

// A float32 or int32 Mat. A batch of more than one sample is the first axis.
void write_npy(const Mat& mat, OutputFile& file);

}  // namespace dunnock::tools
