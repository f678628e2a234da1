#pragma once

// layer/cuda/kernels/hardware.cuh for the host. Fragment layouts are those of the PTX manual's sections on mma and
// ldmatrix, where groupID is lane / 4 and threadID_in_group is lane % 4.

#include <math.h>  // with the overloads for float in the global namespace, where CUDA has them

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/convert.h"
#include "machine.h"

#define FN inline
#define UNROLL
#define KEEP_LOOP
#define DUNNOCK_HAS_WARPGROUPS 1
#define KERNEL(name, threads, least_blocks)                                                \
    void name(const Parameters& parameters);                                               \
    const bool has_##name = (emulator::kernels().push_back({#name, threads, name}), true); \
    void name(const Parameters& parameters)

#include "layer/cuda/kernels/vectors.cuh"

namespace dunnock::cuda {

using emulator::fault;
using emulator::running;

inline int architecture() { return running.architecture; }
inline int group() { return running.thread->group; }
inline int thread() { return running.thread->index; }
inline int warp() { return thread() / 32; }
inline void barrier() { emulator::meet_group(); }
inline void allow_later_launches() {}
inline void wait_for_earlier_launches() { running.thread->has_waited = true; }

template <typename T>
T* shared_memory() {
    return reinterpret_cast<T*>(running.thread->shared);
}

inline int worked_out(int value) { return value; }
inline uint multiply_high(uint a, uint b) { return static_cast<uint>(std::uint64_t{a} * b >> 32); }
inline uint floatBitsToUint(float x) { return std::bit_cast<uint>(x); }
inline float uintBitsToFloat(uint bits) { return std::bit_cast<float>(bits); }
inline float from_half(uint bits) { return from_float16(static_cast<std::uint16_t>(bits)); }
inline uint to_half(float x) { return to_float16(x); }

// Gives `work` the 32 lanes' values of Lane.
template <typename Lane, void (*work)(Lane* const*)>
Lane in_warp(Lane own) {
    emulator::meet_warp(&own, [](void* const* lanes) { work(reinterpret_cast<Lane* const*>(lanes)); });
    return own;
}

struct Shuffle {
    float given;
    int mask;
    float taken;

    static void run(Shuffle* const* lanes) {
        for (int i = 0; i < 32; ++i) lanes[i]->taken = lanes[i ^ lanes[i]->mask]->given;
    }
};
inline float shuffle_xor(float x, int mask) { return in_warp<Shuffle, Shuffle::run>({x, mask, 0}).taken; }

inline std::byte* checked(Address address, std::size_t bytes, std::size_t alignment) {
    std::byte* data = emulator::translate(address, bytes);
    const bool in_time = running.thread->has_waited || emulator::allocation_of(address, bytes) != running.working;
    if (data != nullptr && address % alignment == 0 && in_time) return data;
    fault(data == nullptr ? "an access missed its allocation"
          : in_time       ? "an access is misaligned"
                          : "an access came before the wait for earlier launches");
    alignas(16) static std::byte nowhere[16];
    return nowhere;
}

template <typename T>
T* element(Address base, int index) {
    return reinterpret_cast<T*>(checked(base + index * static_cast<long long>(sizeof(T)), sizeof(T), sizeof(T)));
}

inline uvec4 load_fresh(Address base, int index) { return *element<uvec4>(base, index); }
inline void prefetch(Address address) { checked(address, 1, 1); }
inline void fence() {}
inline uint count_up(Address base, int index, uint last) {
    uint& count = *element<uint>(base, index);
    return std::exchange(count, count >= last ? 0 : count + 1);
}

inline bool is_shared_chunk(const void* pointer, std::size_t alignment = 16) {
    const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(pointer) - running.thread->shared);
    if (offset % alignment == 0 && offset < running.shared_bytes) return true;
    fault("a chunk is misaligned or outside shared memory");
    return false;
}

inline uint shared_address(const void* pointer) {
    return static_cast<uint>(static_cast<const std::byte*>(pointer) - running.thread->shared);
}

inline void need_sm(int least) {
    if (architecture() < least) fault("an instruction needs a newer GPU");
}

// The target holds NaNs from now until the last moment at which the copy may arrive.
template <int size>
void copy_async(void* target, Address source, int bytes) {
    need_sm(80);
    if (bytes < 0 || bytes > size) return fault("a copy is of more bytes than it has room for");
    if (source % size != 0) return fault("a copy is misaligned");
    if (!is_shared_chunk(target, size)) return;
    std::memset(target, 0xff, size);
    running.thread->copies.push_back(
        {target, bytes > 0 ? checked(source, bytes, size) : target, size, bytes, running.thread->commits});
}

inline void commit_copies() { ++running.thread->commits; }

template <int pending>
void wait_for_copies() {
    std::erase_if(running.thread->copies, [](const emulator::PendingCopy& copy) {
        if (copy.commit >= running.thread->commits - pending) return false;
        std::memset(copy.target, 0, copy.size);
        std::memcpy(copy.target, copy.source, copy.bytes);
        running.thread->has_unshown_copies = true;
        return true;
    });
}

template <bool ordered>
void cluster_barrier() {
    need_sm(90);
    emulator::meet_cluster();
}

inline uvec4 load_from_cluster(const uvec4* place, int rank) {
    return is_shared_chunk(place) ? *reinterpret_cast<const uvec4*>(emulator::in_group(place, rank)) : uvec4(0U);
}

template <bool transposed>
struct MatrixLoad {
    const uvec4* row;
    uvec4 taken;

    static void run(MatrixLoad* const* lanes) {
        std::uint16_t rows[32][8] = {};
        for (int i = 0; i < 32; ++i) {
            if (is_shared_chunk(lanes[i]->row)) std::memcpy(rows[i], lanes[i]->row, 16);
        }
        for (int i = 0; i < 32; ++i) {
            for (int m = 0; m < 4; ++m) {
                const auto item = [&](int k) -> uint {
                    return transposed ? rows[8 * m + i % 4 * 2 + k][i / 4] : rows[8 * m + i / 4][i % 4 * 2 + k];
                };
                lanes[i]->taken[m] = item(0) | item(1) << 16;
            }
        }
    }
};
inline uvec4 load_matrices(const uvec4* row) {
    return in_warp<MatrixLoad<false>, MatrixLoad<false>::run>({row, {}}).taken;
}
inline uvec4 load_matrices_transposed(const uvec4* row) {
    return in_warp<MatrixLoad<true>, MatrixLoad<true>::run>({row, {}}).taken;
}

// m`rows`n8k`depth`. A register holds `packed` elements along k, from packed * threadID_in_group. The registers of A go
// down in rows of 8 and then along k; those of B go along k.
template <DataType type, int rows, int depth>
struct Mma {
    using Sum = std::conditional_t<type == DataType::int8, int, float>;
    static constexpr int packed = 4 / size_of(type), bands = rows / 8;

    uvec4 a;
    uvec2 b;
    Vector<Sum, 4> c;

    static Sum item(uint word, int i) { return static_cast<Sum>(load_element(&word, type, i)); }

    static void run(Mma* const* lanes) {
        Sum left[rows][depth], right[8][depth];
        for (int lane = 0; lane < 32; ++lane) {
            for (int k = 0; k < depth / 4; ++k) {
                const int part = k / packed, column = (4 * part + lane % 4) * packed + k % packed;
                right[lane / 4][column] = item(lanes[lane]->b[part], k % packed);
                for (int band = 0; band < bands; ++band)
                    left[8 * band + lane / 4][column] = item(lanes[lane]->a[part * bands + band], k % packed);
            }
        }
        for (int lane = 0; lane < 32; ++lane) {
            for (int i = 0; i < 2 * bands; ++i) {
                Sum sum = lanes[lane]->c[i];
                for (int k = 0; k < depth; ++k) sum += left[i / 2 * 8 + lane / 4][k] * right[lane % 4 * 2 + i % 2][k];
                lanes[lane]->c[i] = sum;
            }
        }
    }

    static Vector<Sum, 4> of(Vector<Sum, 4> c, uvec4 a, uint b0, uint b1) {
        if (depth * size_of(type) == 32) need_sm(80);
        return in_warp<Mma, run>({a, {b0, b1}, c}).c;
    }
};

inline void mma_16x8x8_f16(vec4& c, uint a0, uint a1, uint b) {
    c = Mma<DataType::float16, 16, 8>::of(c, {a0, a1, 0, 0}, b, 0);
}
inline void mma_16x8x16_f16(vec4& c, uvec4 a, uint b0, uint b1) {
    c = Mma<DataType::float16, 16, 16>::of(c, a, b0, b1);
}
inline void mma_16x8x16_bf16(vec4& c, uvec4 a, uint b0, uint b1) {
    c = Mma<DataType::bfloat16, 16, 16>::of(c, a, b0, b1);
}
inline void mma_16x8x32_s8(ivec4& c, uvec4 a, uint b0, uint b1) { c = Mma<DataType::int8, 16, 32>::of(c, a, b0, b1); }
inline void mma_8x8x16_s8(int& c0, int& c1, uint a, uint b) {
    const ivec4 c = Mma<DataType::int8, 8, 16>::of({c0, c1, 0, 0}, uvec4(a), b, 0);
    c0 = c[0], c1 = c[1];
}

inline void show_copies_to_warpgroups() { running.thread->has_unshown_copies = false; }
inline void begin_warpgroup_products() { need_sm(90); }
inline void commit_warpgroup_products() {}
inline void wait_for_warpgroup_products() {}
inline void settle(vec4& /*sums*/) {}

// The swizzle is of addresses: bits 7 to 9 flip bits 4 to 6.
inline std::array<float, 16> swizzled_row(DataType type, Address descriptor, int row) {
    if (descriptor >> 62 != 1) fault("a descriptor has another swizzle");
    std::array<float, 16> values{};
    for (int chunk = 0; chunk < 2; ++chunk) {
        const auto at = (descriptor & 0x3fff) + (descriptor >> 32 & 0x3fff) * (row / 8) + 8 * (row % 8) + chunk;
        const uvec4* place = shared_memory<uvec4>() + (at ^ (at >> 3 & 7));
        if (!is_shared_chunk(place)) break;
        for (int k = 0; k < 8; ++k) values[8 * chunk + k] = static_cast<float>(load_element(place, type, k));
    }
    return values;
}

// Warp w of the four has rows 16w to 16w + 15.
template <DataType type, int columns>
struct Wgmma {
    vec4* c;
    Address a, b;

    static void run(Wgmma* const* lanes) {
        std::array<float, 16> left[16];
        for (int row = 0; row < 16; ++row) left[row] = swizzled_row(type, lanes[0]->a, thread() / 32 % 4 * 16 + row);
        for (int column = 0; column < columns; ++column) {
            const std::array<float, 16> right = swizzled_row(type, lanes[0]->b, column);
            for (int row = 0; row < 16; ++row) {
                float& sum = lanes[row % 8 * 4 + column % 8 / 2]->c[column / 8][row / 8 * 2 + column % 2];
                for (int k = 0; k < 16; ++k) sum += left[row][k] * right[k];
            }
        }
    }
};

template <int type, int columns>
void wgmma_64xNx16(vec4* c, Address a, Address b) {
    using Instruction = Wgmma<static_cast<DataType>(type), columns>;
    if (running.thread->has_unshown_copies) fault("a warpgroup read copies that it was not shown");
    in_warp<Instruction, Instruction::run>({c, a, b});
}

}  // namespace dunnock::cuda
