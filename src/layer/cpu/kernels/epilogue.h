#pragma once

#include "layer/cpu/kernels/elementwise.h"

namespace dunnock::cpu::DUNNOCK_TIER {

// What a column's sums start from. Without a scale that is the bias, which then costs nothing.
template <typename Lanes>
DUNNOCK_INLINE Vec first_sum(const Epilogue& e, Index column, Lanes part) {
    return e.bias != nullptr && e.scale == nullptr ? load(e.bias + column, part) : 0.0F;
}

// The stages of an Epilogue that a kernel has code of its own for. Each includes those before it. For the others, and
// for any gate, its tile goes through the stack to code that all kernels share.
enum class Stages { none, floats, codes };

template <int Rows, int Vectors>
DUNNOCK_INLINE void copy_tile(const Vec (&from)[Rows][Vectors], Vec (&to)[Rows][Vectors]) {
    DUNNOCK_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) to[i / Vectors][i % Vectors] = from[i / Vectors][i % Vectors];
}

// The stages from the gate on. `first` and `residual` are the tile's corner in the output and the late residual.
template <Gate Kind, int Vectors>
void store_rows(const Vec (*sums)[Vectors], const Epilogue& e, Index first, const float* residual, int last_lanes,
                int rows) {
    const Part last(last_lanes);
    const Vec y = e.gate_y, z = e.gate_z;
    for (; rows > 0; --rows, ++sums, first += e.out_pitch) {
        Vec x[Vectors];
        const auto for_each_vector = [&](auto visit) DUNNOCK_INLINE_LAMBDA {
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v)
                v + 1 < Vectors ? visit(x[v], v * lanes, Whole{}) : visit(x[v], v * lanes, last);
        };
        DUNNOCK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
            x[v] = (*sums)[v];
            if (Kind == Gate::swish) x[v] = compute<graph::Op::swish>(x[v], y, z);
            if (Kind == Gate::hard_swish) x[v] = compute<graph::Op::hard_swish>(x[v], y, z);
        }
        if (residual != nullptr) {
            for_each_vector([&](Vec& sum, Index at, auto part)
                                DUNNOCK_INLINE_LAMBDA { sum = sum + load(residual + at, part); });
            residual += e.residual_pitch;
        }
        if (e.quantizes) {
            const Vec scale = e.code_scale, low = e.low, high = e.high;
            auto* out = static_cast<std::int8_t*>(e.out) + first;
            for_each_vector([&](Vec sum, Index at, auto part) DUNNOCK_INLINE_LAMBDA {
                store_codes(out + at, codes_of(sum * scale, low, high), Part(part.count));
            });
        } else if (stores_bfloat16 && e.rounds) {
            auto* out = static_cast<std::uint16_t*>(e.out) + first;
            for_each_vector([&](Vec sum, Index at, auto part)
                                DUNNOCK_INLINE_LAMBDA { store_bfloat16(out + at, sum, part); });
        } else {
            float* out = static_cast<float*>(e.out) + first;
            for_each_vector([&](Vec sum, Index at, auto part) DUNNOCK_INLINE_LAMBDA { store(out + at, sum, part); });
        }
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
    // Of the rows that exist, each with its memory.
    const auto for_each_in_memory = [&](auto* first, Index pitch, auto visit) DUNNOCK_INLINE_LAMBDA {
        DUNNOCK_UNROLL
        for (int r = 0; r < Rows; ++r) {
            if (r >= rows) break;
            DUNNOCK_UNROLL
            for (int v = 0; v < Vectors; ++v) visit(sums[r][v], first + r * pitch, v);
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
        for_each_in_memory(e.residual + line * e.residual_line_pitch + row * e.residual_pitch + column,
                           e.residual_pitch, [&](Vec& sum, const float* residual, int v) DUNNOCK_INLINE_LAMBDA {
                               sum = sum + load_vector(residual, v);
                           });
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
    const Index first = line * e.out_line_pitch + row * e.out_pitch + column;
    if (Has == Stages::codes && e.quantizes) {
        const Vec scale = e.code_scale, low = e.low, high = e.high;
        return for_each_in_memory(static_cast<std::int8_t*>(e.out) + first, e.out_pitch,
                                  [&](Vec sum, std::int8_t* out, int v) DUNNOCK_INLINE_LAMBDA {
                                      const Ints codes = codes_of(sum * scale, low, high);
                                      store_codes(out + v * lanes, codes, Part(v + 1 < Vectors ? lanes : last.count));
                                  });
    }
    if (e.has_low) {
        const Vec low = e.low;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return max(sum, low); });
    }
    if (e.has_high) {
        const Vec high = e.high;
        for_each_sum([&](Vec sum, int) DUNNOCK_INLINE_LAMBDA { return min(sum, high); });
    }
    if (stores_bfloat16 && e.rounds) {
        return for_each_in_memory(static_cast<std::uint16_t*>(e.out) + first, e.out_pitch,
                                  [&](Vec sum, std::uint16_t* out, int v) DUNNOCK_INLINE_LAMBDA {
                                      v + 1 < Vectors ? store_bfloat16(out + v * lanes, sum, Whole{})
                                                      : store_bfloat16(out + v * lanes, sum, last);
                                  });
    }
    for_each_in_memory(static_cast<float*>(e.out) + first, e.out_pitch,
                       [&](Vec sum, float* out, int v) DUNNOCK_INLINE_LAMBDA {
                           v + 1 < Vectors ? store(out + v * lanes, sum) : store(out + v * lanes, sum, last);
                       });
}

template <int Vectors>
[[gnu::noinline]] void finish_from_memory(const Vec (*sums)[Vectors], const Epilogue& e, Index line, Index row,
                                          Index column, int last_lanes, int rows) {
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
