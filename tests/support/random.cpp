#include "support/random.h"

#include <cmath>

#include "core/convert.h"

namespace dunnock::test {

// SplitMix64.
std::uint64_t Random::next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
}

int Random::integer(int low, int high) {
    require(low <= high, "there is no integer from {} to {}", low, high);
    return static_cast<int>(low + static_cast<std::int64_t>(next() % (std::int64_t{high} - low + 1)));
}

float Random::real(float low, float high) { return low + (high - low) * static_cast<float>(next() >> 40) * 0x1p-24F; }

Shape Random::shape(int rank, int largest) {
    Shape result;
    while (result.rank() < rank) result = result.appending(integer(1, largest));
    return result;
}

Mat Random::mat(const Shape& shape, float low, float high) {
    const bool whole = shape.type == DataType::int8 || shape.type == DataType::int32;
    std::vector<float> values(shape.count() * shape.batch);
    for (float& value : values) value = whole ? std::round(real(low, high)) : real(low, high);
    return test::mat(shape, values);
}

Mat mat(const Shape& shape, const std::vector<float>& values) {
    require(std::ssize(values) == shape.count() * shape.batch, "{} values do not fill {}", values.size(), shape);
    Mat result = allocate(shape);
    for (std::ptrdiff_t i = 0; const float value : values) store_element(result.data, shape.type, i++, value);
    return result;
}

std::vector<float> values_of(const Mat& mat) {
    const Mat floats = converted(mat);
    return {elements(floats).begin(), elements(floats).end()};
}

}  // namespace dunnock::test
