// The products that need no matrix tiles, and the parts from which a back end builds its tiled GEMM.

// The input under a window's first tap, which may be outside the image.
FN Pixel window_of(int row) {
    Pixel pixel = pixel_of(row);
    pixel.z = pixel.z * args.image.axes[0].stride - args.image.axes[0].pad;
    pixel.y = pixel.y * args.image.axes[1].stride - args.image.axes[1].pad;
    pixel.x = pixel.x * args.image.axes[2].stride - args.image.axes[2].pad;
    pixel.at += offset_in_sample(pixel.z, pixel.y, pixel.x);
    return pixel;
}

// What a tap adds to that.
FN Pixel tap_at(int z, int y, int x) {
    Pixel tap = {0, z * args.image.axes[0].dilation, y * args.image.axes[1].dilation, x * args.image.axes[2].dilation};
    tap.at = offset_in_sample(tap.z, tap.y, tap.x);
    return tap;
}

FN Pixel tap_of(int number) {
    int line = divide(number, args.image.axes[2].taps);
    return tap_at(divide(line, args.image.axes[1].taps), modulo(line, args.image.axes[1].taps),
                  modulo(number, args.image.axes[2].taps));
}

// Without && there is nothing to branch over.
FN bool is_inside(Pixel window, Pixel tap) {
    return (int(uint(window.z + tap.z) < uint(args.image.axes[0].inputs)) &
            int(uint(window.y + tap.y) < uint(args.image.axes[1].inputs)) &
            int(uint(window.x + tap.x) < uint(args.image.axes[2].inputs))) != 0;
}

// Channels of one input pixel, or the pad value, as the weights meet them. It reads without a branch.
FN vec4 input_quad(int format, bool inside, int at, int channel, int count) {
    vec4 x = load_quad(0, format, inside ? at : args.walk.layouts[0].offset, channel, count);
    if (quantizes_input()) x = quantized(x, args.product.input_scale);
    return inside ? x : vec4(args.image.pad_value);
}

FN int quads_in_chunk(int type) { return type == type_float32 ? 1 : type < type_int8 ? 2 : type == type_int8 ? 4 : 8; }

// The same as a chunk of `type`, with zeros past `count`, which is 1 or more.
FN uvec4 input_chunk(int type, int format, bool inside, int at, int channel, int count) {
    uvec4 chunk = uvec4(0U);
    UNROLL for (int quad = 0; quad < 4; ++quad) {
        if (quad >= quads_in_chunk(type)) break;
        int first = min(4 * quad, count - 1);
        vec4 x = input_quad(format, inside, at, channel + first, count - first);
        uvec4 bits = encode(type, keep_first(x, count - 4 * quad, 0.0F));
        if (type == type_float32) return bits;
        if (type == type_int8) {
            chunk[quad] = pack_bytes(bits);
        } else {
            chunk[(2 * quad) & 3] = pack_halves(bits[0], bits[1]);
            chunk[(2 * quad + 1) & 3] = pack_halves(bits[2], bits[3]);
        }
    }
    return chunk;
}

FN vec4 quad_of_chunk(int type, uvec4 chunk, int quad) {
    if (type == type_float32) return decode(type, chunk);
    if (type < type_int8) {
        uint low = chunk[(2 * quad) & 3], high = chunk[(2 * quad + 1) & 3];
        return decode(type, uvec4(low & 0xffffU, low >> 16, high & 0xffffU, high >> 16));
    }
    int bits = type == type_int8 ? 8 : 4;
    uint word = chunk[(quad * bits / 8) & 3] >> (quad * bits * 4 % 32);
    vec4 x;
    UNROLL for (int i = 0; i < 4; ++i) x[i] = float(int(word << (32 - bits - i * bits)) >> (32 - bits));
    return x;
}

// A Conv's scale or bias, by output channel.
FN vec4 channel_constants(int table, float absent, int column, int count) {
    if (table < 0) return vec4(absent);
    return decode(type_float32, load_bits(tables_slot, type_float32, table + column, 1, count));
}
FN vec4 scale_at(Place place) { return channel_constants(args.product.scale, 1.0F, place.column, place.count); }
FN vec4 bias_at(Place place) { return channel_constants(args.product.bias, 0.0F, place.column, place.count); }

// The sums of four windows that lie one tap apart along W.
struct Windows {
    vec4 sums[4];
};

// The weights are float32 [taps][channels, padded to 4]. Taps go three at a time, and share six inputs.
FN Windows depthwise_sums(int format, Place place) {
    Pixel window = window_of(place.row);
    int width = args.image.axes[2].taps.value;
    Windows windows;
    UNROLL for (int i = 0; i < 4; ++i) windows.sums[i] = vec4(0.0F);
    for (int line = 0, left = 0;;) {
        int z = divide(line, args.image.axes[1].taps), y = modulo(line, args.image.axes[1].taps);
        vec4 inputs[6];
        UNROLL for (int i = 0; i < 6; ++i) {
            Pixel tap = tap_at(z, y, left + i);
            inputs[i] = input_quad(format, is_inside(window, tap), window.at + tap.at, place.column, place.count);
        }
        UNROLL for (int x = 0; x < 3; ++x) {
            int at = (line * width + min(left + x, width - 1)) * args.walk.quads.value + place.column / 4;
            vec4 weight = decode(type_float32, load_128(weights_slot, at));
            UNROLL for (int i = 0; i < 4; ++i) {
                windows.sums[i] = left + x < width ? windows.sums[i] + inputs[x + i] * weight : windows.sums[i];
            }
        }
        left = left + 3 < width ? left + 3 : 0;
        if (left == 0) ++line;
        if (line == args.image.axes[0].taps.value * args.image.axes[1].taps.value) break;
    }
    return windows;
}

// A thread takes four channels of a run of outputs along W.
FN void run_depthwise() {
    Place place = own_quad();
    int width = args.image.axes[2].outputs.value, x = modulo(place.row, args.image.runs) * args.image.run;
    int line = divide(place.row, args.image.runs);
    if (line >= divide(args.walk.rows, args.image.axes[2].outputs)) return;
    place = place_at(line * width + x, place.column, place.count);
    vec4 scale = scale_at(place), bias = bias_at(place);
    Windows windows;
    await_inputs();
#define SUMS(format) windows = depthwise_sums(format, place)
    WITH_FORMAT(SUMS, format_of(0))
#undef SUMS
    for (int left = min(args.image.run, width - x);;) {
        finish_quad(windows.sums[0] * scale + bias, place);
        if (--left == 0) break;
        place.last_row = ++place.row;
        // An index that varied would force the sums out of registers.
        int spacing = args.image.spacing;
        windows.sums[0] = spacing == 1 ? windows.sums[1] : spacing == 2 ? windows.sums[2] : windows.sums[3];
        windows.sums[1] = windows.sums[2];
        windows.sums[2] = windows.sums[3];
    }
}

// One output of a square filter, for a map too small to hide the wait for a load. All its loads fly together.
FN vec4 square_sum(int size, int format, Place place) {
    Pixel window = window_of(place.row);
    int line_at[5], pixel_at[5];
    bool has_line[5], has_pixel[5];
    UNROLL for (int i = 0; i < size; ++i) {
        int y = window.y + i * args.image.axes[1].dilation, x = window.x + i * args.image.axes[2].dilation;
        has_line[i] = uint(y) < uint(args.image.axes[1].inputs);
        has_pixel[i] = uint(x) < uint(args.image.axes[2].inputs);
        line_at[i] = window.at + ((has_line[i] ? y : 0) - window.y) * args.image.axes[1].step;
        pixel_at[i] = ((has_pixel[i] ? x : 0) - window.x) * args.image.axes[2].step + place.column;
    }
    uvec4 inputs[25], weights[25];
    UNROLL for (int i = 0; i < size; ++i) line_at[i] = worked_out(line_at[i]), pixel_at[i] = worked_out(pixel_at[i]);
    UNROLL for (int tap = 0; tap < size * size; ++tap) {
        weights[tap] = load_128(weights_slot, tap * args.walk.quads.value + place.column / 4);
    }
    await_inputs();
    UNROLL for (int tap = 0; tap < size * size; ++tap) {
        inputs[tap] = load_packed(0, format, line_at[tap / size] + pixel_at[tap % size], 1, place.count);
    }
    vec4 sum = vec4(0.0F);
    UNROLL for (int tap = 0; tap < size * size; ++tap) {
        uvec4 bits = unpack(format, has_line[tap / size] && has_pixel[tap % size] ? inputs[tap] : uvec4(0U));
        sum = sum + decode(type_of(format), bits) * decode(type_float32, weights[tap]);
    }
    return sum;
}

// For two dimensions, zeros outside and inputs that are not quantised on the way.
FN void run_depthwise_square(int size) {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    vec4 scale = scale_at(place), bias = bias_at(place), sum;
    Starts targets = locate_pass(result_slot, place);
#define SUM(format) sum = square_sum(size, format, place)
    WITH_FORMAT(SUM, format_of(0))
#undef SUM
    finish(as_pass(sum * scale + bias), load_first_operand(place), targets, place);
}
FN void run_depthwise_3x3() { run_depthwise_square(3); }
FN void run_depthwise_5x5() { run_depthwise_square(5); }

FN float block_scale(int column, int chunk) {
    if (args.product.block_scales < 0) return 1.0F;
    int block = column * args.product.blocks + divide(chunk, args.product.block_chunks);
    return load_float(weights_slot, args.product.block_scales + block);
}

FN vec4 gemv_sums(int type, Place place) {
    int row_at = worked_out(window_of(place.row).at);
    vec4 sums = vec4(0.0F);
    for (int chunk = own_lane(); chunk < args.product.chunks; chunk += args.lines.lanes) {
        uvec4 weights[4];
        vec4 factors, dots = vec4(0.0F);
        UNROLL for (int i = 0; i < 4; ++i) {
            int column = place.column + min(i, place.count - 1);
            weights[i] = load_128(weights_slot, column * args.product.weight_pitch + chunk);
            factors[i] = type >= type_int8 ? block_scale(column, chunk) : 1.0F;
        }
        await_inputs();
        UNROLL for (int quad = 0; quad < 8; ++quad) {
            int channel = 4 * (chunk * quads_in_chunk(type) + quad), count = args.product.inputs - channel;
            if (quad >= quads_in_chunk(type) || count <= 0) break;
            vec4 x = keep_first(input_quad(format_of(0), true, row_at, channel, count), count, 0.0F);
            UNROLL for (int i = 0; i < 4; ++i) {
                vec4 w = quad_of_chunk(type, weights[i], quad);
                UNROLL for (int k = 0; k < 4; ++k) dots[i] += x[k] * w[k];
            }
        }
        sums = sums + dots * factors;
    }
    return sums;
}

// A product of few rows with one tap, which is bound by reading the weights. A team takes four outputs of one row.
FN void run_gemv() {
    int team = divide(group(), args.lines.parts) * team_count() + own_team();
    int quad = min(team, args.walk.quads.value - 1), type = weight_type();
    Place place = place_at(modulo(group(), args.lines.parts), 4 * quad, columns_from(quad));
    vec4 scale = scale_at(place), bias = bias_at(place);
    Starts targets = locate_pass(result_slot, place);
#ifdef SPECIALISED
    vec4 sums = gemv_sums(type, place);
#else
    vec4 sums = type == type_float32    ? gemv_sums(type_float32, place)
                : type == type_float16  ? gemv_sums(type_float16, place)
                : type == type_bfloat16 ? gemv_sums(type_bfloat16, place)
                : type == type_int8     ? gemv_sums(type_int8, place)
                                        : gemv_sums(type_int4, place);
#endif
    sums = across_team(reduce_sum, sums);
    if (team == quad && own_lane() == 0)
        finish(as_pass(sums * scale + bias), load_first_operand(place), targets, place);
}

// Block-quantised weights as plain ones, for a GEMM. The walk's rows are the outputs.
FN void run_expand() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    int quads = quads_in_chunk(weight_type()), chunk = place.column / 4 / quads, quad = place.column / 4 % quads;
    uvec4 codes = load_128(weights_slot, place.row * args.product.weight_pitch + chunk);
    vec4 weights = vec4(0.0F);
    await_inputs();
    UNROLL for (int i = 0; i < 8; ++i) {
        if (i == quad) weights = quad_of_chunk(weight_type(), codes, i);
    }
    store_pixel(place, weights * vec4(block_scale(place.row, chunk)));
}
