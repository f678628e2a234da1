#pragma once

#include "layer/linear/geometry.h"

// Lowerings between a volume and the patches that windows see in it.
namespace dunnock {

// A volume to [C * taps, positions], reading `fill` outside it.
Value unfold(Builder& b, const Value& volume, const Windows& windows, float fill);

// The adjoint: adds [positions, groups * taps * C / groups] into zeros shaped as `volume`.
Value fold(Builder& b, const Value& patches, int groups, const Windows& windows, const Shape& volume);

}  // namespace dunnock
