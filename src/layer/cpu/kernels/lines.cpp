#include "layer/cpu/kernels/simd_math.h"

// Kernels that work along an axis. A vector holds either neighbours in one line, or one element each of several lines.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using graph::ReduceKind;

// Several chains hide the latency of items that are quick to get. A constant kind costs nothing, as all is inlined.
template <int Chains>
struct Fold {
    ReduceKind kind;
    bool exponentiates = false;

    DUNNOCK_INLINE float identity() const {
        return kind == ReduceKind::product ? 1
               : kind == ReduceKind::max   ? -largest_float
               : kind == ReduceKind::min   ? largest_float
                                           : 0;
    }
    DUNNOCK_INLINE Vec term(Vec x) const {
        if (exponentiates) return exp2(x * log2_of_e);
        if (kind == ReduceKind::sum_abs || kind == ReduceKind::max_abs) return abs(x);
        return kind == ReduceKind::sum_squares ? x * x : x;
    }
    DUNNOCK_INLINE Vec combine(Vec total, Vec x) const {
        if (kind == ReduceKind::max || kind == ReduceKind::max_abs) return max(total, x);
        return kind == ReduceKind::min ? min(total, x) : kind == ReduceKind::product ? total * x : total + x;
    }

    // Of item(0) to item(count - 1). Summing in blocks keeps long sums accurate.
    template <typename Item>
    DUNNOCK_INLINE Vec of_items(Index count, Item item) const {
        Vec total = identity();
        Index i = 0;
        while (i + Chains <= count) {
            Vec chains[4] = {identity(), identity(), identity(), identity()};
            for (const Index end = least<Index>(count, i + Index{64} * Chains); i + Chains <= end; i += Chains) {
                DUNNOCK_UNROLL
                for (int k = 0; k < Chains; ++k) chains[k] = combine(chains[k], term(item(i + k)));
            }
            if (Chains > 1) chains[0] = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
            total = combine(total, chains[0]);
        }
        for (; Chains > 1 && i < count; ++i) total = combine(total, term(item(i)));
        return total;
    }

    // Of one line, in every lane. `element(first, part)` gives a vector of it.
    template <typename Element>
    DUNNOCK_INLINE Vec of_line(Index length, Element element) const {
        Vec total =
            of_items(length / lanes, [&](Index i) DUNNOCK_INLINE_LAMBDA { return element(i * lanes, Whole{}); });
        if (const Part tail(length % lanes); tail.count > 0) {
            total = combine(total, select(tail.present(), term(element(length - tail.count, tail)), identity()));
        }
        return across_lanes(total, [&](Vec a, Vec b) DUNNOCK_INLINE_LAMBDA { return combine(a, b); });
    }
};

bool runs_along_lines(const Lines& l) { return l.count == 1 || (l.in_step == 1 && l.in_line_step != 1); }

// `lane_step` is the step between the elements of a vector.
template <int Chains>
DUNNOCK_INLINE void reduce_lines(Fold<Chains> fold, Index lane_step, float scale, const Lines l, const float* centre,
                                 Index centre_step) {
    if (runs_along_lines(l)) {
        for (Index line = 0; line < l.count; ++line) {
            const float* in = l.in + line * l.in_line_step;
            const Vec shift = centre != nullptr ? centre[line * centre_step] : 0.0F;
            const auto element = [&](Index i, auto part) { return load(in + i * lane_step, lane_step, part) - shift; };
            l.out[line * l.out_line_step] = fold.of_line(l.length, element).v[0] * scale;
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
                fold.of_items(count, [&](Index i) { return load(in + i * l.in_step, lane_step, part) - shift; });
            if (first > 0) total = fold.combine(load(out, l.out_line_step, part), total);
            store(out, l.out_line_step, first + count == l.length ? total * scale : total, part);
        }
    }
}

template <ReduceKind Kind>
void reduce_dense(float scale, const Lines& lines, const float* centre, Index centre_step) {
    reduce_lines(Fold<4>{Kind}, 1, scale, lines, centre, centre_step);
}

void reduce(ReduceKind kind, float scale, const Lines& lines, const float* centre, Index centre_step) {
    // Gathering takes most of the time, so one loop serves every kind.
    if (const Index lane_step = runs_along_lines(lines) ? lines.in_step : lines.in_line_step; lane_step != 1)
        return reduce_lines(Fold<1>{kind}, lane_step, scale, lines, centre, centre_step);
    using enum ReduceKind;
    switch (kind) {
        case sum: return reduce_dense<sum>(scale, lines, centre, centre_step);
        case sum_abs: return reduce_dense<sum_abs>(scale, lines, centre, centre_step);
        case sum_squares: return reduce_dense<sum_squares>(scale, lines, centre, centre_step);
        case product: return reduce_dense<product>(scale, lines, centre, centre_step);
        case max: return reduce_dense<max>(scale, lines, centre, centre_step);
        case min: return reduce_dense<min>(scale, lines, centre, centre_step);
        case max_abs: return reduce_dense<max_abs>(scale, lines, centre, centre_step);
    }
}

void sum_exponentials(float scale, const Lines& lines, const float* centre, Index centre_step) {
    const Index lane_step = runs_along_lines(lines) ? lines.in_step : lines.in_line_step;
    reduce_lines(Fold<1>{ReduceKind::sum, true}, lane_step, scale, lines, centre, centre_step);
}

constexpr Fold<4> summing{ReduceKind::sum}, maximum{ReduceKind::max};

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

// Many neighbouring lines, a row at a time. Walking down each column would miss the cache at every element.
void softmax_by_rows(const Lines l) {
    constexpr Index most = 256;
    for (Index first = 0; first < l.count; first += most) {
        const Index count = least(most, l.count - first);
        Vec peaks[most / lanes], totals[most / lanes];
        const auto each = [&](auto visit) DUNNOCK_INLINE_LAMBDA {
            for (Index i = 0; i < l.length; ++i) {
                along(count, [&](Index line, auto part) DUNNOCK_INLINE_LAMBDA {
                    visit(l.in + i * l.in_step + first + line, l.out + i * l.out_step + first + line,
                          static_cast<std::size_t>(line) / lanes, part);
                });
            }
        };
        for (Index k = 0; k < most / lanes; ++k) peaks[k] = -largest_float, totals[k] = 0.0F;
        each([&](const float* in, float* /*out*/, std::size_t k, auto part) {
            peaks[k] = max(peaks[k], load(in, part));
        });
        each([&](const float* in, float* out, std::size_t k, auto part) DUNNOCK_INLINE_LAMBDA {
            const Vec power = exp2((load(in, part) - peaks[k]) * log2_of_e);
            store(out, power, part);
            totals[k] = totals[k] + power;
        });
        for (Vec& total : totals) total = 1.0F / total;
        each([&](const float* /*in*/, float* out, std::size_t k, auto part) {
            store(out, load(out, part) * totals[k], part);
        });
    }
}

void softmax(const Lines& lines) {
    const Lines l = lines;
    if (l.length <= 8 && l.count >= 8) return softmax_of_short_lines(l);
    // Its plain sums are accurate only up to some length.
    if (l.in_line_step == 1 && l.out_line_step == 1 && l.count >= 128 && l.length <= 1024) return softmax_by_rows(l);
    if (runs_along_lines(l) && l.in_step == 1 && l.out_step == 1) {
        for (Index line = 0; line < l.count; ++line) {
            const float* in = l.in + line * l.in_line_step;
            float* out = l.out + line * l.out_line_step;
            const Vec peak = maximum.of_line(l.length, [&](Index i, auto part) { return load(in + i, part); });
            const Vec total = summing.of_line(l.length, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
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
            maximum.of_items(l.length, [&](Index i) { return load(in + i * l.in_step, l.in_line_step, part); });
        const Vec factor = 1.0F / summing.of_items(l.length, [&](Index i) {
            const Vec power = exp2((load(in + i * l.in_step, l.in_line_step, part) - peak) * log2_of_e);
            store(out + i * l.out_step, l.out_line_step, power, part);
            return power;
        });
        // A load that overlaps the store of a short row waits for it, so several rows are loaded first.
        constexpr Index most = 16;
        for (Index first = 0; first < l.length; first += most) {
            float* at = out + first * l.out_step;
            Vec rows[most];
            const Index count = least(most, l.length - first);
            for (Index i = 0; i < count; ++i) rows[i] = load(at + i * l.out_step, l.out_line_step, part);
            for (Index i = 0; i < count; ++i) store(at + i * l.out_step, l.out_line_step, rows[i] * factor, part);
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
    // Totals stay in registers through a band of rows, which is shallow enough to be read in order.
    const Index band = greatest<Index>(4, 2048 / l.count);
    for (Index first = 0; first < l.length; first += band) {
        along(l.count, [&](Index line, auto part) DUNNOCK_INLINE_LAMBDA {
            Vec total = first > 0 ? load(l.out + (first - 1) * l.out_step + line, part) : 0.0F;
            for (Index i = first; i < least<Index>(l.length, first + band); ++i) {
                total = total + load(l.in + i * l.in_step + line, part);
                store(l.out + i * l.out_step + line, total, part);
            }
        });
    }
}

// A lane for each line.
void normalize_across(bool centred, float epsilon, const Lines l) {
    const auto length = static_cast<float>(l.length);
    for (Index line = 0; line < l.count; line += lanes) {
        const Part part(l.count - line);
        const auto element = [&](Index i) { return load(l.in + line + i * l.in_step, part); };
        const Vec mean = centred ? Fold<1>{ReduceKind::sum}.of_items(l.length, element) / length : 0.0F;
        const auto deviation = [&](Index i) { return element(i) - mean; };
        const Vec factor =
            1.0F / sqrt(Fold<1>{ReduceKind::sum_squares}.of_items(l.length, deviation) / length + epsilon);
        for (Index i = 0; i < l.length; ++i) store(l.out + line + i * l.out_step, deviation(i) * factor, part);
    }
}

void normalize(bool centred, float epsilon, const Lines& lines) {
    if (lines.in_step != 1) return normalize_across(centred, epsilon, lines);
    const Lines l = lines;
    const auto length = static_cast<float>(l.length);
    // Each stage takes several lines, whose long chains of latency then overlap.
    const Index most = greatest<Index>(1, least<Index>(8, 2048 / l.length));
    for (Index first = 0; first < l.count; first += most) {
        const Index count = least(most, l.count - first);
        const auto element = [&](Index k, Index i, auto part)
                                 DUNNOCK_INLINE_LAMBDA { return load(l.in + (first + k) * l.in_line_step + i, part); };
        Vec means[8], factors[8];
        for (Index k = 0; k < count; ++k) {
            means[k] = centred
                           ? summing.of_line(l.length, [&](Index i, auto part) { return element(k, i, part); }) / length
                           : 0.0F;
        }
        for (Index k = 0; k < count; ++k) {
            const auto deviation = [&](Index i, auto part) { return element(k, i, part) - means[k]; };
            factors[k] = 1.0F / sqrt(Fold<4>{ReduceKind::sum_squares}.of_line(l.length, deviation) / length + epsilon);
        }
        for (Index k = 0; k < count; ++k) {
            float* out = l.out + (first + k) * l.out_line_step;
            const Vec mean = means[k], factor = factors[k];
            along(l.length, [&](Index i, auto part) { store(out + i, (element(k, i, part) - mean) * factor, part); });
        }
    }
}

}  // namespace

void add_lines(Kernels& kernels) {
    kernels.reduce = reduce;
    kernels.sum_exponentials = sum_exponentials;
    kernels.softmax = softmax;
    kernels.scan = scan;
    kernels.normalize = normalize;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
