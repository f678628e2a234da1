#pragma once

#include <optional>
#include <span>

#include "layer/operator.h"

namespace dunnock {

// The activation that a layer applies after its bias.
class Activation {
public:
    Activation() = default;
    // The type is at `type_id`, and its constants are the array at the next id.
    explicit Activation(const ParamDict& params, int type_id = 9);

    void apply(std::span<float> values) const {
        if (function_) function_->apply(values);
    }
    // The lowering must have no other use for x.
    Value lower(Builder& b, const Value& x) const { return function_ ? b.map_over(x, *function_) : x; }

private:
    std::optional<Function> function_;
};

}  // namespace dunnock
