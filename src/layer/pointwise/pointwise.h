#pragma once

#include "layer/indexing.h"
#include "layer/registry.h"

namespace dunnock {

void add_activation_layers(Registry& registry);
void add_arithmetic_layers(Registry& registry);
void add_affine_layers(Registry& registry);
void add_leftover_layers(Registry& registry);

// Each element of `out` is that of `in` after every function in turn. They may be the same Mat.
void apply_functions(std::span<const Function> functions, const Mat& in, Mat& out, const Option& opt);
// Uses a cheaper function wherever that gives the same result.
Value lower_functions(Builder& b, std::span<const Function> functions, const Value& in);

// out = op(x, y), with both operands converted to float32 and stretched under NumPy's rule. `x` may be `out`.
void combine(Op op, const Mat& x, const Mat& y, Mat& out, const Option& opt);

}  // namespace dunnock
