// Attention without its matrix of scores, in float32. The walk's rows are the queries of every head; slots 0 to 3 are
// queries, keys, values and the mask. A group takes 8 queries and 64 columns of the result, and 128 keys at a time.
//
// Thread t scores key t. It then belongs to team t / 16, which keeps a running softmax of its own over its 16 keys,
// and within which it takes four columns. The teams are merged at the end.

// For each of the 8 queries.
struct Eight {
    vec4 low;
    vec4 high;
};

#define SCORES_AT 0
#define WEIGHTS_AT 256
#define QUERIES_AT 512  // 8 rows of up to 64 quads

FN float item_of(Eight x, int i) { return i < 4 ? x.low[i & 3] : x.high[i & 3]; }

FN Eight scores_of(int format, int key, int first_row, int last_row) {
    int key_at = locate(1, first_row) + key * args.sequence.key_step;
    Eight scores = {vec4(0.0F), vec4(0.0F)};
    for (int column = 0; column < args.sequence.width; column += 4) {
        int count = args.sequence.width - column;
        vec4 k = keep_first(load_quad(1, format, key_at, column, count), count, 0.0F);
        UNROLL for (int i = 0; i < 4; ++i) {
            scores.low[i] += sum_of(k * scratch[QUERIES_AT + 64 * i + column / 4]);
            scores.high[i] += sum_of(k * scratch[QUERIES_AT + 64 * (i + 4) + column / 4]);
        }
    }
    scores.low = scores.low * vec4(args.lines.factor);
    scores.high = scores.high * vec4(args.lines.factor);
    UNROLL for (int i = 0; i < 4; ++i) {
        if (args.lines.second == 0) break;
        scores.low[i] += load_float(3, locate(3, min(first_row + i, last_row)) + key * step_of(3));
        scores.high[i] += load_float(3, locate(3, min(first_row + i + 4, last_row)) + key * step_of(3));
    }
    return scores;
}

FN void run_attention() {
    int tile = divide(group(), args.product.column_tiles), head = divide(tile, args.product.row_tiles);
    int first_row = head * args.sequence.queries + 8 * modulo(tile, args.product.row_tiles);
    int last_row = (head + 1) * args.sequence.queries - 1, keys = args.sequence.count;
    int own_quad_or_past = 16 * modulo(group(), args.product.column_tiles) + thread() % 16;
    int quad = min(own_quad_or_past, args.walk.quads.value - 1), team_first = thread() & ~15;

    int query_at = locate(0, min(first_row + thread() / 16, last_row)), values_at = locate(2, first_row);
    await_inputs();
    for (int column = 4 * (thread() % 16); column < args.sequence.width; column += 64) {
        int count = args.sequence.width - column;
        scratch[QUERIES_AT + 4 * team_first + column / 4] =
            keep_first(load_quad(0, format_of(0), query_at, column, count), count, 0.0F);
    }
    barrier();

    Eight peak = {vec4(-LARGEST_FLOAT), vec4(-LARGEST_FLOAT)}, total = {vec4(0.0F), vec4(0.0F)};
    vec4 sums[8];
    UNROLL for (int i = 0; i < 8; ++i) sums[i] = vec4(0.0F);
    for (int first_key = 0; first_key < keys; first_key += group_threads) {
        Eight scores, old_peak = peak;
#define SCORE(format) scores = scores_of(format, min(first_key + thread(), keys - 1), first_row, last_row)
        WITH_FORMAT(SCORE, format_of(1))
#undef SCORE
        scratch[SCORES_AT + 2 * thread()] = scores.low;
        scratch[SCORES_AT + 2 * thread() + 1] = scores.high;
        barrier();
        int team_keys = min(16, keys - first_key - team_first);
        for (int j = 0; j < team_keys; ++j) {
            peak.low = combine(reduce_max, peak.low, scratch[SCORES_AT + 2 * (team_first + j)]);
            peak.high = combine(reduce_max, peak.high, scratch[SCORES_AT + 2 * (team_first + j) + 1]);
        }
        scratch[WEIGHTS_AT + 2 * thread()] = exp_of(scores.low - peak.low);
        scratch[WEIGHTS_AT + 2 * thread() + 1] = exp_of(scores.high - peak.high);
        barrier();
        Eight decay = {exp_of(old_peak.low - peak.low), exp_of(old_peak.high - peak.high)};
        total.low = total.low * decay.low;
        total.high = total.high * decay.high;
        UNROLL for (int i = 0; i < 8; ++i) sums[i] = sums[i] * vec4(item_of(decay, i));
#define BLEND(format)                                                                                       \
    for (int j = team_first; j < team_first + team_keys; ++j) {                                             \
        vec4 value = load_quad(2, format, values_at + (first_key + j) * args.sequence.value_step, 4 * quad, \
                               columns_from(quad));                                                         \
        Eight weights = {scratch[WEIGHTS_AT + 2 * j], scratch[WEIGHTS_AT + 2 * j + 1]};                     \
        total.low = total.low + weights.low;                                                                \
        total.high = total.high + weights.high;                                                             \
        UNROLL for (int i = 0; i < 8; ++i) sums[i] = sums[i] + value * vec4(item_of(weights, i));           \
    }
        WITH_FORMAT(BLEND, format_of(2))
#undef BLEND
    }

    Eight share = {exp_of(peak.low - across(reduce_max, peak.low, 8, 16)),
                   exp_of(peak.high - across(reduce_max, peak.high, 8, 16))};
    total.low = across(reduce_sum, total.low * share.low, 8, 16);
    total.high = across(reduce_sum, total.high * share.high, 8, 16);
    // Every team leaves its share of all 8 queries; then team i adds up those of query i.
    barrier();
    UNROLL for (int i = 0; i < 8; ++i) {
        scratch[i * group_threads + thread()] = sums[i] * vec4(item_of(share, i) / item_of(total, i));
    }
    barrier();
    vec4 result = vec4(0.0F);
    for (int team = 0; team < 8; ++team) result = result + scratch[8 * team_first + 16 * team + thread() % 16];
    int row = first_row + thread() / 16;
    if (row <= last_row && own_quad_or_past == quad) store_pixel(place_at(row, 4 * quad, columns_from(quad)), result);
}
