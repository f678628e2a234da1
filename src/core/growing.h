#pragma once

#include "core/shape.h"

// A growing Mat is [channels, rows, w] with room for more rows after each channel's, so that a KV cache gains a
// position without being copied. Longer Mats share the memory of the shorter ones that they grew from.
namespace dunnock {

// Whether the channels lie further apart than they need to. Only a growing Mat's do.
inline bool has_gaps(const Mat& mat) { return mat.dims == 3 && mat.cstep > static_cast<std::size_t>(mat.w) * mat.h; }

// `mat` itself when it has no gaps.
Mat without_gaps(const Mat& mat);

// A growing copy of one rank-3 sample.
Mat with_room(const Mat& mat);

// Whether the room after `mat` is unused: no longer Mat has grown from it.
bool can_grow(const Mat& mat);

// Takes that room, up to `rows` in all. False when another thread was first.
bool claim_rows(const Mat& mat, int rows);

}  // namespace dunnock
