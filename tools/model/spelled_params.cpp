#include "model/spelled_params.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"

namespace dunnock::edit {
namespace {

// ncnn reads at most 15 bytes and 9 decimals, and needs an exponent or a point. The shortest exponent form has all
// that.
std::string spell(float value) {
    require(!std::isnan(value), "a graph has no spelling for NaN");
    if (std::isinf(value)) return value < 0 ? "-1e39" : "1e39";
    std::array<char, 32> text{};
    return {text.data(),
            std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::scientific).ptr};
}

}  // namespace

void SpelledParams::set(int id, int value) { put(id, false, std::to_string(value)); }

void SpelledParams::set(int id, float value) { put(id, false, spell(value)); }

void SpelledParams::set(int id, std::span<const float> array) {
    if (array.empty()) return erase(id);
    std::string items;
    for (const float item : array) items += (items.empty() ? "" : ",") + spell(item);
    put(id, true, items);
}

void SpelledParams::erase(int id) {
    values_.set_words(id, {});
    std::erase_if(spellings_, [&](const Spelling& old) { return old.id() == id; });
}

void SpelledParams::put(int id, bool counted, const std::string& items) {
    erase(id);
    values_.set_spelled(id, items);
    const auto count = std::count(items.begin(), items.end(), ',') + 1;
    spellings_.push_back(counted ? Spelling{array_key - id, format("{},{}", count, items)} : Spelling{id, items});
}

bool is_array(const Spelling& param) { return param.is_counted_array() || param.value.find(',') != std::string::npos; }

std::vector<std::string_view> items_of(const Spelling& param) {
    std::vector<std::string_view> items;
    for (std::string_view rest = param.value; !rest.empty();) {
        items.push_back(rest.substr(0, rest.find(',')));
        rest.remove_prefix(std::min(items.back().size() + 1, rest.size()));
    }
    if (param.is_counted_array()) items.erase(items.begin());
    return items;
}

}  // namespace dunnock::edit
