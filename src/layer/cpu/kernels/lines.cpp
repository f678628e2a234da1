#include "layer/cpu/kernels/simd_math.h"

// Kernels that work along an axis. A vector holds either neighbours in one line, or one element each of several lines.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using graph::ReduceKind;

template <ReduceKind Kind>
struct Fold {
    static constexpr float identity = Kind == ReduceKind::product ? 1
                                      : Kind == ReduceKind::max   ? -largest_float
                                      : Kind == ReduceKind::min   ? largest_float
                                                                  : 0;
    DUNNOCK_INLINE static Vec term(Vec x) {
        if (Kind == ReduceKind::sum_abs || Kind == ReduceKind::max_abs) return abs(x);
        return Kind == ReduceKind::sum_squares ? x * x : x;
    }
    DUNNOCK_INLINE static Vec combine(Vec total, Vec x) {
        if (Kind == ReduceKind::max || Kind == ReduceKind::max_abs) return max(total, x);
        return Kind == ReduceKind::min ? min(total, x) : Kind == ReduceKind::product ? total * x : total + x;
    }

    // Of item(0) to item(count - 1). Four chains hide the latency, and summing in blocks keeps long sums accurate.
    template <typename Item>
    DUNNOCK_INLINE static Vec of_items(Index count, Item item) {
        Vec total = identity;
        Index i = 0;
        while (i + 4 <= count) {
            Vec chains[4] = {identity, identity, identity, identity};
            for (const Index end = least(count, i + 256); i + 4 <= end; i += 4) {
                DUNNOCK_UNROLL
                for (int k = 0; k < 4; ++k) chains[k] = combine(chains[k], term(item(i + k)));
            }
            total = combine(total, combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])));
        }
        for (; i < count; ++i) total = combine(total, term(item(i)));
        return total;
    }

    // Of one line, in every lane. `element(first, part)` gives a vector of it.
    template <typename Element>
    DUNNOCK_INLINE static Vec of_line(Index length, Element element) {
        Vec total =
            of_items(length / lanes, [&](Index i) DUNNOCK_INLINE_LAMBDA { return element(i * lanes, Whole{}); });
        if (const Part tail(length % lanes); tail.count > 0) {
            total = combine(total, select(tail.present(), term(element(length - tail.count, tail)), identity));
        }
        return across_lanes(total, [](Vec a, Vec b) { return combine(a, b); });
    }
};

bool runs_along_lines(const Lines& l) { return l.count == 1 || (l.in_step == 1 && l.in_line_step != 1); }

// `Dense` promises that vectors load directly, which keeps that test out of the loops.
template <ReduceKind Kind, bool Dense = false>
void reduce_lines(float scale, const Lines l, const float* centre, Index centre_step) {
    const Index lane_step = Dense ? 1 : runs_along_lines(l) ? l.in_step : l.in_line_step;
    if (!Dense && lane_step == 1) return reduce_lines<Kind, true>(scale, l, centre, centre_step);
    if (runs_along_lines(l)) {
        for (Index line = 0; line < l.count; ++line) {
            const float* in = l.in + line * l.in_line_step;
            const Vec shift = centre != nullptr ? centre[line * centre_step] : 0.0F;
            const auto element = [&](Index i, auto part) { return load(in + i * lane_step, lane_step, part) - shift; };
            l.out[line * l.out_line_step] = Fold<Kind>::of_line(l.length, element).v[0] * scale;
        }
        return;
    }
    // Rows are taken in bands, so that each is read from memory once and in order however wide it is.
    const Index band = greatest<Index>(64, 4096 / l.count);
    for (Index first = 0; first < l.length; first += band) {
        const Index count = least(band, l.length - first);
        for (Index line = 0; line < l.count; line += lanes) {
            const Part part(l.count - line);
            const float* in = l.in + line * l.in_line_step + first * l.in_step;
            float* out = l.out + line * l.out_line_step;
            const Vec shift = centre != nullptr ? load(centre + line * centre_step, centre_step, part) : 0.0F;
            Vec total =
                Fold<Kind>::of_items(count, [&](Index i) { return load(in + i * l.in_step, lane_step, part) - shift; });
            if (first > 0) total = Fold<Kind>::combine(load(out, l.out_line_step, part), total);
            store(out, l.out_line_step, first + count == l.length ? total * scale : total, part);
        }
    }
}

void reduce(ReduceKind kind, float scale, const Lines& lines, const float* centre, Index centre_step) {
    using enum ReduceKind;
    switch (kind) {
        case sum: return reduce_lines<sum>(scale, lines, centre, centre_step);
        case sum_abs: return reduce_lines<sum_abs>(scale, lines, centre, centre_step);
        case sum_squares: return reduce_lines<sum_squares>(scale, lines, centre, centre_step);
        case product: return reduce_lines<product>(scale, lines, centre, centre_step);
        case max: return reduce_lines<max>(scale, lines, centre, centre_step);
        case min: return reduce_lines<min>(scale, lines, centre, centre_step);
        case max_abs: return reduce_lines<max_abs>(scale, lines, centre, centre_step);
    }
}

using Sum = Fold<ReduceKind::sum>;
using Max = Fold<ReduceKind::max>;

// A lane for each line, whose elements are read and written once.
void softmax_of_short_lines(const Lines& l) {
    for (Index line = 0; line < l.count; line += lanes) {
        const Part part(l.count - line);
        Vec values[8], peak = -largest_float, total = 0.0F;
        for (Index i = 0; i < l.length; ++i) {
            values[i] = load(l.in + line * l.in_line_step + i * l.in_step, l.in_line_step, part);
            peak = max(peak, values[i]);
        }
        for (Index i = 0; i < l.length; ++i) total = total + (values[i] = exp2((values[i] - peak) * log2_of_e));
        for (Index i = 0; i < l.length; ++i)
            store(l.out + line * l.out_line_step + i * l.out_step, l.out_line_step, values[i] / total, part);
    }
}

void softmax(const Lines& lines) {
    const Lines l = lines;
    if (l.length <= 8 && l.count >= 8) return softmax_of_short_lines(l);
    if (runs_along_lines(l) && l.in_step == 1 && l.out_step == 1) {
        for (Index line = 0; line < l.count; ++line) {
            const float* in = l.in + line * l.in_line_step;
            float* out = l.out + line * l.out_line_step;
            const Vec peak = Max::of_line(l.length, [&](Index i, auto part) { return load(in + i, part); });
            const Vec total = Sum::of_line(l.length, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
                const Vec power = exp2((load(in + i, part) - peak) * log2_of_e);
                store(out + i, power, part);
                return power;
            });
            const Vec factor = 1.0F / total;
            along(l.length, [&](Index i, auto part) { store(out + i, load(out + i, part) * factor, part); });
        }
        return;
    }
    for (Index line = 0; line < l.count; line += lanes) {
        const Part part(l.count - line);
        const float* in = l.in + line * l.in_line_step;
        float* out = l.out + line * l.out_line_step;
        const Vec peak =
            Max::of_items(l.length, [&](Index i) { return load(in + i * l.in_step, l.in_line_step, part); });
        const Vec factor = 1.0F / Sum::of_items(l.length, [&](Index i) {
                               const Vec power =
                                   exp2((load(in + i * l.in_step, l.in_line_step, part) - peak) * log2_of_e);
                               store(out + i * l.out_step, l.out_line_step, power, part);
                               return power;
                           });
        for (Index i = 0; i < l.length; ++i) {
            float* at = out + i * l.out_step;
            store(at, l.out_line_step, load(at, l.out_line_step, part) * factor, part);
        }
    }
}

constexpr int last_lane(int /*lane*/) { return lanes - 1; }
template <int Distance>
constexpr int earlier_lane(int lane) {
    return lane >= Distance ? lane - Distance : lanes;
}

template <int Distance = 1>
DUNNOCK_INLINE Vec running_sums(Vec x) {
    if constexpr (Distance < lanes) return running_sums<2 * Distance>(x + shuffle<earlier_lane<Distance>>(x, 0.0F));
    return x;
}

void scan(const Lines& lines) {
    const Lines l = lines;
    if (l.in_step == 1 && l.out_step == 1 && l.length >= lanes) {
        for (Index line = 0; line < l.count; ++line) {
            Vec before = 0.0F;
            along(l.length, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
                const Vec sums = running_sums(load(l.in + line * l.in_line_step + i, part));
                store(l.out + line * l.out_line_step + i, before + sums, part);
                before = before + shuffle<last_lane>(sums, sums);
            });
        }
        return;
    }
    if (l.in_line_step != 1 || l.out_line_step != 1) {
        for (Index line = 0; line < l.count; ++line) {
            float total = 0;
            for (Index i = 0; i < l.length; ++i) {
                l.out[line * l.out_line_step + i * l.out_step] = total += l.in[line * l.in_line_step + i * l.in_step];
            }
        }
        return;
    }
    for (Index i = 0; i < l.length; ++i) {
        float* out = l.out + i * l.out_step;
        along(l.count, [&](Index line, auto part) {
            const Vec before = i > 0 ? load(out - l.out_step + line, part) : 0.0F;
            store(out + line, before + load(l.in + i * l.in_step + line, part), part);
        });
    }
}

void normalize(bool centred, float epsilon, const Lines& lines) {
    const Lines l = lines;
    const auto length = static_cast<float>(l.length);
    for (Index line = 0; line < l.count; ++line) {
        const float* in = l.in + line * l.in_line_step;
        float* out = l.out + line * l.out_line_step;
        Vec mean = 0.0F;
        if (centred) mean = Sum::of_line(l.length, [&](Index i, auto part) { return load(in + i, part); }) / length;
        const auto deviation = [&](Index i, auto part) { return load(in + i, part) - mean; };
        const Vec factor = 1.0F / sqrt(Fold<ReduceKind::sum_squares>::of_line(l.length, deviation) / length + epsilon);
        along(l.length, [&](Index i, auto part) { store(out + i, deviation(i, part) * factor, part); });
    }
}

}  // namespace

void add_lines(Kernels& kernels) {
    kernels.reduce = reduce;
    kernels.softmax = softmax;
    kernels.scan = scan;
    kernels.normalize = normalize;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
