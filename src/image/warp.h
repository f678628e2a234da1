#pragma once

#include "image/pixels.h"

namespace dunnock::image {

// `matrix` maps the target to the source. `colour` has the border's first channel in its low byte.
void warp(const Source& source, const Target& target, const float* matrix, int border, std::uint32_t colour);

}  // namespace dunnock::image
