#pragma once

#include <cmath>
#include <string>

#include "core/convert.h"
#include "core/shape.h"

namespace dunnock {

// "[1,0,2]" for an offset into the elements of a tensor, after the sample when there is a batch.
inline std::string position_of(std::size_t offset, const Shape& shape) {
    std::string text = "]";
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
        text.insert(0, format("{}{}", axis > 0 ? "," : "[", offset % shape[axis]));
        offset /= shape[axis];
    }
    return shape.batch > 1 ? format("{} of sample {}", text, offset) : text;
}

// How the first element outside tolerance * (1 + |want|) differs; empty when there is none. NaN matches NaN.
inline std::string mismatch(const Mat& got, const Mat& want, float tolerance) {
    const Shape shape = Shape::of(want);
    if (Shape::of(got) != shape || got.n != want.n) return format("has shape {}, expected {}", Shape::of(got), shape);
    const Mat actual = converted(got), right = converted(want);
    for (std::size_t i = 0; i < elements(right).size(); ++i) {
        const double a = actual[i], b = right[i];
        const bool close = std::isfinite(b) ? std::abs(a - b) <= tolerance * (1 + std::abs(b)) : a == b;
        if (close || (std::isnan(a) && std::isnan(b))) continue;
        return format("at {} is {}, expected {}", position_of(i, shape), a, b);
    }
    return {};
}

}  // namespace dunnock
