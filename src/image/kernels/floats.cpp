#include "image/kernels.h"
#include "layer/cpu/kernels/simd.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

void scale_shift(float* values, Index count, float scale, float shift) {
    const auto apply = [&](Index i, auto part)
                           DUNNOCK_INLINE_LAMBDA { store(values + i, load(values + i, part) * scale + shift, part); };
    // A store that straddles two cache lines costs as much as two.
    const Index head = least<Index>(count, -reinterpret_cast<std::uintptr_t>(values) % sizeof(Floats) / 4);
    if (head > 0) apply(0, Part(head));
    Index i = head;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        DUNNOCK_UNROLL
        for (int k = 0; k < 4; ++k) apply(i + k * lanes, Whole{});
    }
    for (; i < count; i += lanes) apply(i, Part(count - i));
}

}  // namespace

void add_floats(image::Kernels& kernels) { kernels.scale_shift = scale_shift; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
