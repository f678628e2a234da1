// Pool, Resize and Sample: a thread for each four channels of an output pixel.

// A pixel's coordinates, and where its sample starts.
struct Pixel {
    int at;
    int z;
    int y;
    int x;
};

FN Pixel pixel_of(int row) {
    int line = divide(row, args.image.axes[2].outputs), plane = divide(line, args.image.axes[1].outputs);
    Pixel pixel = {locate(0, row) + divide(plane, args.image.axes[0].outputs) * args.image.sample_step,
                   modulo(plane, args.image.axes[0].outputs), modulo(line, args.image.axes[1].outputs),
                   modulo(row, args.image.axes[2].outputs)};
    return pixel;
}

FN int offset_in_sample(int z, int y, int x) {
    return z * args.image.axes[0].step + y * args.image.axes[1].step + x * args.image.axes[2].step;
}

FN void store_pixel(Place place, vec4 x) {
    store_quad(format_of(result_slot), locate(result_slot, place.row), place.column, place.count, x);
}

// The tables hold PoolSpans.
FN int span_word(int axis, int index, int word) { return table_int(args.image.axes[axis].table + 3 * index + word); }
FN float span_weight(int axis, int index) { return uintBitsToFloat(uint(span_word(axis, index, 2))); }

// It reads three columns of `pool_rows` rows at a time.
FN void pool_quad(int format, int pool_rows) {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    Pixel pixel = pixel_of(place.row);
    int kind = args.image.kind == pool_max ? reduce_max : reduce_sum;
    int z_end = span_word(0, pixel.z, 1), top = span_word(1, pixel.y, 0), bottom = span_word(1, pixel.y, 1);
    int left = span_word(2, pixel.x, 0), right = span_word(2, pixel.x, 1);
    int front = span_word(0, pixel.z, 0), target_at = locate(result_slot, place.row);
    float weight = span_weight(0, pixel.z) * span_weight(1, pixel.y) * span_weight(2, pixel.x);
    vec4 total = vec4(identity_of(kind));
    pixel.at = worked_out(pixel.at);
    await_inputs();
    for (int z = front; z < z_end; ++z) {
        for (int y = top; y < bottom; y += pool_rows) {
            for (int x = left; x < right; x += 3) {
                UNROLL for (int i = 0; i < 3 * pool_rows; ++i) {
                    int at = pixel.at + offset_in_sample(z, min(y + i / 3, bottom - 1), min(x + i % 3, right - 1));
                    vec4 value = load_quad(0, format, at, place.column, place.count);
                    total =
                        combine(kind, total, y + i / 3 < bottom && x + i % 3 < right ? value : vec4(identity_of(kind)));
                }
            }
        }
    }
    store_quad(format_of(result_slot), target_at, place.column, place.count,
               kind == reduce_max ? total : total * vec4(weight));
}

FN void run_pool(int pool_rows) {
#define POOL(format) pool_quad(format, pool_rows)
    WITH_FORMAT(POOL, format_of(0));
#undef POOL
}

FN void run_pool_1() { run_pool(1); }
FN void run_pool_3() { run_pool(3); }

// One input along one axis. A negative index reads nothing.
struct Tap {
    int index;
    float weight;
};

// The tables hold Taps.
FN Tap resize_tap(int axis, int index, int number) {
    int at = args.image.axes[axis].table + 2 * (index * args.image.axes[axis].taps.value + number);
    Tap tap = {table_int(at), load_float(tables_slot, at + 1)};
    return tap;
}

FN void run_resize() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    Pixel pixel = pixel_of(place.row);
    vec4 total = vec4(0.0F);
    await_inputs();
    for (int j = 0; j < args.image.axes[1].taps.value; ++j) {
        Tap y = resize_tap(1, pixel.y, j);
        vec4 across_row = vec4(0.0F);
        for (int i = 0; i < args.image.axes[2].taps.value; ++i) {
            Tap x = resize_tap(2, pixel.x, i);
            int at = pixel.at + offset_in_sample(0, y.index, x.index);
            across_row = across_row + load_quad(0, format_of(0), at, place.column, place.count) * vec4(x.weight);
        }
        total = total + across_row * vec4(y.weight);
    }
    store_pixel(place, total);
}

// The next three follow inside_border and cubic_weights of graph/primitives.h.
FN float reflected(float p, float most) { return most == 0.0F ? 0.0F : most - abs(fmod(abs(p), 2.0F * most) - most); }

FN float within_border(float p, float size) {
    if (args.image.border == border_zeros) return p;
    if (args.image.border == border_reflect_at_centres) return reflected(p, size - 1.0F);
    if (args.image.border != border_clamp) p = reflected(p + 0.5F, size) - 0.5F;
    return min(max(p, 0.0F), size - 1.0F);
}

FN float cubic_weight(float u) {
    return u <= 1.0F ? (1.25F * u - 2.25F) * u * u + 1.0F : -0.75F * (((u - 5.0F) * u + 8.0F) * u - 4.0F);
}

FN Tap sample_tap(int axis, float p, int number) {
    float size = float(args.image.axes[axis].inputs), index = 0.0F, weight = 1.0F;
    bool finite = (floatBitsToUint(p) & 0x7fffffffU) < 0x7f800000U;
    if (args.image.kind == sample_cubic && axis > 0) {
        index = within_border(floor(p) + float(number - 1), size);
        weight = cubic_weight(abs(p - floor(p) - float(number - 1)));
    } else if (args.image.axes[axis].taps.value == 1) {
        index = floor(within_border(p, size) + 0.5F);
    } else {
        p = within_border(p, size);
        index = floor(p) + float(number);
        weight = number == 0 ? 1.0F - (p - floor(p)) : p - floor(p);
    }
    Tap tap = {finite && index >= 0.0F && index < size ? min(int(index), args.image.axes[axis].inputs - 1) : -1,
               weight};
    return tap;
}

// Slot 1 holds `lines.second` coordinates for each pixel.
FN void run_grid_sample() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    int sample_at = pixel_of(place.row).at;
    await_inputs();
    vec4 p =
        keep_first(load_quad(1, format_of(1), locate(1, place.row), 0, args.lines.second), args.lines.second, 0.0F);
    UNROLL for (int i = 0; i < 3; ++i) {
        if (i < args.lines.second) p[i] = (p[i] + args.image.origin) * args.image.spans[i] + args.image.shift;
    }
    vec4 total = vec4(0.0F);
    for (int k = 0; k < args.image.axes[0].taps.value; ++k) {
        Tap z = sample_tap(0, p[2], k);
        for (int j = 0; j < args.image.axes[1].taps.value && z.index >= 0; ++j) {
            Tap y = sample_tap(1, p[1], j);
            for (int i = 0; i < args.image.axes[2].taps.value && y.index >= 0; ++i) {
                Tap x = sample_tap(2, p[0], i);
                if (x.index < 0) continue;
                int at = sample_at + offset_in_sample(z.index, y.index, x.index);
                vec4 weight = vec4(z.weight * y.weight * x.weight);
                total = total + load_quad(0, format_of(0), at, place.column, place.count) * weight;
            }
        }
    }
    store_pixel(place, total);
}
