#pragma once

#include "mat.h"
#include "platform.h"

namespace ncnn {

class Blob {
public:
    std::string name;
    int producer = -1;  // layers; -1 for none
    int consumer = -1;
    Mat shape;  // the file's hint
};

}  // namespace ncnn
