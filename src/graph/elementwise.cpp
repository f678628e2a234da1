#include "graph/elementwise.h"

#include <array>
#include <utility>

#include "graph/scalar_math.h"

namespace dunnock::graph {
namespace scalar {
namespace {

float compute(Op op, float x, float y, float z) {
    switch (op) {
#define DUNNOCK_OP(name, expression) \
    case Op::name:                   \
        return expression;
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    }
    return x;
}

}  // namespace
}  // namespace scalar

float Function::operator()(float x) const { return scalar::compute(op, x, y, z); }

void Function::apply(std::span<float> values) const {
    for (float& x : values) x = scalar::compute(op, x, y, z);
}

float evaluate(Op op, float x, float y) { return scalar::compute(op, x, y, 0); }

std::optional<Op> swapped(Op op) {
    constexpr std::pair<Op, Op> pairs[] = {{Op::add, Op::add},
                                           {Op::mul, Op::mul},
                                           {Op::max, Op::max},
                                           {Op::min, Op::min},
                                           {Op::logaddexp, Op::logaddexp},
                                           {Op::equal, Op::equal},
                                           {Op::not_equal, Op::not_equal},
                                           {Op::sub, Op::rsub},
                                           {Op::div, Op::rdiv},
                                           {Op::pow, Op::rpow},
                                           {Op::atan2, Op::ratan2},
                                           {Op::fmod, Op::rfmod},
                                           {Op::floor_div, Op::rfloor_div},
                                           {Op::remainder, Op::rremainder},
                                           {Op::less, Op::greater},
                                           {Op::less_equal, Op::greater_equal}};
    for (const auto& [first, second] : pairs) {
        if (op == first) return second;
        if (op == second) return first;
    }
    return std::nullopt;
}

const char* name_of(Op op) {
    static constexpr std::array names{
#define DUNNOCK_OP(name, expression) #name,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    };
    return names[static_cast<std::size_t>(op)];
}

}  // namespace dunnock::graph
