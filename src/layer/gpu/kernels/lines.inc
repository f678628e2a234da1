// Reduce, Norm, Softmax and Scan. The walk's rows are the lines, and a team of threads takes each.

FN int own_lane() { return (thread() / args.lines.lane_step) & (args.lines.lanes - 1); }
FN int own_team() { return args.lines.lane_step == 1 ? thread() / args.lines.lanes : thread() % args.lines.lane_step; }
FN int team_count() { return group_threads / args.lines.lanes; }

// Teams past the last line repeat it, since they must reach the barriers, but store nothing.
FN int own_line_or_past() { return divide(group(), args.lines.parts) * team_count() + own_team(); }
FN int own_line() { return min(own_line_or_past(), args.walk.rows - 1); }
FN bool has_line() { return own_line_or_past() < args.walk.rows; }

FN float identity_of(int kind) {
    if (kind == reduce_max) return -LARGEST_FLOAT;
    return kind == reduce_min ? LARGEST_FLOAT : kind == reduce_product ? 1.0F : 0.0F;
}

FN float combine_one(int kind, float a, float b) {
    if (kind == reduce_max || kind == reduce_max_abs) return max(a, b);
    return kind == reduce_min ? min(a, b) : kind == reduce_product ? a * b : a + b;
}

FN vec4 combine(int kind, vec4 a, vec4 b) {
    UNROLL for (int i = 0; i < 4; ++i) a[i] = combine_one(kind, a[i], b[i]);
    return a;
}

// Combines `lanes` threads that are `step` apart, eight at a time. Each of them gets the same result.
FN vec4 across(int kind, vec4 x, int lanes, int step) {
#ifdef WARP_THREADS
    KEEP_LOOP for (; lanes > 1 && step < WARP_THREADS; lanes /= 2, step *= 2) x =
        combine(kind, x, shuffle_xor(x, step));
#endif
    KEEP_LOOP for (; lanes > 1; lanes /= 8, step *= 8) {
        int radix = min(lanes, 8), first = thread() & ~((radix - 1) * step);
        scratch[thread()] = x;
        barrier();
        x = scratch[first];
        KEEP_LOOP for (int i = 1; i < radix; ++i) x = combine(kind, x, scratch[first + i * step]);
        barrier();
    }
    return x;
}

FN vec4 across_team(int kind, vec4 x) { return across(kind, x, args.lines.lanes, args.lines.lane_step); }

FN float team_total(int kind, vec4 x) {
    x = across_team(kind, x);
    return combine_one(kind, combine_one(kind, x[0], x[1]), combine_one(kind, x[2], x[3]));
}

FN int columns_from(int quad) { return args.walk.columns - 4 * quad; }
FN vec4 line_quad(int line_at, int quad) { return load_quad(0, format_of(0), line_at, 4 * quad, columns_from(quad)); }

// The reduction of x - centre over the quads from `first` up to `end`.
FN float reduce_line(int kind, int line_at, int first, int end, float centre) {
    vec4 total = vec4(identity_of(kind));
    for (int quad = first + own_lane(); quad < end; quad += args.lines.lanes) {
        vec4 x = line_quad(line_at, quad) - vec4(centre);
        if (kind == reduce_sum_squares) x = x * x;
        if (kind == reduce_sum_abs || kind == reduce_max_abs) x = vec4(abs(x[0]), abs(x[1]), abs(x[2]), abs(x[3]));
        total = combine(kind, total, keep_first(x, columns_from(quad), identity_of(kind)));
    }
    return team_total(kind, total);
}

// Each part of a line gives one column of the result.
FN void run_reduce() {
    int line = own_line(), part = modulo(group(), args.lines.parts), first = part * args.lines.part_quads;
    int end = min(first + args.lines.part_quads, args.walk.quads.value);
    await_inputs();
    float centre = args.lines.second != 0 ? load_quad(1, format_of(1), locate(1, line), 0, 1)[0] : 0.0F;
    float total = reduce_line(args.lines.kind, locate(0, line), first, end, centre) * args.lines.factor;
    if (has_line() && own_lane() == 0) {
        store_quad(type_of(format_of(result_slot)), locate(result_slot, line), part, 1, vec4(total));
    }
}

// A lane's share of `count` rows that lie `step` apart. It reads eight at a time.
FN vec4 sum_rows(int format, int first_at, int count, int step, Place place) {
    vec4 total = vec4(0.0F);
    for (int first = own_lane(); first < count; first += 8 * args.lines.lanes) {
        int starts[8];
        UNROLL for (int i = 0; i < 8; ++i) {
            int row = first + i * args.lines.lanes;
            starts[i] = worked_out(first_at + (row < count ? row : first) * step + place.column);
        }
        await_inputs();
        vec4 rows[8];
        UNROLL for (int i = 0; i < 8; ++i) rows[i] =
            decode(type_of(format), load_bits(0, format, starts[i], 1, place.count));
        UNROLL for (int i = 0; i < 8; ++i) {
            if (first + i * args.lines.lanes < count) total = total + rows[i];
        }
    }
    return total;
}

// Lines that lie side by side, as in global pooling. A team takes four, which are columns of the walk. The last axis of
// its rows counts the parts of the lines.
FN void run_sum_columns() {
    int last = args.walk.rows * args.walk.quads.value - 1, team = group() * team_count() + own_team();
    int row = divide(min(team, last), args.walk.quads), quad = modulo(min(team, last), args.walk.quads);
    Place place = place_at(row, 4 * quad, columns_from(quad));
    int count = min(args.lines.part_quads, args.sequence.count - modulo(row, args.lines.parts) * args.lines.part_quads);
    int first_at = locate(0, row), target_at = worked_out(locate(result_slot, row));
    vec4 total;
#define SUM(format) total = sum_rows(format, first_at, count, args.sequence.value_step, place)
    WITH_FORMAT(SUM, format_of(0))
#undef SUM
    total = across_team(reduce_sum, total) * vec4(args.lines.factor);
    if (team <= last && own_lane() == 0)
        store_quad(format_of(result_slot), target_at, place.column, place.count, total);
}

FN void run_norm() {
    int line = own_line(), at = locate(0, line), quads = args.walk.quads.value;
    float count = float(args.walk.columns);
    await_inputs();
    float mean = args.lines.second != 0 ? reduce_line(reduce_sum, at, 0, quads, 0.0F) / count : 0.0F;
    float factor = 1.0F / sqrt(reduce_line(reduce_sum_squares, at, 0, quads, mean) / count + args.lines.factor);
    if (!has_line()) return;
    for (int quad = own_lane(); quad < quads; quad += args.lines.lanes) {
        finish_quad((line_quad(at, quad) - vec4(mean)) * vec4(factor), place_at(line, 4 * quad, columns_from(quad)));
    }
}

FN void run_softmax() {
    int line = own_line(), at = locate(0, line), quads = args.walk.quads.value;
    await_inputs();
    vec4 peak = vec4(reduce_line(reduce_max, at, 0, quads, 0.0F)), sums = vec4(0.0F);
    for (int quad = own_lane(); quad < quads; quad += args.lines.lanes) {
        sums = sums + keep_first(exp_of(line_quad(at, quad) - peak), columns_from(quad), 0.0F);
    }
    vec4 factor = vec4(1.0F / team_total(reduce_sum, sums));
    if (!has_line()) return;
    for (int quad = own_lane(); quad < quads; quad += args.lines.lanes) {
        vec4 x = exp_of(line_quad(at, quad) - peak) * factor;
        store_quad(format_of(result_slot), locate(result_slot, line), 4 * quad, columns_from(quad), x);
    }
}

// Each lane takes a stretch of `part_quads`, and starts it from the sum of the stretches before.
FN void run_scan() {
    int line = own_line(), at = locate(0, line), first = own_lane() * args.lines.part_quads;
    int end = min(first + args.lines.part_quads, args.walk.quads.value);
    vec4 sums = vec4(0.0F);
    await_inputs();
    if (own_lane() < args.lines.lanes - 1) {
        for (int quad = first; quad < end; ++quad) sums = sums + line_quad(at, quad);
    }
    scratch[thread()] = sums;
    barrier();
    if (!has_line()) return;
    float total = 0.0F;
    for (int back = own_lane(); back > 0; --back) total += sum_of(scratch[thread() - back * args.lines.lane_step]);
    for (int quad = first; quad < end; ++quad) {
        vec4 x = line_quad(at, quad);
        UNROLL for (int i = 0; i < 4; ++i) {
            total += x[i];
            x[i] = total;
        }
        store_quad(format_of(result_slot), locate(result_slot, line), 4 * quad, columns_from(quad), x);
    }
}
