#include "layer/cpu/kernels/simd_math.h"

// Pooling and resampling of channels-last pixels.
namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// Vectors of one output pixel at once, so that the walk over its window is shared.
template <bool Max, int Vectors>
DUNNOCK_INLINE void pool_pixel(const PoolRow& r, const graph::PoolSpan& span, Index channel, float* out) {
    const Part last(r.channels - channel - (Vectors - 1) * lanes);
    Vec totals[Vectors];
    DUNNOCK_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[v] = Max ? -largest_float : 0.0F;
    for (Index plane = 0; plane < r.planes; ++plane) {
        for (Index row = 0; row < r.rows; ++row) {
            const float* pixels = r.first_row + plane * r.plane_pitch + row * r.row_pitch + channel;
            for (Index x = span.begin; x < span.end; ++x) {
                DUNNOCK_UNROLL
                for (int v = 0; v < Vectors; ++v) {
                    const float* at = pixels + x * r.pixel_pitch + v * lanes;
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

template <bool Max>
void pool_row(const PoolRow r) {
    for (Index x = 0; x < r.outputs; ++x) {
        const graph::PoolSpan span = r.spans[x];
        float* out = r.out + x * r.out_pitch;
        Index channel = 0;
        for (; channel + 3 * lanes < r.channels; channel += 4 * lanes) pool_pixel<Max, 4>(r, span, channel, out);
        for (; channel + lanes < r.channels; channel += 2 * lanes) pool_pixel<Max, 2>(r, span, channel, out);
        if (channel < r.channels) pool_pixel<Max, 1>(r, span, channel, out);
    }
}

void pool(const PoolRow& row) { row.kind == graph::PoolKind::max ? pool_row<true>(row) : pool_row<false>(row); }

// With Taps 0 the counts are read at run time.
template <int Taps>
void blend_row(const Blend b) {
    const int rows = Taps > 0 ? Taps : b.row_count, taps = Taps > 0 ? Taps : b.taps;
    for (Index p = 0; p < b.outputs; ++p) {
        const int* sources = b.sources + p * taps;
        along(b.channels, [&](Index channel, auto part) DUNNOCK_INLINE_LAMBDA {
            if (Taps == 1)
                return store(b.out + p * b.out_pitch + channel,
                             load(b.rows[0] + sources[0] * b.pixel_pitch + channel, part), part);
            Vec total = 0.0F;
            for (int row = 0; row < rows; ++row) {
                Vec across = 0.0F;
                for (int t = 0; t < taps; ++t) {
                    across = across +
                             load(b.rows[row] + sources[t] * b.pixel_pitch + channel, part) * b.weights[p * taps + t];
                }
                total = total + across * b.row_weights[row];
            }
            store(b.out + p * b.out_pitch + channel, total, part);
        });
    }
}

void blend(const Blend& b) {
    if (b.row_count == 2 && b.taps == 2) return blend_row<2>(b);
    if (b.row_count == 1 && b.taps == 1 && b.row_weights[0] == 1 && b.weights[0] == 1) return blend_row<1>(b);
    blend_row<0>(b);
}

}  // namespace

void add_image(Kernels& kernels) {
    kernels.pool = pool;
    kernels.blend = blend;
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
