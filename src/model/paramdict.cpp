#include "dunnock/paramdict.h"

#include <bit>
#include <cmath>
#include <utility>

#include "core/convert.h"
#include "core/shape.h"
#include "model/spelling.h"

namespace dunnock {
namespace {

// As floats these would be denormals, or NaNs with a payload, and no converter writes either.
bool is_small_int(std::int32_t word) { return word > -(1 << 22) && word < (1 << 23); }

float word_as_float(std::int32_t word) {
    return is_small_int(word) ? static_cast<float>(word) : std::bit_cast<float>(word);
}

// The bits of a modest whole float, read as an int, are over a billion: not a size or a code that a model has.
int word_as_int(std::int32_t word) {
    const auto real = std::bit_cast<float>(word);
    const bool whole = std::abs(real) >= 1 && std::abs(real) <= 65536 && real == std::trunc(real);
    return whole ? static_cast<int>(real) : word;
}

bool is_int(double value) { return value >= INT32_MIN && value <= INT32_MAX && value == std::trunc(value); }

}  // namespace

const ParamDict::Entry* ParamDict::find(int id) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.id == id; });
    return found == entries_.end() ? nullptr : &*found;
}

const ParamDict::Entry* ParamDict::find_numbers(int id, bool single) const {
    const Entry* entry = find(id);
    if (entry == nullptr || (entry->kind != Kind::string && (!single || entry->items.size() == 1))) return entry;
    if (entry->items.size() == 2) {
        refuse(*entry, "one number, with a point before any decimals,");
    } else {
        refuse(*entry, single ? "a number" : "an array of numbers");
    }
    return nullptr;
}

void ParamDict::refuse(const Entry& entry, const char* expected) const {
    if (!fault_.empty()) return;
    std::string found = quote(entry.spelling);
    if (entry.spelling.empty() && !entry.items.empty()) {
        found = entry.items.size() == 1 ? to_text(entry.items[0]) : format("{} numbers", entry.items.size());
    }
    fault_ = format("parameter {} is {}, but {} is needed", entry.id, found, expected);
}

std::string ParamDict::take_fault() const { return std::exchange(fault_, {}); }

ParamDict::Type ParamDict::type(int id) const {
    const Entry* entry = find(id);
    if (entry == nullptr) return unset;
    return entry->kind == Kind::string ? text : entry->items.size() == 1 ? number : array;
}

std::vector<int> ParamDict::ints(int id) const {
    const Entry* entry = find_numbers(id, false);
    if (entry == nullptr) return {};
    std::vector<int> values;
    for (const double item : entry->items) {
        if (!is_int(item)) {
            refuse(*entry, "a whole number that fits 32 bits");
            return {};
        }
        const auto value = static_cast<int>(item);
        values.push_back(entry->kind == Kind::words ? word_as_int(value) : value);
    }
    return values;
}

std::vector<float> ParamDict::floats(int id) const {
    const Entry* entry = find_numbers(id, false);
    if (entry == nullptr) return {};
    std::vector<float> values;
    for (const double item : entry->items) {
        const float value =
            entry->kind == Kind::words ? word_as_float(static_cast<int>(item)) : static_cast<float>(item);
        // Only some back ends keep denormals, and a threshold must mean the same on all.
        values.push_back(std::fpclassify(value) == FP_SUBNORMAL ? 0 : value);
    }
    return values;
}

int ParamDict::get(int id, int fallback) const {
    if (find_numbers(id, true) == nullptr) return fallback;
    const std::vector<int> values = ints(id);
    return values.empty() ? fallback : values[0];
}

float ParamDict::get(int id, float fallback) const {
    return find_numbers(id, true) == nullptr ? fallback : floats(id)[0];
}

std::string ParamDict::get(int id, const std::string& fallback) const {
    const Entry* entry = find(id);
    if (entry == nullptr) return fallback;
    // A shape expression such as -1,4 is also a list of numbers, so numbers give their spelling.
    if (entry->kind == Kind::string || !entry->spelling.empty()) return entry->spelling;
    refuse(*entry, "a string");
    return fallback;
}

Mat ParamDict::get(int id, const Mat& fallback) const {
    const Entry* entry = find_numbers(id, false);
    if (entry == nullptr) return fallback;
    Mat result(static_cast<int>(entry->items.size()));
    if (result.empty()) return result;
    if (entry->kind == Kind::floats) {
        std::copy(entry->items.begin(), entry->items.end(), elements<float>(result).begin());
        return result;
    }
    const std::span<std::int32_t> words = elements<std::int32_t>(result);
    std::copy(entry->items.begin(), entry->items.end(), words.begin());
    if (entry->kind == Kind::ints || std::all_of(words.begin(), words.end(), is_small_int)) {
        result.type = DataType::int32;
    }
    return result;
}

void ParamDict::store(Entry entry) {
    std::erase_if(entries_, [&](const Entry& old) { return old.id == entry.id; });
    if (entry.id < 0 || entry.id >= max_ids) {
        fault_ = format("parameter ids run from 0 to {}, but {} was set", max_ids - 1, entry.id);
    } else if (entry.kind == Kind::string || !entry.items.empty()) {
        entries_.push_back(std::move(entry));
    }
}

void ParamDict::set(int id, int value) { store({id, Kind::ints, {static_cast<double>(value)}, {}}); }

void ParamDict::set(int id, float value) { store({id, Kind::floats, {value}, {}}); }

void ParamDict::set(int id, const std::string& value) { store({id, Kind::string, {}, value}); }

void ParamDict::set(int id, const Mat& array) {
    const std::size_t count = array.empty() ? 0 : array.total();
    Entry entry{id, Kind::floats, std::vector<double>(count), {}};
    if (array.elemsize == sizeof(std::int32_t)) {
        // Code written for ncnn stores ints in a Mat without setting its type.
        entry.kind = array.type == DataType::int32 ? Kind::ints : Kind::words;
        std::copy_n(static_cast<const std::int32_t*>(array.data), count, entry.items.begin());
    } else {
        for (std::ptrdiff_t i = 0; double& item : entry.items) item = load_element(array.data, array.type, i++);
    }
    store(std::move(entry));
}

void ParamDict::set_words(int id, const std::vector<std::int32_t>& words) {
    store({id, Kind::words, {words.begin(), words.end()}, {}});
}

void ParamDict::set_spelled(int id, const std::string& spelling) {
    Entry entry{id, Kind::ints, {}, spelling};
    std::string_view rest = spelling;
    do {
        const std::string_view item = rest.substr(0, rest.find(','));
        rest.remove_prefix(std::min(item.size() + 1, rest.size()));
        if (const std::optional<int> whole = parse_int(item)) {
            entry.items.push_back(*whole);
        } else if (const std::optional<double> real = parse_real(item)) {
            entry.items.push_back(*real);
            entry.kind = Kind::floats;
        } else {
            return set(id, spelling);
        }
    } while (!rest.empty());
    store(std::move(entry));
}

}  // namespace dunnock
