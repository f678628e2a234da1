#include "model/weight_reader.h"

#include "core/convert.h"

namespace dunnock {

FilterPtr WeightReader::filter(const FilterShape& shape) {
    return Filter::of(shape, stored(Shape{shape.outputs, shape.inputs, shape.taps}.count()));
}

Mat WeightReader::tagged(std::int64_t count) {
    const Mat array = stored(count);
    require(array.type != DataType::int8, "its weights are stored as int8, but its parameters ask for floats");
    return converted(array);
}

}  // namespace dunnock
