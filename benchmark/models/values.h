#pragma once

#include <cstdint>
#include <random>

#include "dunnock/mat.h"

namespace dunnock::bench {

// How an array is filled: with magnitudes that are uniform from `low` to `high`, so never zero or denormal.
struct Values {
    float low = 0.75F, high = 1.25F;
    bool either_sign = false;
    DataType type = DataType::float32;

    static Values exactly(float value) { return {value, value}; }
    static Values around(float value) { return {0.75F * value, 1.25F * value}; }
    // Of either sign, with this root mean square.
    static Values noise(float rms, DataType type = DataType::float32);
    // int8 values, up to `limit` either way.
    static Values codes(int limit) { return {1, static_cast<float>(limit + 1), true, DataType::int8}; }

    float rms() const;
    // A rank-1 Mat. The same on every platform for a state of `random`.
    Mat draw(int count, std::mt19937& random) const;
};

// What the benchmark feeds: positive like pixels, which also keeps a first logarithm or root finite.
constexpr Values input_values{0.01F, 1.0F};

// A float32 tensor of `input_values`, with the extents of `shape`.
Mat seeded_input(const Mat& shape, int batch = 1);

}  // namespace dunnock::bench
