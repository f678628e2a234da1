// What layer/gpu/kernels needs of GLSL, and then those kernels. It uses nothing optional in Vulkan 1.1.
#extension GL_EXT_control_flow_attributes : require

#include "layer/gpu/kernels/arguments.inc"

#define FN
#define UNROLL [[unroll]]
#define KEEP_LOOP

layout(local_size_x = group_threads) in;

// These are the fields of Constants in variant.h, in order.
layout(constant_id = 0) const int input_format = 0;
layout(constant_id = 1) const int result_format = 0;
layout(constant_id = 2) const int operand_format = 0;
layout(constant_id = 3) const int first_operand = 1;
layout(constant_id = 4) const int last_operand = 1;
layout(constant_id = 5) const int most_axes = 1;
#ifdef FLOAT32_ONLY
const int product_type = type_float32;
const bool quantizes = false;
#else
layout(constant_id = 6) const int product_type = 0;
layout(constant_id = 7) const bool quantizes = false;
#endif
layout(constant_id = 8) const bool direct = true;
layout(constant_id = 9) const bool is_split = false;
layout(constant_id = 10) const int own_count = 8;
layout(constant_id = 11) const int tile_rows = 64;
layout(constant_id = 12) const int tile_columns = 64;
layout(constant_id = 13) const int matrix_rows = 16;
layout(constant_id = 14) const int matrix_columns = 16;
layout(constant_id = 15) const int matrix_depth = 16;
layout(constant_id = 16) const int subgroup_size = 32;
layout(constant_id = 17) const int most_links = 1;
layout(constant_id = 18) const uint ops_0 = 0U;
layout(constant_id = 19) const uint ops_1 = 0U;
layout(constant_id = 20) const uint ops_2 = 0U;
layout(constant_id = 21) const uint ops_3 = 0U;

layout(push_constant) uniform Dispatch { int first_group; };
layout(binding = 0, std140) uniform Launch { Arguments args; };

#define SPECIALISED
#define HAS_OP(op) (((op < 32 ? ops_0 : op < 64 ? ops_1 : op < 96 ? ops_2 : ops_3) >> (op % 32) & 1U) != 0U)
#define WITH_FORMAT(body, format) body(format);
const bool every_op = EVERY_OP;
const int pass_rows = 1;

int format_of(int slot) {
    if (slot == 0) return input_format;
    if (slot == result_slot) return result_format;
    return operand_format >= 0 ? operand_format : args.walk.layouts[slot].format;
}
int walk_rank() { return most_axes; }
int link_limit() { return most_links; }
int operand_slot(int operand) { return first_operand == last_operand ? first_operand : operand; }
bool has_more_operands() { return first_operand != last_operand; }
int weight_type() { return product_type; }
bool quantizes_input() { return quantizes; }

int group() { return first_group + int(gl_WorkGroupID.x); }
int thread() { return int(gl_LocalInvocationID.x); }

void await_inputs() {}
#define worked_out(value) (value)

void barrier_with_memory() {
    memoryBarrierBuffer();
    barrier();
}

#include "slots.glsl"
#include "math.glsl"

shared vec4 scratch[SCRATCH > 0 ? SCRATCH : 1];

#include "layer/gpu/kernels/all.inc"
