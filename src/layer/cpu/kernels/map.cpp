#include "core/convert.h"
#include "layer/cpu/kernels/simd_trig.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using graph::Op;

template <Op>
Vec compute(Vec x, Vec y, Vec z);
#define DUNNOCK_OP(name, expression)                                                              \
    template <>                                                                                   \
    DUNNOCK_INLINE Vec compute<Op::name>(Vec x, [[maybe_unused]] Vec y, [[maybe_unused]] Vec z) { \
        return expression;                                                                        \
    }
#include "graph/elementwise.def"
#undef DUNNOCK_OP

template <Op op>
void map_block(Block<const float> x, Block<const float> y, float z, Block<float> out, int rows, int columns) {
    for (Index row = 0; row < rows; ++row) {
        const float* xs = x.data + row * x.pitch;
        float* results = out.data + row * out.pitch;
        // A y that repeats along the row is read from a vector that never advances, so one loop serves both.
        alignas(Vec) float repeated[lanes];
        const float* ys = y.data + row * y.pitch;
        if (y.stride == 0) {
            store(repeated, *ys);
            ys = repeated;
        }
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            store(results + i, compute<op>(load(xs + i, part), load(ys + i * y.stride, part), z), part);
        });
    }
}

void map(Op op, Block<const float> x, Block<const float> y, float z, Block<float> out, int rows, int columns) {
    static constexpr decltype(&map_block<Op::add>) blocks[] = {
#define DUNNOCK_OP(name, expression) map_block<Op::name>,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
    };
    blocks[static_cast<int>(op)](x, y, z, out, rows, columns);
}

template <typename Visit>
DUNNOCK_INLINE void for_each_vector(int rows, int columns, Visit visit) {
    for (Index row = 0; row < rows; ++row) {
        along(columns, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA { visit(row, i, Part(part.count)); });
    }
}

void widen(DataType type, Block<const void> in, Block<float> out, int rows, int columns) {
    if (type == DataType::float32 && in.stride == 1) {
        for (Index row = 0; row < rows; ++row) {
            const float* from = static_cast<const float*>(in.data) + row * in.pitch;
            along(columns,
                  [&](Index i, auto part) { store(out.data + row * out.pitch + i, load(from + i, part), part); });
        }
        return;
    }
    if (type == DataType::float32 && in.stride == 0) {
        for (Index row = 0; row < rows; ++row) {
            const Vec x = static_cast<const float*>(in.data)[row * in.pitch];
            along(columns, [&](Index i, auto part) { store(out.data + row * out.pitch + i, x, part); });
        }
        return;
    }
    if (type == DataType::int8 && in.stride == 1) {
        const auto* codes = static_cast<const std::int8_t*>(in.data);
        return for_each_vector(rows, columns, [&](Index row, Index i, Part part) DUNNOCK_INLINE_LAMBDA {
            store(out.data + row * out.pitch + i, to_floats(load_codes(codes + row * in.pitch + i, part)), part);
        });
    }
    for_each_vector(rows, columns, [&](Index row, Index i, Part part) DUNNOCK_INLINE_LAMBDA {
        const Index first = row * in.pitch + i * in.stride;
        Vec x = 0.0F;
        if (type == DataType::float32 || type == DataType::int32) {
            x = load(static_cast<const float*>(in.data) + first, in.stride, part);
            if (type == DataType::int32) x = to_floats(reinterpret_cast<Ints>(x.v));
        } else if (type == DataType::bfloat16 && in.stride == 1) {
            x = from_bits(__builtin_convertvector(
                              load_lanes<Halves>(static_cast<const std::uint16_t*>(in.data) + first, part), Words)
                          << 16);
        } else if (type == DataType::float16 && in.stride == 1 && part.count == lanes) {
            x = load_float16(static_cast<const std::uint16_t*>(in.data) + first);
        } else {
            for (int lane = 0; lane < part.count; ++lane)
                x.v[lane] = load_element(in.data, type, first + lane * in.stride);
        }
        store(out.data + row * out.pitch + i, x, part);
    });
}

constexpr bool narrows_to_float16 = lanes > 4 || registers >= 32;

DUNNOCK_INLINE void store_float16([[maybe_unused]] void* to, [[maybe_unused]] Vec x) {
#if defined(__AVX512F__)
    write(to, _mm512_cvtps_ph(x.v, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__F16C__)
    write(to, _mm256_cvtps_ph(x.v, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    write(to, vcvt_f16_f32(x.v));
#endif
}

void narrow(DataType type, Block<const float> in, Block<void> out, int rows, int columns) {
    if (type == DataType::float16 && out.stride == 1 && rows == 1 && columns % lanes == 0 && narrows_to_float16) {
        for (Index i = 0; i < columns; i += lanes)
            store_float16(static_cast<std::uint16_t*>(out.data) + i, load(in.data + i));
        return;
    }
    for_each_vector(rows, columns, [&](Index row, Index i, Part part) DUNNOCK_INLINE_LAMBDA {
        const Index first = row * out.pitch + i * out.stride;
        const Vec x = load(in.data + row * in.pitch + i, part);
        if (type == DataType::float32) {
            store(static_cast<float*>(out.data) + first, out.stride, x, part);
        } else if (type == DataType::int8 && out.stride == 1) {
            store_codes(static_cast<std::int8_t*>(out.data) + first, truncated(min(127.0F, max(-128.0F, x))), part);
        } else if (type == DataType::float16 && out.stride == 1 && part.count == lanes && narrows_to_float16) {
            store_float16(static_cast<std::uint16_t*>(out.data) + first, x);
        } else if (type == DataType::bfloat16 && out.stride == 1) {
            const Words nearest = bits_of(x) + 0x7fffU + (bits_of(x) >> 16 & 1U),
                        bits = x == x ? nearest : bits_of(x) | 0x400000U;
            store_lanes(static_cast<std::uint16_t*>(out.data) + first, __builtin_convertvector(bits >> 16, Halves),
                        part);
        } else {
            for (int lane = 0; lane < part.count; ++lane)
                store_element(out.data, type, first + lane * out.stride, x.v[lane]);
        }
    });
}

}  // namespace

void add_map(Kernels& kernels) {
    kernels.map = map;
    kernels.widen = widen;
    kernels.narrow = narrow;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
