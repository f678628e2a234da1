#pragma once

#include "layer/cuda/kernels/prelude.cuh"

// The two things that sm_75 does differently.
namespace dunnock::cuda {

// The first `bytes` of a chunk, followed by zeros. It has arrived after wait_for_copies.
FN void copy_chunk(uvec4* target, Address base, int chunk, int bytes) {
    if (architecture() >= 80) return copy_async(target, base, chunk, bytes);
    uvec4 words = *element<uvec4>(base, chunk);
    UNROLL for (int i = 0; i < 4; ++i) {
        if (bytes < 4 * i + 4) words[i] &= (1U << (8 * max(bytes - 4 * i, 0))) - 1;
    }
    *target = words;
}

// c += a x b over two chunks of depth. With g = lane / 4 and t = lane % 4, a lane holds word t of: rows g and g + 8 of
// a's first chunk, then of its second; and column g of b's two chunks. Its sums are columns 2t and 2t + 1 of row g,
// then of row g + 8.
template <int type>
FN void multiply_fragments(vec4& c, uvec4 a, uint b0, uint b1) {
    if (type == type_bfloat16) return mma_16x8x16_bf16(c, a, b0, b1);
    if (architecture() >= 80) return mma_16x8x16_f16(c, a, b0, b1);
    mma_16x8x8_f16(c, a[0], a[1], b0);
    mma_16x8x8_f16(c, a[2], a[3], b1);
}

template <int type>
FN void multiply_fragments(ivec4& c, uvec4 a, uint b0, uint b1) {
    if (architecture() >= 80) {
        mma_16x8x32_s8(c, a, b0, b1);
    } else {
        UNROLL for (int i = 0; i < 4; ++i) mma_8x8x16_s8(c[i % 2 * 2], c[i % 2 * 2 + 1], a[i], i < 2 ? b0 : b1);
    }
}

// The row and the chunk that a lane gives load_matrices, to get one `a`, or two `b`s side by side.
FN int a_row() { return thread() % 16; }
FN int a_chunk() { return thread() / 16 % 2; }
FN int b_row() { return thread() / 16 % 2 * 8 + thread() % 8; }
FN int b_chunk() { return thread() / 8 % 2; }

}  // namespace dunnock::cuda
