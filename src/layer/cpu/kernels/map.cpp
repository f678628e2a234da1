#include "core/convert.h"
#include "layer/cpu/kernels/elementwise.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using graph::Op;

// A row of an operand. One that repeats is read from a vector that never advances, so one loop serves both.
class OperandRow {
public:
    DUNNOCK_INLINE OperandRow(Block<const float> block, Index row, Floats& room)
        : data_(block.data + row * block.pitch), stride_(block.stride) {
        if (stride_ != 0) return;
        room = Vec(*data_).v;
        data_ = reinterpret_cast<const float*>(&room);
    }
    template <typename Lanes>
    DUNNOCK_INLINE Vec at(Index i, Lanes part) const {
        return load(data_ + i * stride_, part);
    }

private:
    const float* data_;
    Index stride_;
};

// These get no second copy of their code for whole vectors.
constexpr bool is_bulky_and_rare(Op op) {
    using enum Op;
    for (const Op each : {logaddexp, atan2, ratan2, tanhshrink, expm1, log1p, log10, lgamma, tan, asin, acos, atan,
                          sinh, cosh, asinh, acosh, atanh}) {
        if (op == each) return true;
    }
    return false;
}

template <Op op>
void map_block(Block<const float> x, Block<const float> y, float z, Block<float> out, int rows, int columns) {
    for (Index row = 0; row < rows; ++row) {
        const float* xs = x.data + row * x.pitch;
        float* results = out.data + row * out.pitch;
        Floats room;
        const OperandRow ys(y, row, room);
        const auto apply = [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store(results + i, compute<op>(load(xs + i, part), ys.at(i, part), z), part);
        };
        if constexpr (is_bulky_and_rare(op)) {
            for (Index i = 0; i < columns; i += lanes) apply(i, Part(columns - i));
        } else {
            along(columns, apply);
        }
    }
}

void affine(Block<const float> x, Block<const float> scale, Block<const float> shift, Block<float> out, int rows,
            int columns) {
    for (Index row = 0; row < rows; ++row) {
        Floats rooms[2];
        const OperandRow scales(scale, row, rooms[0]), shifts(shift, row, rooms[1]);
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store(out.data + row * out.pitch + i,
                  load(x.data + row * x.pitch + i, part) * scales.at(i, part) + shifts.at(i, part), part);
        });
    }
}

void quantize(Block<const float> x, Block<const float> scale, Block<std::int8_t> out, int rows, int columns) {
    for (Index row = 0; row < rows; ++row) {
        Floats room;
        const OperandRow scales(scale, row, room);
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store_codes(out.data + row * out.pitch + i,
                        codes_of(load(x.data + row * x.pitch + i, part) * scales.at(i, part)), Part(part.count));
        });
    }
}

void map(Op op, Block<const float> x, Block<const float> y, float z, Block<float> out, int rows, int columns) {
    static constexpr decltype(&map_block<Op::add>) blocks[] = {
#define DUNNOCK_OP(name, expression) map_block<Op::name>,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    };
    // One base for all needs only one logarithm.
    if (op == Op::rpow && y.stride == 0 && y.pitch == 0 && *y.data >= 0x1p-126F && *y.data < infinity && *y.data != 1) {
        const float logarithm = __builtin_logf(*y.data);
        map_block<Op::mul>(x, {&logarithm, 0, 0}, z, out, rows, columns);
        return map_block<Op::exp>({out.data, out.pitch}, y, z, out, rows, columns);
    }
    blocks[static_cast<int>(op)](x, y, z, out, rows, columns);
}

DUNNOCK_INLINE Halves load_halves(const std::uint16_t* from, Whole /*whole*/) { return read<Halves>(from); }
DUNNOCK_INLINE void store_halves(std::uint16_t* to, Halves x, Whole /*whole*/) { write(to, x); }
#if defined(__AVX512F__)
DUNNOCK_INLINE Halves load_halves(const std::uint16_t* from, Part part) {
    return reinterpret_cast<Halves>(_mm256_maskz_loadu_epi16(part.mask, from));
}
DUNNOCK_INLINE void store_halves(std::uint16_t* to, Halves x, Part part) {
    _mm256_mask_storeu_epi16(to, part.mask, reinterpret_cast<__m256i>(x));
}
#else
DUNNOCK_INLINE Halves load_halves(const std::uint16_t* from, Part part) { return load_lanes<Halves>(from, part); }
DUNNOCK_INLINE void store_halves(std::uint16_t* to, Halves x, Part part) { store_lanes(to, x, part); }
#endif

DUNNOCK_INLINE Vec from_halves(DataType type, Halves x) {
    if (type == DataType::float16) return load_float16(&x);
#if defined(__AVX512F__)
    return from_bits(reinterpret_cast<Words>(_mm512_cvtepu16_epi32(reinterpret_cast<__m256i>(x))) << 16);
#else
    return from_bits(__builtin_convertvector(x, Words) << 16);
#endif
}

// `value_of(start of the row, column, lanes)` gives a vector of the input.
template <typename Value>
DUNNOCK_INLINE void widen_rows(Index pitch, Block<float> out, int rows, int columns, Value value_of) {
    for (Index row = 0; row < rows; ++row) {
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store(out.data + row * out.pitch + i, value_of(row * pitch, i, part), part);
        });
    }
}

void widen(DataType type, Block<const void> in, Block<float> out, int rows, int columns) {
    const auto* floats = static_cast<const float*>(in.data);
    const auto each = [&](auto value_of) DUNNOCK_INLINE_LAMBDA { widen_rows(in.pitch, out, rows, columns, value_of); };
    if (type == DataType::float32 && in.stride == 0)
        return each([&](Index row, Index /*i*/, auto /*part*/) { return Vec(floats[row]); });
    if (type == DataType::float32 && in.stride == 1)
        return each([&](Index row, Index i, auto part) { return load(floats + row + i, part); });
    if (type == DataType::float32 || type == DataType::int32) {
        return each([&](Index row, Index i, auto part) {
            const Vec x = load(floats + row + i * in.stride, in.stride, part);
            return type == DataType::int32 ? to_floats(reinterpret_cast<Ints>(x.v)) : x;
        });
    }
    if (in.stride != 1) {
        for (Index row = 0; row < rows; ++row) {
            for (Index i = 0; i < columns; ++i)
                out.data[row * out.pitch + i] = load_element(in.data, type, row * in.pitch + i * in.stride);
        }
        return;
    }
    if (type == DataType::int8) {
        return each([&](Index row, Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            return to_floats(load_codes(static_cast<const std::int8_t*>(in.data) + row + i, Part(part.count)));
        });
    }
    each([&](Index row, Index i, auto part) DUNNOCK_INLINE_LAMBDA {
        return from_halves(type, load_halves(static_cast<const std::uint16_t*>(in.data) + row + i, part));
    });
}

DUNNOCK_INLINE Halves float16_of(Vec x) {
#if defined(__AVX512F__) || defined(__F16C__)
    return reinterpret_cast<Halves>(DUNNOCK_X86(cvtps_ph)(x.v, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    return reinterpret_cast<Halves>(vcvt_f16_f32(x.v));
#else
    Halves halves{};
    for (int lane = 0; lane < lanes; ++lane) halves[lane] = to_float16(x.v[lane]);
    return halves;
#endif
}

DUNNOCK_INLINE Halves bfloat16_of(Vec x) {
    const Words nearest = bits_of(x) + 0x7fffU + (bits_of(x) >> 16 & 1U);
    const Words bits = (x == x ? nearest : bits_of(x) | 0x400000U) >> 16;
#if defined(__AVX512F__)
    return reinterpret_cast<Halves>(_mm512_cvtepi32_epi16(reinterpret_cast<__m512i>(bits)));
#else
    return __builtin_convertvector(bits, Halves);
#endif
}

// `put(where, vector, lanes)` converts and stores.
template <typename Element, typename Put>
DUNNOCK_INLINE void narrow_rows(Block<const float> in, Block<void> out, int rows, int columns, Put put) {
    for (Index row = 0; row < rows; ++row) {
        Element* to = static_cast<Element*>(out.data) + row * out.pitch;
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            put(to + i * out.stride, load(in.data + row * in.pitch + i, part), part);
        });
    }
}

void narrow(DataType type, Block<const float> in, Block<void> out, int rows, int columns) {
    if (type == DataType::float32) {
        return narrow_rows<float>(in, out, rows, columns,
                                  [&](float* to, Vec x, auto part) { store(to, out.stride, x, part); });
    }
    if (type == DataType::int32 || out.stride != 1) {
        for (Index row = 0; row < rows; ++row) {
            for (Index i = 0; i < columns; ++i)
                store_element(out.data, type, row * out.pitch + i * out.stride, in.data[row * in.pitch + i]);
        }
    } else if (type == DataType::int8) {
        narrow_rows<std::int8_t>(in, out, rows, columns, [](std::int8_t* to, Vec x, auto part) DUNNOCK_INLINE_LAMBDA {
            store_codes(to, truncated(min(127.0F, max(-128.0F, x))), Part(part.count));
        });
    } else if (type == DataType::float16) {
        narrow_rows<std::uint16_t>(in, out, rows, columns,
                                   [](std::uint16_t* to, Vec x, auto part)
                                       DUNNOCK_INLINE_LAMBDA { store_halves(to, float16_of(x), part); });
    } else {
        narrow_rows<std::uint16_t>(in, out, rows, columns,
                                   [](std::uint16_t* to, Vec x, auto part)
                                       DUNNOCK_INLINE_LAMBDA { store_halves(to, bfloat16_of(x), part); });
    }
}

// Neighbours are turned where they lie, with each angle in two lanes.
constexpr int doubled_lane(int lane) { return lane / 2; }

void rotate(const Rotation& rotation) {
    const Rotation r = rotation;
    const Vec signs = select((lane_numbers() & 1) == 0, -1.0F, 1.0F);
    for (Index row = 0; row < r.rows; ++row) {
        const float *in = r.in.data + row * r.in.pitch, *cosines = r.cosines.data + row * r.cosines.pitch,
                    *sines = r.sines.data + row * r.sines.pitch;
        float* out = r.out.data + row * r.out.pitch;
        if (r.in.stride == 2) {
            along(2 * Index{r.pairs}, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
                const Part half(part.count / 2);
                const Vec x = load(in + i, part), cos = shuffle<doubled_lane>(load(cosines + (i >> 1), half), 0.0F),
                          sin = shuffle<doubled_lane>(load(sines + (i >> 1), half), 0.0F);
                store(out + i, x * cos + shuffle<partner_lane<1>>(x, x) * (sin * signs), part);
            });
            continue;
        }
        along(r.pairs, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            const Vec a = load(in + i, part), b = load(in + r.in_gap + i, part);
            const Vec cos = load(cosines + i, part), sin = load(sines + i, part);
            store(out + i, a * cos - b * sin, part);
            store(out + r.out_gap + i, a * sin + b * cos, part);
        });
    }
}

}  // namespace

void add_map(Kernels& kernels) {
    kernels.map = map;
    kernels.widen = widen;
    kernels.narrow = narrow;
    kernels.affine = affine;
    kernels.quantize = quantize;
    kernels.rotate = rotate;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
