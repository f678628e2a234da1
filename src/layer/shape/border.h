#pragma once

#include "layer/indexing.h"

namespace dunnock {

// What lies past the ends of an axis. A reflection does not repeat the edge.
enum class Border { constant, edge, reflect };

// Fails on a negative pad, and on a reflection that would pass the far end.
Shape padded_shape(const Shape& in, const ByAxis& before, const ByAxis& after, Border border);

// The element that position `index` of a padded axis reads, or -1 for the constant.
int border_source(Border border, int index, int extent);

// Pads with a border that is not constant.
Value extend(Builder& b, const Value& x, const ByAxis& before, const ByAxis& after, Border border);

}  // namespace dunnock
