#include "layer/cpu/kernels/epilogue.h"

// Block-quantised weights: each lane of a panel holds one output's bit stream, a 32-bit word at a time.
// The product with one row also takes panels of floats, as codes of 16 or 32 bits that need no scale.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

constexpr Index word_bytes = panel_width * 4, page_bytes = 4096;

// The codes of 16 steps fill a whole number of words at any width, so their places are constants.
constexpr int group = 16;

// The 4-bit codes as bfloat16, twice over, since the fifth bit of an index belongs to the next code.
[[maybe_unused]] alignas(64) constexpr std::uint16_t upper_halves[] = {
    0,      0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0, 0x40c0, 0x40e0, 0xc100, 0xc0e0, 0xc0c0,
    0xc0a0, 0xc080, 0xc040, 0xc000, 0xbf80, 0,      0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0,
    0x40c0, 0x40e0, 0xc100, 0xc0e0, 0xc0c0, 0xc0a0, 0xc080, 0xc040, 0xc000, 0xbf80};

// Code `k` of the group that starts at `words`.
template <int Bits>
DUNNOCK_INLINE Vec code_at(const std::byte* words, int k) {
    if (Bits == 32) return read<Floats>(words + k * word_bytes);
    if (Bits == 16) return load_float16(words + k * word_bytes / 2);
    const int word = k * Bits / 32, shift = k * Bits % 32;
    Words stream = read<Words>(words + word * word_bytes);
#if defined(__AVX512F__)
    // A permute reads the low bits of each lane, so it decodes and converts at once. One of 16-bit lanes does that for
    // the upper halves, whose bfloat16 results are whole floats above zeros. So one shift serves two codes.
    if (Bits == 4) {
        const Floats values{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
        const auto codes = reinterpret_cast<__m512i>(stream >> shift % 16);
        if (shift < 16) return _mm512_permutexvar_ps(codes, values);
        const __m512i halves = _mm512_load_si512(upper_halves);
        return reinterpret_cast<Floats>(_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, codes, halves));
    }
#endif
    if (shift + Bits <= 32) return to_floats(reinterpret_cast<Ints>(stream << (32 - Bits - shift)) >> (32 - Bits));
    stream = stream >> shift | read<Words>(words + (word + 1) * word_bytes) << (32 - shift);
    return to_floats(reinterpret_cast<Ints>(stream << (32 - Bits)) >> (32 - Bits));
}

// Calls visit(k, step, offset of its group's words) for the steps of one block; k is the step within its group.
template <int Bits, typename Visit>
DUNNOCK_INLINE void for_each_step(const BlockPanels& p, Index first, Visit visit) {
    const Index end = least<Index>(p.depth, first + p.block);
    for (; first + group <= end; first += group) {
        DUNNOCK_UNROLL
        for (int k = 0; k < group; ++k) visit(k, first + k, first * Bits / 32 * word_bytes);
    }
    for (int k = 0; first + k < end; ++k) visit(k, first + k, first * Bits / 32 * word_bytes);
}

// Where a vector of columns starts.
struct Columns {
    const std::byte* codes;
    const float* scales;

    DUNNOCK_INLINE Columns(const BlockPanels& p, Index column)
        : codes(p.codes + column / panel_width * p.panel_bytes + column % panel_width * 4),
          scales(p.scales + column / panel_width * ((p.depth + p.block - 1) / p.block) * panel_width +
                 column % panel_width) {}
};

template <int Bits>
void expand(const BlockPanels p, float* panels) {
    for (Index column = 0; column < p.columns; column += lanes) {
        const Columns from(p, column);
        float* to = panels + column / panel_width * p.depth * panel_width + column % panel_width;
        for (Index first = 0, block = 0; first < p.depth; first += p.block, ++block) {
            const Vec scale = load(from.scales + block * panel_width);
            for_each_step<Bits>(p, first, [&](int k, Index step, Index words) DUNNOCK_INLINE_LAMBDA {
                if (k * Bits % 32 < Bits) fetch(from.codes + words, 4096 + k * Bits / 32 * word_bytes);
                store(to + step * panel_width, code_at<Bits>(from.codes + words, k) * scale);
            });
        }
    }
}

// One panel at a time, so that memory is read as a single stream, which starts quickly and is cheap to fetch ahead of.
template <int Bits>
void gemv(const BlockPanels p, const float* row, const Epilogue& epilogue) {
    constexpr int vectors = panel_width / lanes, turns = registers / 4 / vectors;  // enough sums to hide their latency
    constexpr Index vector_bytes = lanes * (Bits == 16 ? 2 : 4), codes_ahead = 8192, scales_ahead = 2048;
    const float* scales = p.scales;
    for (Index column = 0; column < p.columns; column += panel_width) {
        const std::byte* codes = p.codes + column / panel_width * p.panel_bytes;
        Vec totals[vectors] = {};
        for (Index first = 0; first < p.depth; first += p.block) {
            Vec sums[vectors][turns] = {};
            for_each_step<Bits>(p, first, [&](int k, Index step, Index words) DUNNOCK_INLINE_LAMBDA {
                if (k * Bits % 32 < Bits) fetch(codes + words, codes_ahead + k * Bits / 32 * word_bytes);
                // Finding a page takes longer than loading a line, so that starts earlier.
                if (k == 0 && words % page_bytes == 0) fetch<2>(codes + words, 8 * page_bytes);
                const Vec factor = row[step];
                DUNNOCK_UNROLL
                for (int v = 0; v < vectors; ++v) {
                    const Vec sum = sums[v][0] + code_at<Bits>(codes + words + v * vector_bytes, k) * factor;
                    DUNNOCK_UNROLL
                    for (int turn = 0; turn < turns; ++turn) sums[v][turn] = turn + 1 < turns ? sums[v][turn + 1] : sum;
                }
            });
            DUNNOCK_UNROLL
            for (int v = 0; v < vectors; ++v) {
                DUNNOCK_UNROLL
                for (int turn = turns - 1; turn > 0; --turn)
                    sums[v][(turn - 1) / 2] = sums[v][(turn - 1) / 2] + sums[v][turn];
                totals[v] = totals[v] + (Bits < 16 ? sums[v][0] * load(scales + v * lanes) : sums[v][0]);
            }
            if (Bits < 16) fetch(scales += panel_width, scales_ahead);
        }
        for (Index v = 0, at = column; v < vectors && at < p.columns; ++v, at += lanes) {
            const Part part(p.columns - at);
            Vec total[1][1] = {{totals[v] + first_sum(epilogue, at, part)}};
            finish<Stages::none>(total, epilogue, 0, 0, at, part);
        }
    }
}

}  // namespace

void add_blocks(Kernels& kernels) {
    kernels.expand_blocks = [](const BlockPanels& p, float* panels) {
        (p.bits == 4 ? expand<4> : p.bits == 6 ? expand<6> : expand<8>)(p, panels);
    };
    kernels.gemv_blocks = [](const BlockPanels& p, const float* row, const Epilogue& epilogue) {
        if (p.bits >= 16) return (p.bits == 16 ? gemv<16> : gemv<32>)(p, row, epilogue);
        (p.bits == 4 ? gemv<4> : p.bits == 6 ? gemv<6> : gemv<8>)(p, row, epilogue);
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
