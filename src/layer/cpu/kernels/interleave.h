#pragma once

#include "layer/cpu/kernels/simd.h"

// Transposes of a few vectors, in registers.
namespace dunnock::cpu::DUNNOCK_TIER {

// Count rows become their columns, one after another. For a power of two that is repeated zipping.
template <int Count>
DUNNOCK_INLINE void interleave(Vec (&v)[Count]) {
    DUNNOCK_UNROLL
    for (int round = 1; round < Count; round *= 2) {
        Vec zipped[Count];
        DUNNOCK_UNROLL
        for (int i = 0; i < Count / 2; ++i) {
            zipped[2 * i] = shuffle<zip_lane<0>>(v[i], v[i + Count / 2]);
            zipped[2 * i + 1] = shuffle<zip_lane<1>>(v[i], v[i + Count / 2]);
        }
        DUNNOCK_UNROLL
        for (int i = 0; i < Count; ++i) v[i] = zipped[i];
    }
}

template <int Count>
DUNNOCK_INLINE void deinterleave(Vec (&v)[Count]) {
    DUNNOCK_UNROLL
    for (int round = 1; round < Count; round *= 2) {
        Vec unzipped[Count];
        DUNNOCK_UNROLL
        for (int i = 0; i < Count / 2; ++i) {
            unzipped[i] = shuffle<unzip_lane<0>>(v[2 * i], v[2 * i + 1]);
            unzipped[i + Count / 2] = shuffle<unzip_lane<1>>(v[2 * i], v[2 * i + 1]);
        }
        DUNNOCK_UNROLL
        for (int i = 0; i < Count; ++i) v[i] = unzipped[i];
    }
}

// Three rows, as in an RGB image: output vector `Out` takes from the first two, then from the third.
template <bool Interleaves, int Out>
struct Triple {
    static constexpr int source(int lane) {
        return Interleaves ? (Out * lanes + lane) % 3 * lanes + (Out * lanes + lane) / 3 : 3 * lane + Out;
    }
    static constexpr int first(int lane) { return source(lane) < 2 * lanes ? source(lane) : 0; }
    static constexpr int second(int lane) { return source(lane) < 2 * lanes ? lane : source(lane) - lanes; }
    DUNNOCK_INLINE static Vec of(const Vec (&v)[3]) { return shuffle<second>(shuffle<first>(v[0], v[1]), v[2]); }
};
template <bool Interleaves>
DUNNOCK_INLINE void regroup(Vec (&v)[3]) {
    const Vec a = Triple<Interleaves, 0>::of(v), b = Triple<Interleaves, 1>::of(v), c = Triple<Interleaves, 2>::of(v);
    v[0] = a, v[1] = b, v[2] = c;
}
template <bool Interleaves, int Count>
DUNNOCK_INLINE void regroup(Vec (&v)[Count]) {
    Interleaves ? interleave(v) : deinterleave(v);
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
