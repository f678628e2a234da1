#include "layer/linear/activation.h"

#include <cmath>

namespace dunnock {

Activation::Activation(const ParamDict& params, int type_id) {
    enum class Type { none, relu, leaky_relu, clip, sigmoid, mish, hard_swish };

    const int type = params.get(type_id, 0);
    const auto with_constants = [&](Op op, std::size_t count) {
        const std::vector<float> given = params.floats(type_id + 1);
        require(given.size() >= count, "activation type {} needs {} numbers in the array at id {}, but it has {}", type,
                count, type_id + 1, given.size());
        return Function{op, given[0], count > 1 ? given[1] : 0};
    };
    switch (static_cast<Type>(type)) {
        case Type::relu: function_ = {Op::clip, 0, INFINITY}; break;
        case Type::leaky_relu: function_ = with_constants(Op::leaky_relu, 1); break;
        case Type::clip: function_ = with_constants(Op::clip, 2); break;
        case Type::sigmoid: function_ = {Op::sigmoid}; break;
        case Type::mish: function_ = {Op::mish}; break;
        case Type::hard_swish: function_ = with_constants(Op::hard_swish, 2); break;
        default: break;
    }
}

}  // namespace dunnock
