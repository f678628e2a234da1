#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/graph_file.h"

namespace dunnock::edit {

// A layer's parameters, each as the file spelled it. ncnn never converts between 1 and 1.0, so the spelling is part of
// the value, and `set` must be given the type that the layer reads.
class SpelledParams {
public:
    SpelledParams() = default;
    explicit SpelledParams(const LayerLine& line) : values_(line.params), spellings_(line.spellings) {}

    // As the engine reads them.
    const ParamDict& values() const { return values_; }
    bool has(int id) const { return values_.has(id); }
    int get(int id, int fallback) const { return values_.get(id, fallback); }
    float get(int id, float fallback) const { return values_.get(id, fallback); }
    const std::vector<Spelling>& spellings() const { return spellings_; }

    void set(int id, int value);
    // Floats must not be NaN, which has no spelling.
    void set(int id, float value);
    void set(int id, std::span<const float> array);
    void erase(int id);

private:
    void put(int id, bool counted, const std::string& items);

    ParamDict values_;
    std::vector<Spelling> spellings_;
};

bool is_array(const Spelling& param);
// The texts between the commas, less a counted array's count.
std::vector<std::string_view> items_of(const Spelling& param);

}  // namespace dunnock::edit
