#pragma once

#include "core/error.h"
#include "dunnock/mat.h"

namespace dunnock {

// For Mats from an app: an ncnn::Mat may be packed, or have elements of any size.
inline void require_unpacked(const Mat& mat) {
    require(mat.dims == 0 || (mat.elempack == 1 && mat.elemsize == size_of(mat.type)),
            "an input is packed, or its elemsize does not match its type");
}

}  // namespace dunnock
