#include "model/modelbin.h"

#include "core/convert.h"
#include "model/weight_stream.h"

namespace dunnock {
namespace {

Mat load_array(WeightReader& reader, int count, int storage) {
    if (storage == ModelBin::packed) return reader.packed(count);
    require(storage == ModelBin::tagged || storage == ModelBin::raw,
            "weights are loaded as type 0 (tagged), 1 (raw) or 2 (packed), not {}", storage);
    const Mat array = storage == ModelBin::raw ? reader.raw(count) : reader.stored(count);
    return array.type == DataType::int8 ? array : converted(array);
}

// 0, which no source accepts, when the extents make no Mat.
int count_of(int w, int h, int d, int c) { return static_cast<int>(Mat(w, h, d, c, nullptr).total()); }

}  // namespace

Mat ModelBin::load(int w, int h, int type) const { return load(count_of(w, h, 1, 1), type).reshape(w, h); }

Mat ModelBin::load(int w, int h, int c, int type) const { return load(count_of(w, h, 1, c), type).reshape(w, h, c); }

Mat ModelBin::load(int w, int h, int d, int c, int type) const {
    return load(count_of(w, h, d, c), type).reshape(w, h, d, c);
}

Mat ModelBinFromDataReader::load(int w, int type) const {
    Mat array;
    guarded([&] {
        WeightStream stream(reader_);
        array = load_array(stream, w, type);
    });
    return array;
}

Mat ModelBinFromMatArray::load(int /*w*/, int /*type*/) const {
    if (next_ == nullptr || left_ == 0) return {};
    --left_;
    return *next_++;
}

Mat ModelBinFromReader::load(int w, int type) const {
    try {
        if (!failure_) return load_array(reader_, w, type);
    } catch (...) {
        failure_ = std::current_exception();
    }
    return {};
}

void ModelBinFromReader::check() const {
    if (failure_) std::rethrow_exception(failure_);
}

Mat ReaderFromModelBin::next(std::int64_t count, int storage) {
    const int length = Shape{count}.w();
    const Mat given = source_.load(length, storage);
    require(!given.empty() && std::ssize(elements(given)) == count, "weight array {} needs {} values, but {} was given",
            arrays_.size(), count, given.empty() ? Shape() : Shape::of(given));
    // A copy, since the caller may free or reuse its memory.
    Mat array = given.clone().reshape(length);
    require(!array.empty(), "weight array {} could not be copied", arrays_.size());
    if (array.type == DataType::int32) array.type = DataType::float32;
    return arrays_.emplace_back(array.type == DataType::bfloat16 ? converted(array) : array);
}

Mat ReaderFromModelBin::raw(std::int64_t count) { return converted(next(count, ModelBin::raw)); }

}  // namespace dunnock
