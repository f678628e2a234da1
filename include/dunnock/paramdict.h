#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dunnock/mat.h"

namespace dunnock {

// A layer's parameters, by id from 0 to 31. A number is converted to the type that is asked for, and a single number
// and an array of one are the same. No call throws: a value that cannot be what was asked for gives the fallback and
// leaves a fault, with which the loader then fails.
class DUNNOCK_API ParamDict {
public:
    static constexpr int max_ids = 32;
    enum Type : int { unset = 0, number, array, text };

    bool has(int id) const { return find(id) != nullptr; }
    bool empty() const { return entries_.empty(); }
    Type type(int id) const;

    int get(int id, int fallback) const;
    float get(int id, float fallback) const;
    std::string get(int id, const std::string& fallback) const;
    // An array as ncnn gives it: a rank-1 Mat, of type int32 when every item was spelled as an int and otherwise of
    // float32. The items of a binary graph keep their bits.
    Mat get(int id, const Mat& fallback) const;
    bool flag(int id, bool fallback = false) const { return get(id, fallback ? 1 : 0) != 0; }
    // Arrays; empty when unset.
    std::vector<int> ints(int id) const;
    std::vector<float> floats(int id) const;

    void set(int id, int value);
    void set(int id, float value);
    void set(int id, const std::string& value);
    void set(int id, const Mat& array);
    // As a text graph spells it after the '=': a number, numbers with commas between them, or else a string.
    void set_spelled(int id, const std::string& spelling);
    // As a binary graph stores it, with no type. An array of none leaves the id unset.
    void set_words(int id, const std::vector<std::int32_t>& words);

    // Why the first unusable value since the last call was refused; empty when there was none.
    std::string take_fault() const;

private:
    enum class Kind : std::uint8_t { ints, floats, words, string };
    struct Entry {
        int id;
        Kind kind;
        std::vector<double> items;  // a double holds any int or float exactly; a word is held as an int
        std::string spelling;
    };

    const Entry* find(int id) const;
    const Entry* find_numbers(int id, bool single) const;
    void store(Entry entry);
    void refuse(const Entry& entry, const char* expected) const;

    std::vector<Entry> entries_;
    mutable std::string fault_;
};

}  // namespace dunnock
