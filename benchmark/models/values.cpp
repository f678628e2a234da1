#include "models/values.h"

#include <cmath>

#include "core/convert.h"
#include "core/shape.h"

namespace dunnock::bench {
namespace {

void fill(Mat& mat, const Values& values, std::mt19937& random) {
    const auto count = static_cast<std::ptrdiff_t>(mat.total()) * mat.n;
    for (std::ptrdiff_t i = 0; i < count; ++i) {
        const auto bits = random();
        const float magnitude = values.low + (values.high - values.low) * static_cast<float>(bits >> 16) / 65536;
        store_element(mat.data, mat.type, i, values.either_sign && (bits & 1) != 0 ? -magnitude : magnitude);
    }
}

}  // namespace

Values Values::noise(float rms, DataType type) {
    const float scale = rms / Values{0.05F, 1}.rms();
    return {0.05F * scale, scale, true, type};
}

float Values::rms() const { return std::sqrt((low * low + low * high + high * high) / 3); }

Mat Values::draw(int count, std::mt19937& random) const {
    Mat mat = allocate(Shape{count}.as(type));
    fill(mat, *this, random);
    return mat;
}

Mat seeded_input(const Mat& shape, int batch) {
    Shape batched = Shape::of(shape);
    batched.batch = batch;
    Mat input = allocate(batched);
    std::mt19937 random;
    fill(input, input_values, random);
    return input;
}

}  // namespace dunnock::bench
