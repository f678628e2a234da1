#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "dunnock/mat.h"

namespace dunnock {

// A layer's parameters, by id from 0 to 31. A number is converted to the type that is asked for.
class DUNNOCK_API ParamDict {
public:
    static constexpr int max_ids = 32;

    bool has(int id) const;
    int get(int id, int fallback) const;
    float get(int id, float fallback) const;
    std::string get(int id, const std::string& fallback) const;
    // An array as ncnn gives it: a rank-1 Mat of ints or floats, as they were spelled.
    Mat get(int id, const Mat& fallback) const;
    bool flag(int id, bool fallback = false) const { return get(id, fallback ? 1 : 0) != 0; }
    // Arrays; empty when unset.
    std::vector<int> ints(int id) const;
    std::vector<float> floats(int id) const;

    void set(int id, int value);
    void set(int id, float value);
    void set(int id, const std::string& value);
    void set(int id, const Mat& array);
};

}  // namespace dunnock
