#pragma once

#include "layer/cpu/kernels/elementwise.h"

namespace dunnock::cpu::DUNNOCK_TIER {

// What a column's sums start from. Without a scale that is the bias, which then costs nothing.
template <typename Lanes>
DUNNOCK_INLINE Vec first_sum(const Epilogue& e, Index column, Lanes part) {
    return e.bias != nullptr && e.scale == nullptr ? load(e.bias + column, part) : 0.0F;
}

// For a product with one column, whose rows are the lanes. It does only the scale and the bias.
DUNNOCK_INLINE void store_column(const Epilogue& e, Index line, Index row, Vec sums, Part part) {
    const Vec scale = e.scale != nullptr ? *e.scale : 1, bias = e.bias != nullptr ? *e.bias : 0;
    store(static_cast<float*>(e.out) + line * e.out_line_pitch + row * e.out_pitch, e.out_pitch, sums * scale + bias,
          part);
}

// The stages of an Epilogue that a kernel has code of its own for. Each includes those before it. For the others, and
// for any gate, its tile goes through the stack to code that all kernels share.
enum class Stages { none, floats, codes };

template <int Rows, int Vectors>
DUNNOCK_INLINE void copy_tile(const Vec (&from)[Rows][Vectors], Vec (&to)[Rows][Vectors]) {
    DUNNOCK_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) to[i / Vectors][i % Vectors] = from[i / Vectors][i % Vectors];
}

// Calls visit(sum, its place in memory, lanes) for the first `rows` rows of a tile.
template <int Rows, int Vectors, typename Element, typename Lanes, typename Visit>
DUNNOCK_INLINE void for_each_in_memory(Vec (&sums)[Rows][Vectors], Element* first, Index pitch, Lanes last, int rows,
                                       Visit visit) {
    DUNNOCK_UNROLL
    for (int r = 0; r < Rows; ++r, first += pitch) {
        if (r >= rows) break;
        asm("" : "+r"(first));  // or each vector's address is computed from the start
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            Element* at = first + v * lanes;
            v + 1 < Vectors ? visit(sums[r][v], at, Whole{}) : visit(sums[r][v], at, last);
        }
    }
}

template <int Rows, int Vectors, typename Lanes>
DUNNOCK_INLINE void add_residual(Vec (&sums)[Rows][Vectors], const float* first, Index pitch, Lanes last, int rows) {
    for_each_in_memory(sums, first, pitch, last, rows,
                       [](Vec& sum, const float* from, auto part)
                           DUNNOCK_INLINE_LAMBDA { sum = sum + load(from, part); });
}

// `first` is the tile's corner in the output.
template <Stages Has, int Rows, int Vectors, typename Lanes>
DUNNOCK_INLINE void store_tile(Vec (&sums)[Rows][Vectors], const Epilogue& e, Index first, Lanes last, int rows) {
    if (Has == Stages::codes && e.quantizes) {
        const Vec scale = e.code_scale, low = e.low, high = e.high;
        for_each_in_memory(sums, static_cast<std::int8_t*>(e.out) + first, e.out_pitch, last, rows,
                           [&](Vec sum, std::int8_t* to, auto part) DUNNOCK_INLINE_LAMBDA {
                               store_codes(to, codes_of(sum * scale, low, high), Part(part.count));
                           });
    } else if (stores_bfloat16 && e.rounds) {
        for_each_in_memory(sums, static_cast<std::uint16_t*>(e.out) + first, e.out_pitch, last, rows,
                           [](Vec sum, std::uint16_t* to, auto part)
                               DUNNOCK_INLINE_LAMBDA { store_bfloat16(to, sum, part); });
    } else {
        for_each_in_memory(sums, static_cast<float*>(e.out) + first, e.out_pitch, last, rows,
                           [](Vec sum, float* to, auto part) DUNNOCK_INLINE_LAMBDA { store(to, sum, part); });
    }
}

template <Gate Kind>
DUNNOCK_INLINE Vec gated(Vec x, Vec y, Vec z) {
    if constexpr (Kind == Gate::none) return x;
    return Kind == Gate::swish ? compute<graph::Op::swish>(x, y, z) : compute<graph::Op::hard_swish>(x, y, z);
}

// The stages from the gate on. `first` and `residual` are the tile's corner in the output and the late residual.
template <Gate Kind, int Vectors>
void store_rows(const Vec (*sums)[Vectors], const Epilogue& e, Index first, const float* residual, int last_lanes,
                int rows) {
    const Part last(last_lanes);
    const Vec y = e.gate_y, z = e.gate_z;
    for (; rows > 0; --rows, ++sums, first += e.out_pitch) {
        Vec row[1][Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) row[0][v] = gated<Kind>((*sums)[v], y, z);
        if (residual != nullptr) {
            add_residual(row, residual, 0, last, 1);
            residual += e.residual_pitch;
        }
        store_tile<Stages::codes>(row, e, first, last, 1);
    }
}

template <int Vectors>
[[gnu::noinline]] void store_gated(const Vec (*sums)[Vectors], const Epilogue& e, Index line, Index row, Index column,
                                   int last_lanes, int rows) {
    const auto store = e.gate == Gate::swish        ? store_rows<Gate::swish, Vectors>
                       : e.gate == Gate::hard_swish ? store_rows<Gate::hard_swish, Vectors>
                                                    : store_rows<Gate::none, Vectors>;
    store(
        sums, e, line * e.out_line_pitch + row * e.out_pitch + column,
        e.residual_follows_gate ? e.residual + line * e.residual_line_pitch + row * e.residual_pitch + column : nullptr,
        last_lanes, rows);
}

// Each stage is decided once for the tile, so the sums stay in registers.
template <Stages Has, int Rows, int Vectors, typename Lanes>
DUNNOCK_INLINE void run_stages(Vec (&sums)[Rows][Vectors], const Epilogue& e, Index line, Index row, Index column,
                               Lanes last, int rows) {
    const auto load_vector = [&](const float* from, int v) DUNNOCK_INLINE_LAMBDA {
        return v + 1 < Vectors ? load(from + v * lanes) : load(from + v * lanes, last);
    };
    const auto for_each_sum = [&](auto visit) DUNNOCK_INLINE_LAMBDA {
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) sums[r][v] = visit(sums[r][v], v);
        }
    };

    if (e.scale != nullptr) {
        Vec scale[Vectors], bias[Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            scale[v] = load_vector(e.scale + column, v);
            bias[v] = e.bias != nullptr ? load_vector(e.bias + column, v) : 0.0F;
        }
        for_each_sum([&](Vec sum, int v) DUNNOCK_INLINE_LAMBDA { return sum * scale[v] + bias[v]; });
    }
    if (e.residual != nullptr && !e.residual_follows_gate) {
        add_residual(sums, e.residual + line * e.residual_line_pitch + row * e.residual_pitch + column,
                     e.residual_pitch, last, rows);
    }
    if (e.leaks) {
        Vec slope[Vectors];
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) slope[v] = e.slopes != nullptr ? load_vector(e.slopes + column, v) : e.slope;
        for_each_sum([&](Vec sum, int v) DUNNOCK_INLINE_LAMBDA { return select(sum < 0.0F, sum * slope[v], sum); });
    }
    if (__builtin_expect(e.gate != Gate::none || (Has != Stages::codes && e.quantizes), 0)) {
        Vec held[Rows][Vectors];
        copy_tile(sums, held);
        return store_gated<Vectors>(held, e, line, row, column, last.count, least(rows, Rows));
    }
    if (e.has_low) {
        const Vec low = e.low;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return max(sum, low); });
    }
    if (e.has_high) {
        const Vec high = e.high;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return min(sum, high); });
    }
    store_tile<Has>(sums, e, line * e.out_line_pitch + row * e.out_pitch + column, last, rows);
}

template <int Vectors>
[[gnu::noinline]] void finish_from_memory(const Vec (*sums)[Vectors], const Epilogue& e, Index line, Index row,
                                          Index column, int last_lanes, int rows) {
    if (e.gate != Gate::none && e.scale == nullptr && (e.residual == nullptr || e.residual_follows_gate))
        return store_gated<Vectors>(sums, e, line, row, column, last_lanes, rows);
    constexpr int group = Vectors == 1 ? 4 : Vectors == 2 ? 2 : 1;
    const Part last(last_lanes);
    for (int first = 0; first < rows; first += group) {
        Vec some[group][Vectors];
        DUNNOCK_UNROLL
        for (int i = 0; i < group * Vectors; ++i)
            some[i / Vectors][i % Vectors] = sums[least(first + i / Vectors, rows - 1)][i % Vectors];
        run_stages<Stages::codes>(some, e, line, row + first, column, last, group == 1 ? 1 : rows - first);
    }
}

// Finishes and stores a tile of sums that began as `first_sum`. Its corner is at (line, row, column).
// Its first `rows` rows exist, and `last` is the part of each row's last vector that does.
template <Stages Has, int Rows, int Vectors, typename Lanes>
DUNNOCK_INLINE void finish(Vec (&sums)[Rows][Vectors], const Epilogue& e, Index line, Index row, Index column,
                           Lanes last, int rows = Rows) {
    if (Has != Stages::none) return run_stages<Has>(sums, e, line, row, column, last, rows);
    Vec held[Rows][Vectors];
    copy_tile(sums, held);
    finish_from_memory<Vectors>(held, e, line, row, column, last.count, least(rows, Rows));
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
