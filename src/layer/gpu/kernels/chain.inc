// The interpreter of a node's chain. It takes four columns of `pass_rows` rows at once, which spreads its cost.

struct Quads {
    vec4 at[pass_rows];
};

struct Place {
    int row;
    int row_step;
    int last_row;  // rows past it are not stored
    int column;
    int count;  // columns from there to the end
};

FN Place place_at(int row, int column, int count) {
    Place place = {row, 1, row, column, count};
    return place;
}

struct Starts {
    int at[pass_rows];
};

// Where the rows start. Those past the last repeat it.
FN Starts locate_pass(int slot, Place place) {
    Starts starts;
    UNROLL for (int i = 0; i < pass_rows; ++i) {
        starts.at[i] = place.row + min(i * place.row_step, place.last_row - place.row);
    }
    if (pass_rows > 1 && walk_rank() == 1) {
        int offset = args.walk.layouts[slot].offset, stride = args.walk.layouts[slot].strides[0];
        UNROLL for (int i = 0; i < pass_rows; ++i) starts.at[i] = offset + starts.at[i] * stride;
    } else {
        UNROLL for (int i = 0; i < pass_rows; ++i) starts.at[i] = locate(slot, starts.at[i]);
    }
    UNROLL for (int i = 0; i < pass_rows; ++i) starts.at[i] = worked_out(starts.at[i]);
    return starts;
}

// Elements as they were loaded. Nothing waits for a load until they are decoded.
struct Loaded {
    uvec4 at[pass_rows];
};

FN Loaded load_pass(int slot, Starts starts, Place place) {
    Loaded loaded;
    int step = step_of(slot), column_at = place.column * step;
#define LOAD(format)                                                                           \
    UNROLL for (int i = 0; i < pass_rows; ++i) {                                               \
        loaded.at[i] = load_packed(slot, format, starts.at[i] + column_at, step, place.count); \
    }
    WITH_FORMAT(LOAD, format_of(slot))
#undef LOAD
    return loaded;
}

FN Quads decode_pass(int slot, Loaded loaded) {
    Quads x;
#define DECODE(format) \
    UNROLL for (int i = 0; i < pass_rows; ++i) x.at[i] = decode(type_of(format), unpack(format, loaded.at[i]))
    WITH_FORMAT(DECODE, format_of(slot))
#undef DECODE
    return x;
}

// A kernel asks for this early, so that it comes together with its own inputs.
FN Loaded load_first_operand(Place place) {
    Loaded none;
    UNROLL for (int i = 0; i < pass_rows; ++i) none.at[i] = uvec4(0U);
    if (args.chain.first_operand == 0) return none;
    int slot = operand_slot(args.chain.first_operand);
    return load_pass(slot, locate_pass(slot, place), place);
}

FN Quads apply(int op, Quads xs, Quads ys, float z) {
    switch (op) {
#define DUNNOCK_OP(name, expression)                                    \
    case op_##name:                                                     \
        if (!every_op && !IS_COMMON_OP(op_##name)) break;               \
        if (HAS_OP(op_##name)) {                                        \
            UNROLL for (int i = 0; i < 4 * pass_rows; ++i) {            \
                float x = xs.at[i / 4][i % 4], y = ys.at[i / 4][i % 4]; \
                xs.at[i / 4][i % 4] = expression;                       \
            }                                                           \
        }                                                               \
        break;
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    }
    return xs;
}

// Runs the chain from `start`, and stores what comes of it in the rows at `targets`.
FN void finish(Quads start, Loaded first_operand, Starts targets, Place place) {
    Quads x = start;
    KEEP_LOOP for (int link = 0; link < link_limit(); ++link) {
        if (link >= args.chain.count) continue;
        int operand = args.chain.links[link].operand;
        Quads y = start;
        if (operand == operand_constant) {
            UNROLL for (int i = 0; i < pass_rows; ++i) y.at[i] = vec4(args.chain.links[link].y);
        } else if (operand != operand_start) {
            int slot = operand_slot(operand);
            Loaded loaded = first_operand;
            if (has_more_operands() && operand != args.chain.first_operand) {
                loaded = load_pass(slot, locate_pass(slot, place), place);
            }
            y = decode_pass(slot, loaded);
        }
        x = apply(args.chain.links[link].op, x, y, args.chain.links[link].z);
    }
#define STORE(format)                                                          \
    UNROLL for (int i = 0; i < pass_rows; ++i) {                               \
        if (i * place.row_step > place.last_row - place.row) break;            \
        store_quad(format, targets.at[i], place.column, place.count, x.at[i]); \
    }
    WITH_FORMAT(STORE, format_of(result_slot))
#undef STORE
}

FN Quads as_pass(vec4 x) {
    Quads quads;
    quads.at[0] = x;
    return quads;
}

FN void finish_quad(vec4 x, Place place) {
    finish(as_pass(x), load_first_operand(place), locate_pass(result_slot, place), place);
}
