#pragma once

#include <cstdint>

#include "core/filter.h"

namespace dunnock {

// Hands a layer its arrays in file order. Each call fails with the cause when the source cannot back the count.
class WeightReader {
public:
    virtual ~WeightReader() = default;

    // `count` float32 values with no tag. Results have rank 1.
    virtual Mat raw(std::int64_t count) = 0;
    // A tagged array as it is stored: float32, float16 or int8. A codebook gives float32.
    virtual Mat stored(std::int64_t count) = 0;
    // The bytes of block-quantised codes, as int8.
    virtual Mat packed(std::int64_t count) = 0;
    // A tagged array as a Filter of the stored type.
    virtual FilterPtr filter(const FilterShape& shape);

    // A tagged array as float32; the int8 tag is an error.
    Mat tagged(std::int64_t count);
};

}  // namespace dunnock
