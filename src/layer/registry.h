#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "layer/operator.h"

namespace dunnock {

// The built-in layer types, by the name that a .param gives them.
class Registry {
public:
    using Factory = std::function<std::unique_ptr<Operator>()>;

    static const Registry& builtin();

    // `args` go to T's constructor, so that one class can serve several types.
    template <typename T, typename... Args>
    void add(const char* type, Args... args) {
        if constexpr (sizeof...(args) == 0) {
            insert(
                type, +[] { return std::unique_ptr<Operator>(new T()); });  // a pointer needs no code of its own
        } else {
            insert(type, [=] { return std::unique_ptr<Operator>(new T(args...)); });
        }
    }

    // Null for an unknown type.
    std::unique_ptr<Operator> create(std::string_view type) const;
    const std::map<std::string, Factory, std::less<>>& types() const { return factories_; }

private:
    void insert(const char* type, Factory factory);

    std::map<std::string, Factory, std::less<>> factories_;
};

// Each folder of src/layer registers its own types.
void add_linear_layers(Registry& registry);
void add_sequence_layers(Registry& registry);
void add_pointwise_layers(Registry& registry);
void add_statistics_layers(Registry& registry);
void add_shape_layers(Registry& registry);
void add_vision_layers(Registry& registry);

}  // namespace dunnock
