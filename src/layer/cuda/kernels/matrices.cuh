#pragma once

#include "layer/cuda/kernels/prelude.cuh"

// Copies and products, which differ from one architecture to the next.
namespace dunnock::cuda {

FN uint first_bytes(uint word, int bytes) { return bytes < 4 ? word & ((1U << (8 * max(bytes, 0))) - 1) : word; }

// The first `bytes` of a chunk or of a word, followed by zeros. They have arrived after wait_for_copies. With no bytes
// nothing is read, so the source may be anywhere.
FN void copy_chunk(uvec4* target, Address source, int bytes) {
    if (architecture() >= 80) return copy_async<chunk_bytes>(target, source, bytes);
    uvec4 words = bytes > 0 ? *element<uvec4>(source, 0) : uvec4(0U);
    UNROLL for (int i = 0; i < 4; ++i) words[i] = first_bytes(words[i], bytes - 4 * i);
    *target = words;
}

FN void copy_word(uint* target, Address source, int bytes) {
    if (architecture() >= 80) return copy_async<4>(target, source, bytes);
    *target = bytes > 0 ? first_bytes(*element<uint>(source, 0), bytes) : 0;
}

// c += a x b over two chunks of depth. With g = lane / 4 and t = lane % 4, a lane holds word t of: rows g and g + 8 of
// a's first chunk, then of its second; and column g of b's two chunks. Its sums are columns 2t and 2t + 1 of row g,
// then of row g + 8. Those of int8 are the bits of ints.
template <int type>
FN void multiply_fragments(vec4& c, uvec4 a, uint b0, uint b1) {
    if constexpr (type == type_int8) {
        ivec4 sums;
        UNROLL for (int i = 0; i < 4; ++i) sums[i] = static_cast<int>(floatBitsToUint(c[i]));
        if (architecture() >= 80) {
            mma_16x8x32_s8(sums, a, b0, b1);
        } else {
            UNROLL for (int i = 0; i < 4; ++i)
                mma_8x8x16_s8(sums[i % 2 * 2], sums[i % 2 * 2 + 1], a[i], i < 2 ? b0 : b1);
        }
        UNROLL for (int i = 0; i < 4; ++i) c[i] = uintBitsToFloat(static_cast<uint>(sums[i]));
    } else if (type == type_bfloat16) {
        mma_16x8x16_bf16(c, a, b0, b1);
    } else if (architecture() >= 80) {
        mma_16x8x16_f16(c, a, b0, b1);
    } else {
        mma_16x8x8_f16(c, a[0], a[1], b0);
        mma_16x8x8_f16(c, a[2], a[3], b1);
    }
}

// For a warpgroup: rows of 128 bytes with the 128-byte swizzle, eight of them to 1024 bytes. Adding to it moves by
// chunks.
FN Address descriptor(const uvec4* first) {
    return Address{1} << 62 | Address{1024 / 16} << 32 | (1U << 16 | (shared_address(first) & 0x3ffffU) >> 4);
}

// The row and the chunk that a lane gives load_matrices, to get one `a`, or two `b`s side by side.
FN int a_row() { return thread() % 16; }
FN int a_chunk() { return thread() / 16 % 2; }
FN int b_row() { return thread() / 16 % 2 * 8 + thread() % 8; }
FN int b_chunk() { return thread() / 8 % 2; }

}  // namespace dunnock::cuda
