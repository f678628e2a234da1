// What a kernel is told, in the common subset of C++, CUDA and GLSL. Every field is a 32-bit word, so the C++ layout is
// also GLSL's std430. Offsets and steps count elements from the start of a slot.

const int group_threads = 128;  // of every kernel in this folder
const int chunk_bytes = 16;     // weights lie in chunks of this size, and so does whatever a product reads directly

// The memory that a launch reaches. Slots 0 to 5 are a node's inputs. Only result, spare and counters are written.
const int result_slot = 6, spare_slot = 7, weights_slot = 8, tables_slot = 9, counters_slot = 10, slot_count = 11;

// A format is one of DataType's values, plus `wide` when every four columns make one aligned run.
const int type_float32 = 0, type_int32 = 1, type_float16 = 2, type_bfloat16 = 3, type_int8 = 4;
const int type_int4 = 5;  // of weights alone
const int wide = 8;

// These follow the enums of graph/kinds.h and graph/primitives.h.
const int reduce_sum = 0, reduce_sum_abs = 1, reduce_sum_squares = 2, reduce_product = 3, reduce_max = 4,
          reduce_min = 5, reduce_max_abs = 6;
const int pool_max = 0;
const int sample_linear = 0, sample_nearest = 1, sample_cubic = 2;
const int border_zeros = 0, border_clamp = 1, border_reflect_at_centres = 2;
const int cell_rnn = 0, cell_lstm = 1, cell_gru = 2;

// GLSL has no enum, so an op's code is its line in the table.
#define DUNNOCK_OP(name, expression) const int op_##name = __LINE__;
#include "graph/elementwise.def"
#undef DUNNOCK_OP

// The ops that every kernel with a chain has. Only map_any has the others, which are large and rare.
#define IS_COMMON_OP(op)                                                                                               \
    (op == op_add || op == op_mul || op == op_sub || op == op_rsub || op == op_max || op == op_min || op == op_clip || \
     op == op_leaky_relu || op == op_hard_sigmoid || op == op_hard_swish || op == op_sigmoid || op == op_swish ||      \
     op == op_gelu || op == op_mish || op == op_quantize)

// Divides any int from 0 up by `value`, with a multiply and a shift.
struct Divider {
    int value;
    uint magic;
    int shift;
};

// One slot seen as rows and columns.
struct Layout {
    int format;
    int offset;
    int step;        // from column to column
    int strides[7];  // of the axes that make up a row's number, innermost first
};

struct Walk {
    int rank;  // of a row's number
    int rows;
    int columns;
    Divider quads;       // runs of four columns in a row
    Divider extents[6];  // past the rank they are huge, so a kernel may assume a higher one
    Layout layouts[9];   // by slot
};

const int operand_constant = -1, operand_start = 0;

struct ChainLink {
    int op;
    int operand;  // a slot, or one of the two above
    float y;
    float z;
};

struct Chain {
    int count;
    int first_operand;  // the first slot that a link reads, or 0
    ChainLink links[12];
};

// Output o, tap t reads input o * stride + t * dilation - pad. Pool and resize look that up in `table` instead.
struct ImageAxis {
    Divider outputs;
    Divider taps;
    int inputs;
    int step;
    int stride;
    int dilation;
    int pad;
    int table;
};

// Slot 0 as an image, whose output pixels are the walk's rows. Its layout gives the offset and the channels' step.
struct Image {
    ImageAxis axes[3];  // D, H, W
    int sample_step;
    int kind;
    int border;
    int spacing;   // of a depthwise thread's outputs, in taps
    int run;       // how many it has
    Divider runs;  // in a line of the output
    float pad_value;
    float origin;  // these are graph::Sample's
    float shift;
    float spans[3];
};

// A matrix product for each plane: a convolution's group, or an index of a MatMul's leading axes.
// Its depth is cut into chunks, each holding neighbouring inputs of one tap, the tap's last padded with zeros.
struct Product {
    int type;    // of the weights, and of the inputs once loaded
    int direct;  // the bytes at a time in which slot 0 can be copied as it is, with zeros outside: 16, 4, or 0 for none
    int rows;    // of one plane
    int columns;
    int inputs;
    int chunks;
    Divider tap_chunks;
    int plane_rows;  // what each plane adds to the row, the column and the input channel
    int plane_columns;
    int plane_inputs;
    int weight_pitch;   // chunks from one column's weights to the next
    int fresh_weights;  // an earlier launch writes them
    int quantizes;      // float inputs become the codes of x * input_scale
    float input_scale;
    int scale;  // words into the tables, or -1
    int bias;
    Divider column_tiles;  // a group's number is ((plane * row_tiles + row) * column_tiles + column) * splits + split
    Divider row_tiles;
    Divider splits;
    int tile_rows;  // these two are for a GEMM that is not compiled for each tile
    Divider threads_across;
    int split_chunks;
    int block_scales;  // words into the weights to [columns][blocks] factors, or -1
    int blocks;
    Divider block_chunks;
};

// Work shared by teams of threads: each team takes one line, and each of its lanes a share of that line.
struct Lines {
    int lanes;      // a power of two
    int lane_step;  // 1 when a team's threads are neighbours, or else the number of teams in a group
    Divider parts;  // groups that share a line, or a sample
    int part_quads;
    int kind;
    int second;    // whether there is a centre, a mask or an int8 state; or how many coordinates
    float factor;  // a scale or an epsilon
};

struct Sequence {
    int count;  // keys, or time steps
    int width;  // of a query, or of a state
    int units;
    int queries;
    int key_step;
    int value_step;
};

struct Arguments {
    Walk walk;
    Chain chain;
    Image image;
    Product product;
    Lines lines;
    Sequence sequence;
};
