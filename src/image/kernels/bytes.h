#pragma once

#include <type_traits>

#if defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "image/kernels.h"
#include "layer/cpu/kernels/simd.h"

// Vectors of bytes and pixels. Like the file formats, they take the machine to be little-endian.
namespace dunnock::cpu::DUNNOCK_TIER {

using image::Byte;

constexpr int vector_bytes = lanes * 4;

template <typename Element, int Size = vector_bytes>
struct VectorOf {
    using Type [[gnu::vector_size(Size)]] = Element;
};
using Octets = VectorOf<Byte>::Type;
using HalfOctets = VectorOf<Byte, vector_bytes / 2>::Type;
using Shorts = VectorOf<std::int16_t>::Type;
using UnsignedShorts = VectorOf<std::uint16_t>::Type;
using Longs = VectorOf<std::uint64_t>::Type;
using Register = VectorOf<long long>::Type;  // what x86's intrinsics take

template <typename To, typename From>
DUNNOCK_INLINE To as(From from) {
    return reinterpret_cast<To>(from);
}

template <int Value>
struct Constant {
    static constexpr int value = Value;
};

// Calls body(Constant<count>), for a count that is one of the Choices.
template <int... Choices, typename Body>
DUNNOCK_INLINE void with_constant(int count, Body body) {
    ((count == Choices ? body(Constant<Choices>()) : void()), ...);
}

// Lane i of the result is lane Pick(i, lanes of the vector) of a followed by b.
template <int (*Pick)(int, int), typename Vector, int... Lane>
DUNNOCK_INLINE Vector pick(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, Pick(Lane, sizeof...(Lane))...);
}
template <int (*Pick)(int, int), typename Vector>
DUNNOCK_INLINE Vector pick(Vector a, Vector b) {
    return pick<Pick>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

template <int Half>
constexpr int zipped(int lane, int count) {
    return (Half * count + lane) / 2 + lane % 2 * count;
}

// Fewer bytes than a vector has. It calls nothing, so the loops around it keep their constants in registers.
[[gnu::noinline, maybe_unused]] static void copy_few(void* to, const void* from, Index count) {
    Index done = 0;
    DUNNOCK_UNROLL
    for (int size = vector_bytes / 2; size > 0; size /= 2) {
        if ((count & size) == 0) continue;
        std::memcpy(static_cast<Byte*>(to) + done, static_cast<const Byte*>(from) + done, size);
        done += size;
    }
}

// These touch no more than `room` bytes, which is not negative. The rest of a load is zeros.
template <typename Vector>
DUNNOCK_INLINE Vector load_within(const void* from, Index room) {
    if (room >= Index{sizeof(Vector)}) [[likely]]
        return read<Vector>(from);
    Byte cells[sizeof(Vector)] = {};
    copy_few(cells, from, room);
    return read<Vector>(cells);
}
template <typename Vector>
DUNNOCK_INLINE void store_within(void* to, Vector x, Index room) {
    if (room >= Index{sizeof(Vector)}) [[likely]]
        return write(to, x);
    Byte cells[sizeof(Vector)];
    write(cells, x);
    copy_few(to, cells, room);
}

// The even and the odd bytes, and back.
DUNNOCK_INLINE Shorts low_bytes(Shorts x) { return x & 255; }
DUNNOCK_INLINE Shorts high_bytes(Shorts x) { return as<Shorts>(as<UnsignedShorts>(x) >> 8); }
DUNNOCK_INLINE Shorts joined_bytes(Shorts low, Shorts high) { return low | as<Shorts>(as<UnsignedShorts>(high) << 8); }

// (a * b) >> 16
DUNNOCK_INLINE Shorts high_product(Shorts a, Shorts b) {
#if defined(__SSE2__)
    return as<Shorts>(DUNNOCK_X86(mulhi_epi16)(as<Register>(a), as<Register>(b)));
#elif defined(__ARM_NEON)
    return as<Shorts>(vqdmulhq_s16(as<int16x8_t>(a), as<int16x8_t>(b))) >> 1;
#else
    using Wide = VectorOf<std::int32_t, 2 * vector_bytes>::Type;
    return __builtin_convertvector(__builtin_convertvector(a, Wide) * __builtin_convertvector(b, Wide) >> 16, Shorts);
#endif
}

// What chroma samples add to red, green and blue, in 64ths.
DUNNOCK_INLINE void chroma_terms(Shorts u, Shorts v, Shorts (&terms)[3]) {
    u -= 128, v -= 128;
    terms[0] = v * 90, terms[1] = v * -46 - u * 22, terms[2] = u * 113;
}

// In each 16 bytes, four pixels of 3 bytes spread to 4 bytes each, and back.
constexpr int spread_byte(int lane, int /*count*/) { return lane / 16 * 16 + lane % 16 / 4 * 3 + lane % 4; }
constexpr int packed_byte(int lane, int /*count*/) {
    return lane / 16 * 16 + least(lane % 16 / 3 * 4 + lane % 16 % 3, 15);
}
constexpr int spread_word(int lane, int /*count*/) { return lane / 4 * 3 + lane % 4; }
constexpr int packed_word(int lane, int count) { return least(lane / 3 * 4 + lane % 3, count - 1); }

// Pixels of 3 bytes, one to each 4 bytes, whose last is of no use.
template <typename Vector>
DUNNOCK_INLINE Vector spread_triples(Vector x) {
#if defined(__SSE2__) && !defined(__SSSE3__)  // which cannot shuffle bytes
    const auto pairs = as<Longs>(_mm_unpacklo_epi64(as<__m128i>(x), _mm_srli_si128(as<__m128i>(x), 6)));
    return as<Vector>((pairs & 0xffffff) | pairs >> 24 << 32);
#else
    const auto words = as<typename VectorOf<std::uint32_t, sizeof x>::Type>(x);
    const auto bytes = as<typename VectorOf<Byte, sizeof x>::Type>(pick<spread_word>(words, words));
    return as<Vector>(pick<spread_byte>(bytes, bytes));
#endif
}
template <typename Vector>
DUNNOCK_INLINE Vector pack_triples(Vector x) {
#if defined(__SSE2__) && !defined(__SSSE3__)
    const auto pairs = as<__m128i>((as<Longs>(x) & 0xffffff) | (as<Longs>(x) >> 32 & 0xffffff) << 24);
    return as<Vector>(_mm_move_epi64(pairs) | _mm_slli_si128(_mm_srli_si128(pairs, 8), 6));
#else
    const auto bytes = as<typename VectorOf<Byte, sizeof x>::Type>(x);
    const auto words = as<typename VectorOf<std::uint32_t, sizeof x>::Type>(pick<packed_byte>(bytes, bytes));
    return as<Vector>(pick<packed_word>(words, words));
#endif
}

// One pixel to a lane, of a row that has `left` more. A store may spill over pixels that come later in the row.
template <int Channels>
DUNNOCK_INLINE Words load_pixels(const Byte* from, Index left) {
    if constexpr (Channels == 1) {
#if defined(__AVX2__)
        return as<Words>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load_within<long long>(from, left))));
#else
        const auto bytes = as<Octets>(Words{load_within<std::uint32_t>(from, left)});
        return as<Words>(pick<zipped<0> >(as<Shorts>(pick<zipped<0> >(bytes, Octets{})), Shorts{}));
#endif
    }
    const auto pixels = load_within<Words>(from, left * Channels);
    return Channels == 3 ? spread_triples(pixels) : pixels;
}
template <int Channels>
DUNNOCK_INLINE void store_pixels(Byte* to, Words pixels, Index left) {
    if constexpr (Channels == 1) {
        store_codes(reinterpret_cast<std::int8_t*>(to), as<Ints>(pixels), Part(left));
    } else {
        store_within(to, Channels == 3 ? pack_triples(pixels) : pixels, left * Channels);
    }
}

void add_planes(image::Kernels& kernels);
void add_floats(image::Kernels& kernels);
void add_yuv(image::Kernels& kernels);
void add_blends(image::Kernels& kernels);
void add_turns(image::Kernels& kernels);

}  // namespace dunnock::cpu::DUNNOCK_TIER
