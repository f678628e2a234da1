#include <algorithm>
#include <bit>

#include "core/convert.h"
#include "core/shape.h"
#include "optimize/optimize.h"

namespace dunnock::edit {
namespace {

// Null when float16 can hold the values.
const char* why_not_float16(const Mat& values) {
    // Magnitudes are ordered as their bits are, with NaNs last.
    const std::span<const std::int32_t> words = elements<std::int32_t>(values);
    std::int32_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (std::size_t i = 0; i < words.size(); ++i) largest = std::max(largest, words[i] & INT32_MAX);
    if (largest >= std::bit_cast<std::int32_t>(65520.0F)) return "a value would overflow";
    // This also spares the ints that a MemoryData may hold.
    if (largest != 0 && largest < std::bit_cast<std::int32_t>(0x1p-14F)) return "all its values would underflow";
    return nullptr;
}

}  // namespace

std::vector<Note> narrow_weights(EditableModel& model) {
    constexpr int no_fp16_storage = 2;
    std::vector<Note> notes;
    for (EditableLayer& layer : model.layers) {
        for (Array& array : layer.arrays) {
            if (array.storage != Storage::tagged || array.values.type != DataType::float32) continue;
            const bool masked = (layer.params.get(featmask_id, 0) & no_fp16_storage) != 0;
            if (const char* reason = masked ? "its feature mask forbids fp16" : why_not_float16(array.values)) {
                notes.push_back({reason, layer.name});
            } else {
                array.values = converted(array.values, DataType::float16);
            }
        }
    }
    return notes;
}

}  // namespace dunnock::edit
