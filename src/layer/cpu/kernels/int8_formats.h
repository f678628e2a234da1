#pragma once

#include "layer/cpu/kernels/epilogue.h"

// gemm.h's Format for exact products of int8 codes. A step is four inputs, and each column's four weights lie together.
namespace dunnock::cpu::DUNNOCK_TIER {

using Register = long long __attribute__((vector_size(lanes * 4)));

#if defined(__AVX512VNNI__)
#define DUNNOCK_VNNI(name) _mm512_##name##_epi32
#else
#define DUNNOCK_VNNI(name) _mm256_##name##_avx_epi32
#endif

DUNNOCK_INLINE Ints added_in_pairs(Ints first, Ints second) {
    const Vec low = reinterpret_cast<Floats>(first), high = reinterpret_cast<Floats>(second);
    return reinterpret_cast<Ints>(bits_of(shuffle<unzip_lane<0>>(low, high)) +
                                  bits_of(shuffle<unzip_lane<1>>(low, high)));
}

struct Int8Steps {
    using Sum = Ints;  // additions wrap, so only the final sum need fit
    static constexpr int step_bytes = panel_width * 4, span = 1;
    static constexpr Stages stages = Stages::codes;
    static constexpr float step_time = 1;

    DUNNOCK_INLINE static Sum start(const Gemm& /*g*/, int /*column*/, bool /*whole*/) { return Sum{}; }
};

// Winograd's transformed codes. A step is two inputs.
#if defined(__ARM_NEON)
struct Int16Format : Int8Steps {
    using Input = std::int16_t;
    using Weight = int16x4_t;
    static constexpr int partials = 2, spare_registers = 2;
    static constexpr bool stores_bits = true;
    static constexpr float step_time = 2;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int vector) {
        return read<Weight>(from + vector % 2 * 8);
    }
    DUNNOCK_INLINE static Weight factor(const Input* from) {
        return vreinterpret_s16_u32(vdup_n_u32(read<std::uint32_t>(from)));
    }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Weight factor, Weight weight) {
        return vmlal_s16(sum, factor, weight);
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum next) { return reinterpret_cast<Floats>(added_in_pairs(sum, next)); }
};
#else
struct Int16Format : Int8Steps {
    using Input = std::int16_t;
    using Weight = Words;
    static constexpr int partials = 1;
    static constexpr bool stores_bits = true;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    DUNNOCK_INLINE static Words factor(const Input* from) { return Words{} + read<std::uint32_t>(from); }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return reinterpret_cast<Floats>(sum); }
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
    static constexpr int spare_registers = 1;
    static constexpr float step_time = 1;
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
        return reinterpret_cast<Ints>(DUNNOCK_VNNI(dpwssd)(
            reinterpret_cast<Register>(sum), reinterpret_cast<Register>(factor), reinterpret_cast<Register>(weight)));
    }
#else
    static constexpr int spare_registers = 2;
    static constexpr float step_time = 1.4F;
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
#if defined(__SSE2__)
        const auto pairs = reinterpret_cast<Words>(
            DUNNOCK_X86(madd_epi16)(reinterpret_cast<Register>(factor), reinterpret_cast<Register>(weight)));
#else
        const auto high = [](Words x) { return reinterpret_cast<Ints>(x) >> 16; };
        const auto pairs =
            reinterpret_cast<Words>(high(factor << 16) * high(weight << 16) + high(factor) * high(weight));
#endif
        return reinterpret_cast<Ints>(reinterpret_cast<Words>(sum) + pairs);
    }
#endif
};
#endif

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
// The instruction multiplies unsigned inputs by signed weights.
struct Int8Format : Int8Steps {
    using Input = std::uint8_t;
    using Weight = Words;
    static constexpr int code_offset = 128, partials = 1, spare_registers = 1;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool /*whole*/) { return read<Ints>(g.start + column); }
    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    DUNNOCK_INLINE static Words factor(const Input* from) { return Words{} + read<std::uint32_t>(from); }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
        const auto a = reinterpret_cast<Register>(factor), b = reinterpret_cast<Register>(weight);
        return reinterpret_cast<Ints>(DUNNOCK_VNNI(dpbusd)(reinterpret_cast<Register>(sum), a, b));
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return to_floats(sum); }
};
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
struct Int8Format : Int8Steps {
    using Input = std::int8_t;
    using Weight = Words;
    static constexpr int code_offset = 0, partials = 1, spare_registers = 2;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    // As a float, the four bytes are loaded straight into a lane. The intrinsic would want a whole vector.
    DUNNOCK_INLINE static float factor(const Input* from) { return read<float>(from); }
    DUNNOCK_INLINE static Sum add_product(Sum sum, float factor, Weight weight) {
        asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum) : "w"(weight), "w"(factor));
        return sum;
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return to_floats(sum); }
};
#elif defined(__ARM_NEON)
// Each column has two lanes, of two products each.
struct Int8Format : Int8Steps {
    using Input = std::int8_t;
    using Weight = int8x8_t;
    static constexpr int code_offset = 0, partials = 2, spare_registers = 6;
    static constexpr float step_time = 4;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int vector) {
        return read<Weight>(from + vector % 2 * 8);
    }
    DUNNOCK_INLINE static Weight factor(const Input* from) {
        return vreinterpret_s8_u32(vdup_n_u32(read<std::uint32_t>(from)));
    }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Weight factor, Weight weight) {
        return vpadalq_s16(sum, vmull_s8(factor, weight));
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum next) { return to_floats(added_in_pairs(sum, next)); }
};
#else
// Products of 16 bits, since x86's multiply of bytes would saturate. Each column has two lanes, of two products each.
struct Int8Format : Int8Steps {
    using Input = std::int16_t;
    using Weight = Words;
    using Bytes = std::int8_t __attribute__((vector_size(lanes * 2)));
    static constexpr int code_offset = 0, partials = 2, spare_registers = 2;
    static constexpr float step_time = 2 * Int16Format::step_time;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int vector) {
        from += vector % 2 * sizeof(Bytes);
#if defined(__AVX512F__)
        return reinterpret_cast<Weight>(_mm512_cvtepi8_epi16(read<__m256i>(from)));
#elif defined(__AVX2__)
        return reinterpret_cast<Weight>(_mm256_cvtepi8_epi16(read<__m128i>(from)));
#elif defined(__SSE2__)
        const __m128i bytes = _mm_cvtsi64_si128(read<long long>(from));
        return reinterpret_cast<Weight>(_mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8));
#else
        return reinterpret_cast<Weight>(__builtin_convertvector(read<Bytes>(from), Shorts));
#endif
    }
    DUNNOCK_INLINE static Weight factor(const Input* from) {
        return reinterpret_cast<Weight>(Register{} + read<long long>(from));
    }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Weight factor, Weight weight) {
        return Int16Format::add_product(sum, factor, weight);
    }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum next) { return to_floats(added_in_pairs(sum, next)); }
};
#endif

}  // namespace dunnock::cpu::DUNNOCK_TIER
