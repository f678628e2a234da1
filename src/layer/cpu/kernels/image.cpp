#include "layer/cpu/kernels/simd_math.h"

// Pooling and resampling. A vector holds the channels of a pixel, or in a Lookup the pixels of a channel.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// Vectors of one output pixel at once, so that the walk over its window is shared.
// A window has one plane of `Rows` rows, or any shape if that is 0.
template <bool Max, int Rows, int Vectors>
DUNNOCK_INLINE void pool_pixel(const PoolRow& r, const graph::PoolSpan& span, Index channel, float* out) {
    const Part last(r.channels - channel - (Vectors - 1) * lanes);
    constexpr int loads = greatest(Rows, 1) * Vectors;
    Vec totals[Vectors];
    DUNNOCK_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[v] = Max ? -largest_float : 0.0F;
    for (Index plane = 0; plane < (Rows > 0 ? 1 : r.planes); ++plane) {
        for (Index row = 0; row < (Rows > 0 ? 1 : r.rows); ++row) {
            const float* pixels = r.first_row + plane * r.plane_pitch + row * r.row_pitch + channel;
            for (Index x = span.begin; x < span.end; ++x) {
                DUNNOCK_UNROLL
                for (int i = 0; i < loads; ++i) {
                    const int v = i % Vectors;
                    const float* at = pixels + i / Vectors * r.row_pitch + x * r.pixel_pitch + v * lanes;
                    const Vec input = v + 1 < Vectors ? load(at) : load(at, last);
                    totals[v] = Max ? max(totals[v], input) : totals[v] + input;
                }
            }
        }
    }
    DUNNOCK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
        const Vec result = Max ? totals[v] : totals[v] * (r.weight * span.weight);
        v + 1 < Vectors ? store(out + channel + v * lanes, result) : store(out + channel + v * lanes, result, last);
    }
}

template <bool Max, int Rows>
void pool_row(const PoolRow r) {
    for (Index x = 0; x < r.outputs; ++x) {
        const graph::PoolSpan span = r.spans[x];
        float* out = r.out + x * r.out_pitch;
        Index channel = 0;
        for (; channel + 3 * lanes < r.channels; channel += 4 * lanes) pool_pixel<Max, Rows, 4>(r, span, channel, out);
        for (; channel + lanes < r.channels; channel += 2 * lanes) pool_pixel<Max, Rows, 2>(r, span, channel, out);
        if (channel < r.channels) pool_pixel<Max, Rows, 1>(r, span, channel, out);
    }
}

void pool(const PoolRow& row) {
    const bool max = row.kind == graph::PoolKind::max;
    if (row.planes == 1 && row.rows == 1) return max ? pool_row<true, 1>(row) : pool_row<false, 1>(row);
    if (row.planes == 1 && row.rows == 3 && max) return pool_row<true, 3>(row);
    max ? pool_row<true, 0>(row) : pool_row<false, 0>(row);
}

template <bool Max>
void halve_plane(Block<const float> in, Block<float> out, int rows, int columns) {
    for (Index y = 0; y < rows; ++y) {
        const float *upper = in.data + 2 * y * in.pitch, *lower = upper + in.pitch;
        along(columns, [&](Index x, auto part) DUNNOCK_INLINE_LAMBDA {
            const auto down = [&](Index k) DUNNOCK_INLINE_LAMBDA {
                const Part some(2 * Index{part.count} - k);
                const auto at = [&](const float* row) {
                    return part.count == lanes ? load(row + 2 * x + k) : load(row + 2 * x + k, some);
                };
                return Max ? max(max(-largest_float, at(upper)), at(lower)) : at(upper) + at(lower);
            };
            const Vec a = down(0), b = down(lanes);
            const Vec left = shuffle<unzip_lane<0>>(a, b), right = shuffle<unzip_lane<1>>(a, b);
            store(out.data + y * out.pitch + x, Max ? max(left, right) : (left + right) * 0.25F, part);
        });
    }
}

void halve(graph::PoolKind kind, Block<const float> in, Block<float> out, int rows, int columns) {
    (kind == graph::PoolKind::max ? halve_plane<true> : halve_plane<false>)(in, out, rows, columns);
}

#if defined(__AVX2__)
// Pixels of up to four channels, as in an image or a flow, for which a full-width access would span cache lines.
template <int Taps>
void blend_narrow(const Blend b) {
    const __m128i mask = _mm_cmplt_epi32(_mm_setr_epi32(0, 1, 2, 3), _mm_set1_epi32(b.channels));
    // A whole store may spill into the pixels that are written next.
    const Index spilling = b.out_pitch == b.channels ? b.outputs - 3 : 0;
    for (Index p = 0; p < b.outputs; ++p) {
        __m128 total{};
        DUNNOCK_UNROLL
        for (Index t = 0; t < Taps; ++t) {
            const Index i = p * b.output_step + t * b.tap_step;
            total += _mm_maskload_ps(b.in + b.sources[i] * b.pixel_pitch, mask) * b.weights[i];
        }
        p < spilling ? write(b.out + p * b.out_pitch, total) : _mm_maskstore_ps(b.out + p * b.out_pitch, mask, total);
    }
}
#endif

// Pixels that are one register of some width each.
template <int Taps, typename Pixel>
void blend_whole(const Blend b) {
    for (Index p = 0; p < b.outputs; ++p) {
        Pixel total{};
        DUNNOCK_UNROLL
        for (Index t = 0; t < Taps; ++t) {
            const Index i = p * b.output_step + t * b.tap_step;
            total += read<Pixel>(b.in + b.sources[i] * b.pixel_pitch) * b.weights[i];
        }
        write(b.out + p * b.out_pitch, total);
    }
}

// Returns whether the pixels were such.
template <int Taps>
bool blend_if_whole(const Blend& b) {
    if (b.channels == 1) return blend_whole<Taps, float>(b), true;
    if (b.channels == lanes) return blend_whole<Taps, Floats>(b), true;
#if defined(__AVX2__)
    using HalfFloats = float __attribute__((vector_size(lanes * 2)));
    if (b.channels == lanes / 2) return blend_whole<Taps, HalfFloats>(b), true;
    if (b.channels == 4) return blend_whole<Taps, __m128>(b), true;
#endif
    return false;
}

template <int Taps>
void blend_taps(const Blend b) {
    if (blend_if_whole<Taps>(b)) return;
#if defined(__AVX2__)
    if (b.channels <= 4) return blend_narrow<Taps>(b);
#endif
    for (Index p = 0; p < b.outputs; ++p) {
        const float* pixels[Taps];
        Vec weights[Taps];
        DUNNOCK_UNROLL
        for (int t = 0; t < Taps; ++t) {
            pixels[t] = b.in + b.sources[p * b.output_step + t * b.tap_step] * b.pixel_pitch;
            weights[t] = b.weights[p * b.output_step + t * b.tap_step];
        }
        along(b.channels, [&](Index channel, auto part) DUNNOCK_INLINE_LAMBDA {
            Vec total = load(pixels[0] + channel, part) * weights[0];
            DUNNOCK_UNROLL
            for (int t = 1; t < Taps; ++t) total = total + load(pixels[t] + channel, part) * weights[t];
            store(b.out + p * b.out_pitch + channel, total, part);
        });
    }
}

void copy_pixels(const Blend b) {
    for (Index p = 0; p < b.outputs; ++p) {
        const float* pixel = b.in + b.sources[p * b.output_step] * b.pixel_pitch;
        along(b.channels, [&](Index channel, auto part) DUNNOCK_INLINE_LAMBDA {
            store(b.out + p * b.out_pitch + channel, load(pixel + channel, part), part);
        });
    }
}

void blend_any(const Blend b) {
    constexpr Index group = 4;  // vectors that share the reading of the tables
    const Index grouped = b.channels / (group * lanes) * (group * lanes);
    for (Index p = 0; p < b.outputs; ++p) {
        float* out = b.out + p * b.out_pitch;
        const auto pixel = [&](Index i) { return b.in + b.sources[i] * b.pixel_pitch; };
        for (Index channel = 0; channel < grouped; channel += group * lanes) {
            Vec totals[group] = {0.0F, 0.0F, 0.0F, 0.0F};
            for (Index t = 0, i = p * b.output_step; t < b.taps; ++t, i += b.tap_step) {
                DUNNOCK_UNROLL
                for (Index v = 0; v < group; ++v)
                    totals[v] = totals[v] + load(pixel(i) + channel + v * lanes) * b.weights[i];
            }
            DUNNOCK_UNROLL
            for (Index v = 0; v < group; ++v) store(out + channel + v * lanes, totals[v]);
        }
        along(b.channels - grouped, [&](Index channel, auto part) DUNNOCK_INLINE_LAMBDA {
            Vec total = 0.0F;
            for (Index t = 0, i = p * b.output_step; t < b.taps; ++t, i += b.tap_step)
                total = total + load(pixel(i) + grouped + channel, part) * b.weights[i];
            store(out + grouped + channel, total, part);
        });
    }
}

// One channel, from a SampleTaps's tables. Integer loads and stores collect the taps sooner than a gather instruction.
void blend_plane(const Blend b) {
    constexpr Index row = SampleTaps::most_pixels;
    alignas(Floats) float values[SampleTaps::most_taps * row];
    using Bits [[gnu::may_alias]] = volatile std::uint32_t;  // or the compiler packs them into vectors one by one
    for (Index t = 0; t < b.taps; ++t) {
        for (Index first = t * row; first < t * row + b.outputs; first += lanes) {
            DUNNOCK_UNROLL
            for (Index i = first; i < first + lanes; ++i)
                reinterpret_cast<Bits*>(values)[i] = read<std::uint32_t>(b.in + b.sources[i]);
        }
    }
    along(b.outputs, [&](Index p, auto part) DUNNOCK_INLINE_LAMBDA {
        Vec total = load(values + p) * load(b.weights + p);
        for (Index t = 1; t < b.taps; ++t) total = total + load(values + t * row + p) * load(b.weights + t * row + p);
        store(b.out + p, total, part);
    });
}

void blend(const Blend& b) {
    if (b.weights == nullptr) return copy_pixels(b);
    if (b.is_sampled && b.channels == 1 && b.out_pitch == 1) return blend_plane(b);
    switch (b.taps) {
        case 1: return blend_taps<1>(b);
        case 2: return blend_taps<2>(b);
        case 4: return blend_taps<4>(b);
        case 8: return blend_taps<8>(b);
        default: return b.taps == 16 && blend_if_whole<16>(b) ? void() : blend_any(b);
    }
}

// Lane i is from[sources[i]], or anything where that index is negative.
inline Vec pick(const float* from, const int* sources) {
    Floats x{};
    DUNNOCK_UNROLL
    for (int lane = 0; lane < lanes; ++lane) x[lane] = from[greatest(sources[lane], 0)];
    return x;
}

// The same, within two vectors.
DUNNOCK_INLINE Vec pick_nearby(const float* from, const int* sources) {
#if defined(__AVX512F__)
    return _mm512_permutex2var_ps(load(from).v, read<__m512i>(sources), load(from + lanes).v);
#elif defined(__AVX2__)
    return select(read<Ints>(sources) < lanes, _mm256_permutevar8x32_ps(load(from).v, read<__m256i>(sources)),
                  _mm256_permutevar8x32_ps(load(from + lanes).v, read<__m256i>(sources)));
#else
    return pick(from, sources);
#endif
}

// `Taps` is 0 for any number.
template <bool Max, int Taps>
void look_up_row(const Lookup l) {
    const Index taps = Taps > 0 ? Taps : l.taps;
    along(l.outputs, [&](Index first, auto part) DUNNOCK_INLINE_LAMBDA {
        const auto term = [&](Index i) DUNNOCK_INLINE_LAMBDA {
            const int* sources = l.sources + i * lanes;
            const Vec found =
                l.starts[i] == Lookup::none ? pick(l.line, sources) : pick_nearby(l.line + l.starts[i], sources);
            const Vec x = select(read<Ints>(sources) == Lookup::none, l.neutral, found);
            return Max ? x : x * load(l.weights + i * lanes);
        };
        const Index i = static_cast<std::size_t>(first) / lanes * taps;
        Vec total = term(i);
        for (Index t = 1; t < taps; ++t) total = Max ? max(total, term(i + t)) : total + term(i + t);
        store(l.out + first, total, part);
    });
}

void look_up(const Lookup& l) {
    if (l.weights == nullptr) return l.taps == 2 ? look_up_row<true, 2>(l) : look_up_row<true, 0>(l);
    l.taps == 2 ? look_up_row<false, 2>(l) : look_up_row<false, 0>(l);
}

}  // namespace

void add_image(Kernels& kernels) {
    kernels.pool = pool;
    kernels.halve = halve;
    kernels.blend = blend;
    kernels.look_up = look_up;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
