#pragma once

#include <variant>

#include "bindings.h"

namespace dunnock::python {

// The name or index of a blob or a layer type.
using Key = std::variant<int, std::string>;

inline Key key_of(nb::handle key) {
    int index = 0;
    if (!nb::isinstance<nb::str>(key) && nb::try_cast(key, index)) return index;
    return from_str(key);
}

template <typename Call>
Status with_key(const Key& key, Call call) {
    const int* index = std::get_if<int>(&key);
    return index != nullptr ? call(*index) : call(std::get<std::string>(key).c_str());
}

}  // namespace dunnock::python
