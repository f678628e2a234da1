#pragma once

#include <climits>

#include "dunnock/paramdict.h"

// Integer parameters with a range, whose failures give the parameter's name and id.
namespace dunnock {

int load_bounded(const ParamDict& params, int id, const char* name, int fallback, int lowest, int highest = INT_MAX);

inline int load_count(const ParamDict& params, int id, const char* name, int fallback = 0) {
    return load_bounded(params, id, name, fallback, 1);
}

// One of an enum's values, which are consecutive. The default is the first.
template <typename Enum>
Enum load_choice(const ParamDict& params, int id, const char* name, Enum first, Enum last) {
    const auto lowest = static_cast<int>(first);
    return static_cast<Enum>(load_bounded(params, id, name, lowest, lowest, static_cast<int>(last)));
}

}  // namespace dunnock
