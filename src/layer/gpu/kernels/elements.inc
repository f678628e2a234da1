// Finding, loading and storing elements, four columns at a time.

#define LARGEST_FLOAT 3.402823466e38F

// What a back end may know when it compiles a kernel. One that does defines SPECIALISED, and all of these itself.
#ifndef SPECIALISED
#define HAS_OP(op) true
FN int format_of(int slot) { return args.walk.layouts[slot].format; }
FN int walk_rank() { return args.walk.rank; }
FN int link_limit() { return args.chain.count; }
FN int operand_slot(int operand) { return operand; }
FN bool has_more_operands() { return true; }
FN int weight_type() { return args.product.type; }
FN bool quantizes_input() { return args.product.quantizes != 0; }

// Calls `body` with the usual formats as constants, so that its loads have no branches between them and fly together.
#define WITH_FORMAT(body, format)               \
    if (format == type_float32 + wide) {        \
        body(type_float32 + wide);              \
    } else if (format == type_float16 + wide) { \
        body(type_float16 + wide);              \
    } else if (format == type_float32) {        \
        body(type_float32);                     \
    } else if (format == type_float16) {        \
        body(type_float16);                     \
    } else {                                    \
        body(format);                           \
    }
#endif

FN int divide(int n, Divider by) { return int((multiply_high(uint(n), by.magic) + uint(n)) >> by.shift); }
FN int modulo(int n, Divider by) { return n - divide(n, by) * by.value; }

FN int step_of(int slot) { return args.walk.layouts[slot].step; }
#ifdef FLOAT32_ONLY
FN int type_of(int format) { return type_float32; }
#else
FN int type_of(int format) { return format & (wide - 1); }
#endif

// Where a row starts.
FN int locate(int slot, int row) {
    int at = args.walk.layouts[slot].offset, axis = 0;
    KEEP_LOOP for (; axis < walk_rank() - 1; ++axis) {
        int outer = divide(row, args.walk.extents[axis]);
        at += (row - outer * args.walk.extents[axis].value) * args.walk.layouts[slot].strides[axis];
        row = outer;
    }
    return at + row * args.walk.layouts[slot].strides[axis];
}

// Four elements, which stay packed in the first words if they are wide. `count` is 1 or more. Below 4, the last
// repeats.
FN uvec4 load_packed(int slot, int format, int at, int step, int count) {
    int type = type_of(format);
    if (format >= wide) {
        if (type < type_float16) return load_128(slot, at >> 2);
        if (type == type_int8) return uvec4(load_32(slot, at >> 2), 0U, 0U, 0U);
        uvec2 pair = load_64(slot, at >> 2);
        return uvec4(pair[0], pair[1], 0U, 0U);
    }
    int b = count > 1 ? at + step : at, c = count > 2 ? b + step : b, d = count > 3 ? c + step : c;
    if (type < type_float16) return uvec4(load_32(slot, at), load_32(slot, b), load_32(slot, c), load_32(slot, d));
    if (type < type_int8) return uvec4(load_16(slot, at), load_16(slot, b), load_16(slot, c), load_16(slot, d));
    return uvec4(load_8(slot, at), load_8(slot, b), load_8(slot, c), load_8(slot, d));
}

// A word for each element.
FN uvec4 unpack(int format, uvec4 words) {
    if (format < wide || type_of(format) < type_float16) return words;
    if (type_of(format) < type_int8)
        return uvec4(words[0] & 0xffffU, words[0] >> 16, words[1] & 0xffffU, words[1] >> 16);
    return uvec4(words[0] & 255U, (words[0] >> 8) & 255U, (words[0] >> 16) & 255U, words[0] >> 24);
}

FN uvec4 load_bits(int slot, int format, int at, int step, int count) {
    return unpack(format, load_packed(slot, format, at, step, count));
}

FN uint pack_halves(uint low, uint high) { return low | (high << 16); }
FN uint pack_bytes(uvec4 bits) { return bits[0] | (bits[1] << 8) | (bits[2] << 16) | (bits[3] << 24); }

FN void store_bits(int slot, int format, int at, int step, int count, uvec4 bits) {
    int type = type_of(format);
    if (format < wide) {
        UNROLL for (int i = 0; i < 4; ++i) {
            if (i < count && type < type_float16) store_32(slot, at + i * step, bits[i]);
            if (i < count && type >= type_float16 && type < type_int8) store_16(slot, at + i * step, bits[i]);
            if (i < count && type == type_int8) store_8(slot, at + i * step, bits[i]);
        }
    } else if (type < type_float16) {
        store_128(slot, at >> 2, bits);
    } else if (type < type_int8) {
        store_64(slot, at >> 2, uvec2(pack_halves(bits[0], bits[1]), pack_halves(bits[2], bits[3])));
    } else {
        store_32(slot, at >> 2, pack_bytes(bits));
    }
}

FN float decode_one(int type, uint bits) {
    if (type == type_float32) return uintBitsToFloat(bits);
    if (type == type_float16) return from_half(bits);
    if (type == type_bfloat16) return uintBitsToFloat(bits << 16);
    return float(type == type_int8 ? int(bits << 24) >> 24 : int(bits));
}

// As core/convert.h does it.
FN uint encode_one(int type, float x) {
    uint bits = floatBitsToUint(x);
    bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    if (type == type_float32) return bits;
    if (type == type_float16) return to_half(x);
    if (type == type_bfloat16) return is_nan ? (bits >> 16) | 0x40U : (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
    if (is_nan) return 0U;
    if (type == type_int8) return uint(int(min(max(x, -128.0F), 127.0F))) & 255U;
    return x >= 2147483648.0F ? 0x7fffffffU : uint(int(max(x, -2147483648.0F)));
}

FN vec4 decode(int type, uvec4 bits) {
    return vec4(decode_one(type, bits[0]), decode_one(type, bits[1]), decode_one(type, bits[2]),
                decode_one(type, bits[3]));
}

FN uvec4 encode(int type, vec4 x) {
    return uvec4(encode_one(type, x[0]), encode_one(type, x[1]), encode_one(type, x[2]), encode_one(type, x[3]));
}

// Columns from `column` on, of the row that starts at `row_at`. `count` is how many the row has left.
FN vec4 load_quad(int slot, int format, int row_at, int column, int count) {
    return decode(type_of(format), load_bits(slot, format, row_at + column * step_of(slot), step_of(slot), count));
}

FN void store_quad(int format, int row_at, int column, int count, vec4 x) {
    int step = step_of(result_slot);
    store_bits(result_slot, format, row_at + column * step, step, count, encode(type_of(format), x));
}

FN float load_float(int slot, int at) { return uintBitsToFloat(load_32(slot, at)); }
FN int table_int(int at) { return int(load_32(tables_slot, at)); }

FN vec4 keep_first(vec4 x, int count, float fill) {
    return vec4(count > 0 ? x[0] : fill, count > 1 ? x[1] : fill, count > 2 ? x[2] : fill, count > 3 ? x[3] : fill);
}

FN float sum_of(vec4 x) { return (x[0] + x[1]) + (x[2] + x[3]); }
FN vec4 exp_of(vec4 x) { return vec4(exp(x[0]), exp(x[1]), exp(x[2]), exp(x[3])); }

// The int8 codes of x * scale, still as floats.
FN vec4 quantized(vec4 x, float scale) {
    UNROLL for (int i = 0; i < 4; ++i) x[i] = round_away(min(max(x[i] * scale, -127.0F), 127.0F));
    return x;
}
