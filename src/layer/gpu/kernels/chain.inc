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

FN int locate_pass(int slot, Place place, int i) {
    return locate(slot, place.row + min(i * place.row_step, place.last_row - place.row));
}

FN Quads fetch(int slot, Place place) {
    int starts[pass_rows];
    UNROLL for (int i = 0; i < pass_rows; ++i) starts[i] = locate_pass(slot, place, i);
    Quads x;
#define FETCH(format) \
    UNROLL for (int i = 0; i < pass_rows; ++i) x.at[i] = load_quad(slot, format, starts[i], place.column, place.count)
    WITH_FORMAT(FETCH, format_of(slot))
#undef FETCH
    return x;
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

// Runs the chain from `start`, and stores what comes of it.
FN void finish(Quads start, Place place) {
    Quads x = start;
    for (int link = 0; link < link_limit(); ++link) {
        if (link >= args.chain.count) continue;
        int operand = args.chain.links[link].operand;
        Quads y = start;
        if (operand == operand_constant) {
            UNROLL for (int i = 0; i < pass_rows; ++i) y.at[i] = vec4(args.chain.links[link].y);
        } else if (operand != operand_start) {
            y = fetch(operand_slot(operand), place);
        }
        x = apply(args.chain.links[link].op, x, y, args.chain.links[link].z);
    }
    UNROLL for (int i = 0; i < pass_rows; ++i) {
        if (i * place.row_step > place.last_row - place.row) break;
        int row_at = locate_pass(result_slot, place, i);
#define STORE(format) store_quad(format, row_at, place.column, place.count, x.at[i])
        WITH_FORMAT(STORE, format_of(result_slot))
#undef STORE
    }
}

FN void finish_quad(vec4 x, Place place) {
    Quads start;
    start.at[0] = x;
    finish(start, place);
}
