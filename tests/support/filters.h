#pragma once

#include "core/filter.h"
#include "support/random.h"

namespace dunnock::test {

// Plain, grouped or depthwise.
inline FilterShape random_filter_shape(Random& random, int most_inputs) {
    if (random.chance(0.2F)) {
        const int channels = random.integer(1, 40);
        return {channels, 1, 9, channels};
    }
    const int groups = random.pick({1, 1, 3});
    return {groups * random.integer(1, 40), random.integer(1, most_inputs), random.pick({1, 3, 9}), groups};
}

// Of any type that a file stores.
inline Mat random_rows(Random& random, const FilterShape& shape) {
    const DataType type = random.pick({DataType::float32, DataType::float16, DataType::int8});
    return random.mat(Shape{shape.outputs, shape.row_length()}.as(type), -127, 127);
}

inline Mat rows_of(const Filter& filter) {
    Mat rows = allocate({filter.shape().outputs, filter.shape().row_length()});
    for (int output = 0; output < rows.h; ++output) filter.read_row(output, {rows.row(output), std::size_t(rows.w)});
    return rows;
}

}  // namespace dunnock::test
