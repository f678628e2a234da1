#pragma once

// What layer/gpu/kernels/all.inc asks of its language. hardware.cuh, or its emulation, comes first.
namespace dunnock::cuda {

using namespace gpu;

FN int min(int a, int b) { return a < b ? a : b; }
FN int max(int a, int b) { return a > b ? a : b; }

// As graph/scalar_math.h has them. The other functions are the standard library's.
FN float min(float a, float b) { return a > b ? b : a; }
FN float max(float a, float b) { return a < b ? b : a; }
FN float select(bool condition, float yes, float no) { return condition ? yes : no; }
FN float round_even(float x) { return rintf(x); }
FN float round_away(float x) { return roundf(x); }
FN float tanh_of_softplus(float e) { return e * (e + 2.0F) / (e * (e + 2.0F) + 2.0F); }

#define WARP_THREADS 32
FN vec4 shuffle_xor(vec4 x, int mask) {
    return {shuffle_xor(x[0], mask), shuffle_xor(x[1], mask), shuffle_xor(x[2], mask), shuffle_xor(x[3], mask)};
}

// The shared kernels as members, which see the launch's parameters as GLSL sees globals. All of it is inlined.
template <int pass_rows, bool every_op>
struct Thread {
    const Address* slots;
    const Arguments& args;
    vec4* scratch;

    FN explicit Thread(const Parameters& parameters)
        : slots(parameters.slots), args(parameters.arguments), scratch(shared_memory<vec4>()) {}

    FN void await_inputs() { wait_for_earlier_launches(); }
    FN void barrier_with_memory() { barrier(); }

    FN uint load_8(int slot, int index) { return *element<unsigned char>(slots[slot], index); }
    FN uint load_16(int slot, int index) { return *element<unsigned short>(slots[slot], index); }
    FN uint load_32(int slot, int index) { return *element<uint>(slots[slot], index); }
    FN uvec2 load_64(int slot, int index) { return *element<uvec2>(slots[slot], index); }
    FN uvec4 load_128(int slot, int index) { return *element<uvec4>(slots[slot], index); }
    FN void store_8(int slot, int index, uint bits) { *element<unsigned char>(slots[slot], index) = bits; }
    FN void store_16(int slot, int index, uint bits) { *element<unsigned short>(slots[slot], index) = bits; }
    FN void store_32(int slot, int index, uint bits) { *element<uint>(slots[slot], index) = bits; }
    FN void store_64(int slot, int index, uvec2 bits) { *element<uvec2>(slots[slot], index) = bits; }
    FN void store_128(int slot, int index, uvec4 bits) { *element<uvec4>(slots[slot], index) = bits; }

#include "layer/gpu/kernels/all.inc"
};

}  // namespace dunnock::cuda
