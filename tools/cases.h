#pragma once

#include <string>
#include <vector>

#include "dunnock/datareader.h"
#include "dunnock/mat.h"

namespace dunnock {

struct NamedMat {
    std::string name;
    Mat mat;
};

// A whole model with its inputs and the right outputs. A .cases file is a run of these, little-endian:
//   case    := bytes(layer type) bytes(.param text) bytes(.bin) f32(tolerance) tensors(inputs) tensors(outputs)
//   tensors := u32(count) { bytes(name) u32(0 float32, 1 int32, 2 int8) u32(rank) u32(extent)* bytes(data) }*
//   bytes   := u32(length) and that many bytes
struct Case {
    std::string layer, param, weights;
    float tolerance = 0;
    std::vector<NamedMat> inputs, outputs;
};

Case read_case(const DataReader& file);

}  // namespace dunnock
