#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "core/shape.h"

namespace dunnock::test {

// Gives the same numbers for a seed on every platform, which the standard distributions do not.
class Random {
public:
    explicit Random(std::uint64_t seed = 1) : state_(seed) {}

    // Both bounds are included.
    int integer(int low, int high);
    float real(float low = -1, float high = 1);
    bool chance(float probability = 0.5F) { return real(0, 1) < probability; }
    template <typename T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[integer(0, static_cast<int>(choices.size()) - 1)];
    }

    // Extents from 1 to `largest`.
    Shape shape(int rank, int largest = 8);
    // Of the shape's type and batch. For int8 and int32 give a range such as -127, 127.
    Mat mat(const Shape& shape, float low = -1, float high = 1);

private:
    std::uint64_t next();

    std::uint64_t state_;
};

// A Mat of the shape's type that holds `values`, outermost axis first.
Mat mat(const Shape& shape, const std::vector<float>& values);
// Every element of every sample.
std::vector<float> values_of(const Mat& mat);

}  // namespace dunnock::test
