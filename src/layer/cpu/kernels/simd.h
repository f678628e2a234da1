#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "layer/cpu/kernels.h"

// The thin layer between the kernels and an instruction set. Arithmetic uses the compiler's vector types; intrinsics
// appear only where those have no spelling. DUNNOCK_TIER names the namespace of this compilation.
#define DUNNOCK_INLINE [[gnu::always_inline]] inline
#define DUNNOCK_INLINE_LAMBDA __attribute__((always_inline))
#if defined(DUNNOCK_SANITIZED)  // where unrolled checks take minutes to compile
#define DUNNOCK_UNROLL
#else
#define DUNNOCK_UNROLL _Pragma("GCC unroll 64")
#endif

namespace dunnock::cpu::DUNNOCK_TIER {

#if defined(__AVX512F__)
constexpr int lanes = 16, registers = 32;
#define DUNNOCK_X86(name) _mm512_##name
#elif defined(__AVX2__)
constexpr int lanes = 8, registers = 16;
#define DUNNOCK_X86(name) _mm256_##name
#elif defined(__SSE2__)
constexpr int lanes = 4, registers = 16;
#define DUNNOCK_X86(name) _mm_##name
#elif defined(__aarch64__)
constexpr int lanes = 4, registers = 32;
#else
constexpr int lanes = 4, registers = 16;
#endif

using Floats = float __attribute__((vector_size(lanes * 4)));
using Ints = std::int32_t __attribute__((vector_size(lanes * 4)));
using Words = std::uint32_t __attribute__((vector_size(lanes * 4)));
using Shorts = std::int16_t __attribute__((vector_size(lanes * 4)));
using Halves = std::uint16_t __attribute__((vector_size(lanes * 2)));
using Codes = std::int8_t __attribute__((vector_size(lanes)));

template <typename T>
DUNNOCK_INLINE constexpr T least(T a, T b) {
    return a < b ? a : b;
}
template <typename T>
DUNNOCK_INLINE constexpr T greatest(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
DUNNOCK_INLINE T read(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}
template <typename T>
DUNNOCK_INLINE void write(void* to, T value) {
    std::memcpy(to, &value, sizeof value);
}

// Starts to load the cache line that lies `bytes` on, which need not exist.
template <int CacheLevel = 1>
DUNNOCK_INLINE void fetch(const void* from, Index bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + bytes), 0,
                       4 - CacheLevel);
}

// A vector of floats that a scalar converts to, so that one expression serves both.
struct Vec {
    Floats v;

    Vec() = default;
    DUNNOCK_INLINE Vec(Floats floats) : v(floats) {}
    DUNNOCK_INLINE Vec(float x) : v(x - Floats{}) {}
};

DUNNOCK_INLINE Vec operator+(Vec a, Vec b) { return a.v + b.v; }
DUNNOCK_INLINE Vec operator-(Vec a, Vec b) { return a.v - b.v; }
DUNNOCK_INLINE Vec operator*(Vec a, Vec b) { return a.v * b.v; }
DUNNOCK_INLINE Vec operator/(Vec a, Vec b) { return a.v / b.v; }
DUNNOCK_INLINE Vec operator-(Vec a) { return -a.v; }
DUNNOCK_INLINE Ints operator<(Vec a, Vec b) { return a.v < b.v; }
DUNNOCK_INLINE Ints operator>(Vec a, Vec b) { return a.v > b.v; }
DUNNOCK_INLINE Ints operator<=(Vec a, Vec b) { return a.v <= b.v; }
DUNNOCK_INLINE Ints operator>=(Vec a, Vec b) { return a.v >= b.v; }
DUNNOCK_INLINE Ints operator==(Vec a, Vec b) { return a.v == b.v; }
DUNNOCK_INLINE Vec select(Ints condition, Vec yes, Vec no) { return condition ? yes.v : no.v; }

DUNNOCK_INLINE Words bits_of(Vec x) { return reinterpret_cast<Words>(x.v); }
DUNNOCK_INLINE Vec from_bits(Words bits) { return reinterpret_cast<Floats>(bits); }
DUNNOCK_INLINE Vec to_floats(Ints x) { return __builtin_convertvector(x, Floats); }
DUNNOCK_INLINE Ints truncated(Vec x) { return __builtin_convertvector(x.v, Ints); }
DUNNOCK_INLINE Vec abs(Vec x) { return from_bits(bits_of(x) & 0x7fffffffU); }
// `magnitude` is not negative.
DUNNOCK_INLINE Vec with_sign_of(Vec magnitude, Vec x) {
    return from_bits(bits_of(magnitude) | (bits_of(x) & 0x80000000U));
}

// A NaN in the first operand survives. On Arm one in the second does too.
#if defined(__SSE2__)
DUNNOCK_INLINE Vec max(Vec a, Vec b) { return DUNNOCK_X86(max_ps)(b.v, a.v); }
DUNNOCK_INLINE Vec min(Vec a, Vec b) { return DUNNOCK_X86(min_ps)(b.v, a.v); }
#elif defined(__ARM_NEON)
DUNNOCK_INLINE Vec max(Vec a, Vec b) { return vmaxq_f32(a.v, b.v); }
DUNNOCK_INLINE Vec min(Vec a, Vec b) { return vminq_f32(a.v, b.v); }
#else
DUNNOCK_INLINE Vec max(Vec a, Vec b) { return select(a < b, b, a); }
DUNNOCK_INLINE Vec min(Vec a, Vec b) { return select(a > b, b, a); }
#endif

// Lane i of the result is lane Pick(i) of a followed by b.
template <int (*Pick)(int), int... Lane>
DUNNOCK_INLINE Vec shuffle(Vec a, Vec b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a.v, b.v, Pick(Lane)...);
}
template <int (*Pick)(int)>
DUNNOCK_INLINE Vec shuffle(Vec a, Vec b) {
    return shuffle<Pick>(a, b, std::make_integer_sequence<int, lanes>());
}

template <int Half>
constexpr int zip_lane(int lane) {
    return (Half * lanes + lane) / 2 + lane % 2 * lanes;
}
template <int Parity>
constexpr int unzip_lane(int lane) {
    return 2 * lane + Parity;
}

template <int Distance>
constexpr int partner_lane(int lane) {
    return lane ^ Distance;
}
// Combines all the lanes, leaving the result in each.
template <int Distance = lanes / 2, typename Combine>
DUNNOCK_INLINE Vec across_lanes(Vec x, Combine combine) {
    x = combine(x, shuffle<partner_lane<Distance>>(x, x));
    if constexpr (Distance > 1) return across_lanes<Distance / 2>(x, combine);
    return x;
}

template <int... Lane>
DUNNOCK_INLINE Ints lane_numbers(std::integer_sequence<int, Lane...> /*lanes*/) {
    return Ints{Lane...};
}
DUNNOCK_INLINE Ints lane_numbers() { return lane_numbers(std::make_integer_sequence<int, lanes>()); }

// The first `count` lanes, for the end of a row. The count may be out of range on either side.
struct Part {
    int count;
#if defined(__AVX512F__)
    __mmask16 mask;
    DUNNOCK_INLINE explicit Part(Index n)
        : count(static_cast<int>(greatest<Index>(least<Index>(n, lanes), 0))), mask((1U << count) - 1) {}
#else
    DUNNOCK_INLINE explicit Part(Index n) : count(static_cast<int>(greatest<Index>(least<Index>(n, lanes), 0))) {}
#endif

    DUNNOCK_INLINE Ints present() const { return lane_numbers() < count; }
};

// Every lane; it stands where a Part may.
struct Whole {
    static constexpr int count = lanes;
};

// Out of line, since they are bulky and every kernel ends its rows with them.
template <typename Vector, typename Element>
[[gnu::noinline]] Vector load_first(const Element* from, int count) {
    Element cells[lanes] = {};
    for (int lane = 0; lane < lanes - 1; ++lane) {
        if (lane < count) cells[lane] = read<Element>(from + lane);
    }
    return read<Vector>(cells);
}
template <typename Vector, typename Element>
[[gnu::noinline]] void store_first(Element* to, Vector x, int count) {
    Element cells[lanes];
    write(cells, x);
    int done = 0;
    DUNNOCK_UNROLL
    for (int size = lanes / 2; size > 0; size /= 2) {
        if ((count & size) == 0) continue;
        std::memcpy(to + done, cells + done, size * sizeof(Element));
        done += size;
    }
}

// Lanes beyond the part are zeros when loaded and are left alone when stored.
template <typename Vector, typename Element>
DUNNOCK_INLINE Vector load_lanes(const Element* from, Part part) {
    return __builtin_expect(part.count == lanes, 1) ? read<Vector>(from) : load_first<Vector>(from, part.count);
}
template <typename Vector, typename Element>
DUNNOCK_INLINE void store_lanes(Element* to, Vector x, Part part) {
    __builtin_expect(part.count == lanes, 1) ? write(to, x) : store_first(to, x, part.count);
}

DUNNOCK_INLINE Vec load(const float* from, Whole /*whole*/ = {}) { return read<Floats>(from); }
DUNNOCK_INLINE void store(float* to, Vec x, Whole /*whole*/ = {}) { write(to, x.v); }

#if defined(__AVX512F__)
DUNNOCK_INLINE __mmask16 mask_of(Part part) { return part.mask; }
DUNNOCK_INLINE __mmask16 mask_of(Whole /*whole*/) { return 0xffff; }
DUNNOCK_INLINE Vec load(const float* from, Part part) { return _mm512_maskz_loadu_ps(part.mask, from); }
DUNNOCK_INLINE void store(float* to, Vec x, Part part) { _mm512_mask_storeu_ps(to, part.mask, x.v); }
DUNNOCK_INLINE Ints load_codes(const std::int8_t* from, Part part) {
    return reinterpret_cast<Ints>(_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(part.mask, from)));
}
// The low byte of each lane.
DUNNOCK_INLINE void store_codes(std::int8_t* to, Ints x, Part part) {
    _mm_mask_storeu_epi8(to, part.mask, _mm512_cvtepi32_epi8(reinterpret_cast<__m512i>(x)));
}
#elif defined(__AVX2__)
DUNNOCK_INLINE Vec load(const float* from, Part part) {
    return _mm256_maskload_ps(from, reinterpret_cast<__m256i>(part.present()));
}
// A masked store is very slow on AMD processors.
DUNNOCK_INLINE void store(float* to, Vec x, Part part) { store_lanes(to, x.v, part); }
DUNNOCK_INLINE Ints load_codes(const std::int8_t* from, Part part) {
    return reinterpret_cast<Ints>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load_lanes<long long>(from, part))));
}
DUNNOCK_INLINE void store_codes(std::int8_t* to, Ints x, Part part) {
    const __m256i low_bytes = _mm256_shuffle_epi8(reinterpret_cast<__m256i>(x), _mm256_set1_epi32(0x0c080400));
    const __m128i joined =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(low_bytes), _mm256_extracti128_si256(low_bytes, 1));
    store_lanes(to, _mm_cvtsi128_si64(joined), part);
}
#else
DUNNOCK_INLINE Vec load(const float* from, Part part) { return load_lanes<Floats>(from, part); }
DUNNOCK_INLINE void store(float* to, Vec x, Part part) { store_lanes(to, x.v, part); }
DUNNOCK_INLINE Ints load_codes(const std::int8_t* from, Part part) {
#if defined(__ARM_NEON)
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(load_lanes<std::uint32_t>(from, part))))));
#else
    return __builtin_convertvector(load_lanes<Codes>(from, part), Ints);
#endif
}
DUNNOCK_INLINE void store_codes(std::int8_t* to, Ints x, Part part) {
#if defined(__aarch64__)
    const uint8x8_t low_bytes = vqtbl1_u8(vreinterpretq_u8_s32(x), vreinterpret_u8_u32(vdup_n_u32(0x0c080400)));
    store_lanes(to, vget_lane_u32(vreinterpret_u32_u8(low_bytes), 0), part);
#else
    store_lanes(to, __builtin_convertvector(x, Codes), part);
#endif
}
#endif

[[gnu::noinline]] inline Vec gather(const float* from, Index stride, int count) {
#if defined(__AVX512F__)
    const auto offsets = reinterpret_cast<Words>(lane_numbers()) * static_cast<std::uint32_t>(stride);
    if (stride > 0 && stride <= 4) {  // as between the channels of an image; a few permutes beat the gather instruction
        __m512 x{};
        for (Index first = 0, span = (count - 1) * stride + 1; first < span; first += lanes) {
            const __mmask16 here =
                _mm512_cmpge_epi32_mask(reinterpret_cast<__m512i>(offsets), _mm512_set1_epi32(static_cast<int>(first)));
            x = _mm512_mask_permutexvar_ps(x, here & Part(count).mask, reinterpret_cast<__m512i>(offsets),
                                           load(from + first, Part(span - first)).v);
        }
        return x;
    }
    return _mm512_mask_i32gather_ps(Floats{}, Part(count).mask, reinterpret_cast<__m512i>(offsets), from,
                                    sizeof(float));
#else
    Floats x{};
    for (int lane = 0; lane < count; ++lane) x[lane] = read<float>(from + lane * stride);
    return x;
#endif
}
[[gnu::noinline]] inline void scatter(float* to, Index stride, Vec x, int count) {
#if defined(__AVX512F__)
    if (stride >= 2 && stride <= 4) {
        const int step = static_cast<int>(stride), reciprocal = step == 2 ? 128 : step == 3 ? 86 : 64;  // in 256ths
        for (int first = 0; first <= (count - 1) * step; first += lanes) {
            const Ints places = lane_numbers() + first, sources = places * reciprocal >> 8;
            const __mmask16 here =
                _mm512_movepi32_mask(reinterpret_cast<__m512i>((sources * step == places) & (sources < count)));
            _mm512_mask_storeu_ps(to + first, here, _mm512_permutexvar_ps(reinterpret_cast<__m512i>(sources), x.v));
        }
        return;
    }
#endif
    for (int lane = 0; lane < count; ++lane) write(to + lane * stride, x.v[lane]);
}
template <typename Lanes>
DUNNOCK_INLINE Vec load(const float* from, Index stride, Lanes part) {
    return stride == 1 ? load(from, part) : gather(from, stride, part.count);
}
template <typename Lanes>
DUNNOCK_INLINE void store(float* to, Index stride, Vec x, Lanes part) {
    stride == 1 ? store(to, x, part) : scatter(to, stride, x, part.count);
}

#if defined(__F16C__) || defined(__aarch64__)
constexpr bool widens_float16 = true;  // in one instruction
#else
constexpr bool widens_float16 = false;
#endif
DUNNOCK_INLINE Vec load_float16(const void* from) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(read<__m256i>(from));
#elif defined(__F16C__)
    return _mm256_cvtph_ps(read<__m128i>(from));
#elif defined(__aarch64__)
    return vcvt_f32_f16(read<float16x4_t>(from));
#else
    const Words bits = __builtin_convertvector(read<Halves>(from), Words), magnitude = bits & 0x7fffU;
    const Ints size = reinterpret_cast<Ints>(magnitude);
    const Words bias = size >= 0x7c00 ? Words{} + (224U << 23) : Words{} + (112U << 23);
    const Vec value = select(size < 0x400, to_floats(size) * 0x1p-24F, from_bits((magnitude << 13) + bias));
    return with_sign_of(value, from_bits(bits << 16));
#endif
}

// Only with AVX-512, and only once the processor is known to have its BF16.
constexpr bool stores_bfloat16 = lanes == 16;
template <typename Lanes>
DUNNOCK_INLINE void store_bfloat16([[maybe_unused]] std::uint16_t* to, [[maybe_unused]] Vec x,
                                   [[maybe_unused]] Lanes part) {
#if defined(__AVX512F__)
    __m256i halves;
    asm volatile("vcvtneps2bf16 %1, %0"
                 : "=v"(halves)
                 : "v"(x.v));  // volatile, so that it is never run ahead of its test
    _mm256_mask_storeu_epi16(to, mask_of(part), halves);
#endif
}

// Calls body(first element, lanes) along a row: with Whole while it can, then once with a Part.
template <typename Body>
DUNNOCK_INLINE void along(Index count, Body body) {
    Index i = 0;
    for (; i + lanes <= count; i += lanes) body(i, Whole{});
    if (i < count) body(i, Part(count - i));
}

// Each file fills in its own kernels.
void add_gemm(Kernels& kernels);
void add_gemm_int8(Kernels& kernels);
void add_gemm_bf16(Kernels& kernels);
void add_gemm_fp16(Kernels& kernels);
void add_gemm_column(Kernels& kernels);
void add_gemv(Kernels& kernels);
void add_blocks(Kernels& kernels);
void add_depthwise(Kernels& kernels);
void add_planar_conv(Kernels& kernels);
void add_winograd(Kernels& kernels);
void add_winograd_int8(Kernels& kernels);
void add_map(Kernels& kernels);
void add_copy(Kernels& kernels);
void add_lines(Kernels& kernels);
void add_sample(Kernels& kernels);
void add_image(Kernels& kernels);

}  // namespace dunnock::cpu::DUNNOCK_TIER
