#include "layer/cpu/kernels/epilogue.h"

// Block-quantised weights: each lane of a panel holds one output's bit stream, a 32-bit word at a time.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

constexpr Index word_bytes = panel_width * 4;

// The codes of 16 steps fill a whole number of words at any width, so their places are constants.
constexpr int group = 16;

// Code `k` of the group that starts at `words`.
template <int Bits>
DUNNOCK_INLINE Vec code_at(const std::byte* words, int k) {
    const int word = k * Bits / 32, shift = k * Bits % 32;
    Words stream = read<Words>(words + word * word_bytes);
#if defined(__AVX512F__)
    // A permute reads the low four bits of each lane, so it decodes and converts at once.
    if (Bits == 4) {
        const Floats values{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
        return _mm512_permutexvar_ps(reinterpret_cast<__m512i>(stream >> shift), values);
    }
#endif
    if (shift + Bits <= 32) return to_floats(reinterpret_cast<Ints>(stream << (32 - Bits - shift)) >> (32 - Bits));
    stream = stream >> shift | read<Words>(words + (word + 1) * word_bytes) << (32 - shift);
    return to_floats(reinterpret_cast<Ints>(stream << (32 - Bits)) >> (32 - Bits));
}

// Calls visit(k, step, code) for the steps from `first`, a multiple of the group, to `end`; k is the step in its group.
template <int Bits, typename Visit>
DUNNOCK_INLINE void for_each_code(const std::byte* codes, Index first, Index end, Visit visit) {
    for (; first + group <= end; first += group) {
        const std::byte* words = codes + first * Bits / 32 * word_bytes;
        DUNNOCK_UNROLL
        for (int word = 0; word < group * Bits / 32; ++word) {
            __builtin_prefetch(
                reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(words) + 4096 + word * word_bytes));
        }
        DUNNOCK_UNROLL
        for (int k = 0; k < group; ++k) visit(k, first + k, code_at<Bits>(words, k));
    }
    for (int k = 0; first + k < end; ++k) visit(0, first + k, code_at<Bits>(codes + first * Bits / 32 * word_bytes, k));
}

template <int Bits>
void expand(const BlockPanel p, float* panel) {
    for (Index lane = 0; lane < panel_width; lane += lanes) {
        for (Index first = 0, block = 0; first < p.depth; first += p.block, ++block) {
            const Vec scale = load(p.scales + block * panel_width + lane);
            for_each_code<Bits>(p.codes + lane * 4, first, least<Index>(p.depth, first + p.block),
                                [&](int, Index step, Vec code)
                                    DUNNOCK_INLINE_LAMBDA { store(panel + step * panel_width + lane, code * scale); });
        }
    }
}

template <int Bits>
void gemv(const BlockPanel p, const float* row, const Epilogue& epilogue, int column, int columns) {
    for (int lane = 0; lane < columns; lane += lanes) {
        const Part part(columns - lane);
        Vec total[1][1] = {{first_sum(epilogue, column + lane, part)}};
        for (Index first = 0, block = 0; first < p.depth; first += p.block, ++block) {
            Vec sums[4] = {0.0F, 0.0F, 0.0F, 0.0F};
            for_each_code<Bits>(p.codes + Index{lane} * 4, first, least<Index>(p.depth, first + p.block),
                                [&](int k, Index step, Vec code)
                                    DUNNOCK_INLINE_LAMBDA { sums[k % 4] = sums[k % 4] + code * row[step]; });
            total[0][0] =
                total[0][0] + ((sums[0] + sums[1]) + (sums[2] + sums[3])) * load(p.scales + block * panel_width + lane);
        }
        finish<false>(total, epilogue, 0, 0, column + lane, part);
    }
}

}  // namespace

void add_blocks(Kernels& kernels) {
    kernels.expand_blocks = [](const BlockPanel& p, float* panel) {
        (p.bits == 4 ? expand<4> : p.bits == 6 ? expand<6> : expand<8>)(p, panel);
    };
    kernels.gemv_blocks = [](const BlockPanel& p, const float* row, const Epilogue& epilogue, int column, int columns) {
        (p.bits == 4 ? gemv<4> : p.bits == 6 ? gemv<6> : gemv<8>)(p, row, epilogue, column, columns);
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
