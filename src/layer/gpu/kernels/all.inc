// The kernels that every GPU shares, in the common subset of CUDA C++ and GLSL. CUDA includes this in a class, and GLSL
// at file scope. Each language's prelude first includes arguments.inc and defines:
//
//   FN, UNROLL, KEEP_LOOP what precedes a function, a loop that must be unrolled, and one that is too short to gain
//   args                  the launch's Arguments
//   every_op, pass_rows   constants: see kernels.def, and the rows that one pass of a chain takes (1 for these kernels)
//   group(), thread()     the group's number in the launch and the thread's in the group
//   await_inputs()        comes before a thread touches any slot but the tables and a filter's weights
//   worked_out(int)       the same value, which the compiler must not put off working out until after that wait
//   scratch[], barrier()  the group's shared vec4s; barrier_with_memory() also orders its writes to the slots
//   load_8, load_16, load_32, load_64, load_128 (slot, index) and store_8 to store_128 (slot, index, value)
//                         a uint, uvec2 or uvec4; the index counts units of that size
//   multiply_high, floatBitsToUint, uintBitsToFloat, from_half, to_half (a float16 in the low bits of a uint)
//   vec4, uvec2, uvec4    with [], and with + - * between vec4s
//   the functions that graph/elementwise.def uses, and min and max of ints
//
// Barriers are reached by whole groups. Nothing assumes a subgroup size, unless the prelude defines WARP_THREADS and
// shuffle_xor(vec4, mask).

// clang-format off
#include "layer/gpu/kernels/elements.inc"
#include "layer/gpu/kernels/chain.inc"
#include "layer/gpu/kernels/pointwise.inc"
#include "layer/gpu/kernels/lines.inc"
#include "layer/gpu/kernels/image.inc"
#include "layer/gpu/kernels/products.inc"
#include "layer/gpu/kernels/attention.inc"
#include "layer/gpu/kernels/recurrent.inc"
// clang-format on
