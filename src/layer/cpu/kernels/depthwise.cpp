#include "layer/cpu/kernels/epilogue.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

DUNNOCK_INLINE const float* weights_of(const Depthwise& d, int channel) {
    return d.weights + Index{channel / panel_width} * d.taps * panel_width + channel % panel_width;
}

// `Pixels` outputs from `x` on, across all the channels. Each input is loaded once a row and meets every tap that
// needs it. At an edge some inputs or outputs do not exist.
template <int Kernel, int Stride, int Pixels, bool Edge>
DUNNOCK_INLINE void sliding_block(const Depthwise& d, int x) {
    constexpr int span = (Pixels - 1) * Stride + Kernel;
    const Index first = d.first + Index{x} * Stride, pitch = d.pitch, width = d.width;
    for (int channel = 0; channel < d.channels; channel += lanes) {
        const Part part(d.channels - channel);
        Vec sums[Pixels][1];
        DUNNOCK_UNROLL
        for (int p = 0; p < Pixels; ++p) sums[p][0] = 0.0F;
        for (const Depthwise::Row* row = d.rows; row != d.rows + d.row_count; ++row) {
            Vec weights[Kernel];
            DUNNOCK_UNROLL
            for (int t = 0; t < Kernel; ++t)
                weights[t] = load(weights_of(d, channel) + (Index{row->first_tap} + t) * panel_width);
            Index at = first * pitch + channel;
            DUNNOCK_UNROLL
            for (int i = 0; i < span; ++i, at += pitch) {
                if (Edge && static_cast<std::size_t>(first + i) >= static_cast<std::size_t>(width)) continue;
                const Vec input = load(row->pixels + at, part);
                DUNNOCK_UNROLL
                for (int t = 0; t < Kernel; ++t) {
                    const int p = (i - t) / Stride;
                    if (i >= t && (i - t) % Stride == 0 && p < Pixels) sums[p][0] = sums[p][0] + input * weights[t];
                }
            }
        }
        finish<Pixels, 1, true>(sums, d.epilogue, x, channel, part, Edge ? d.outputs - x : Pixels);
    }
}

template <int Kernel, int Stride, int Pixels>
[[gnu::noinline]] void sliding_row(const Depthwise& d) {
    for (int x = 0; x < d.outputs; x += Pixels) {
        const Index first = d.first + Index{x} * Stride;
        if (first >= 0 && first + (Pixels - 1) * Stride + Kernel <= d.width && x + Pixels <= d.outputs) {
            sliding_block<Kernel, Stride, Pixels, false>(d, x);
        } else {
            sliding_block<Kernel, Stride, Pixels, true>(d, x);
        }
    }
}

template <int Kernel, int Stride>
void sliding(const Depthwise& d) {
    const auto cost = [&](int pixels) { return (d.outputs + pixels - 1) / pixels * (pixels + 1); };
    cost(7) < cost(8) ? sliding_row<Kernel, Stride, 7>(d) : sliding_row<Kernel, Stride, 8>(d);
}

void any_window(const Depthwise& d) {
    constexpr int pixels = 8;
    for (int x = 0; x < d.outputs; x += pixels) {
        const int count = least(pixels, d.outputs - x);
        for (int channel = 0; channel < d.channels; channel += lanes) {
            const Part part(d.channels - channel);
            Vec sums[pixels][1] = {};
            for (const Depthwise::Row* row = d.rows; row != d.rows + d.row_count; ++row) {
                for (Index t = 0; t < d.kernel; ++t) {
                    const Vec weight = load(weights_of(d, channel) + (row->first_tap + t) * panel_width);
                    DUNNOCK_UNROLL
                    for (Index p = 0; p < pixels; ++p) {
                        const Index at = d.first + (x + p) * d.stride + t * d.dilation;
                        if (static_cast<std::size_t>(at) >= static_cast<std::size_t>(d.width)) continue;
                        sums[p][0] = sums[p][0] + load(row->pixels + at * d.pitch + channel, part) * weight;
                    }
                }
            }
            finish<pixels, 1, true>(sums, d.epilogue, x, channel, part, count);
        }
    }
}

void depthwise(const Depthwise& d) {
    if (d.dilation != 1 || d.stride > 2) return any_window(d);
    if (d.kernel == 3) return d.stride == 1 ? sliding<3, 1>(d) : sliding<3, 2>(d);
    if (d.kernel == 5) return d.stride == 1 ? sliding<5, 1>(d) : sliding<5, 2>(d);
    if (d.kernel == 7 && d.stride == 1) return sliding<7, 1>(d);
    any_window(d);
}

}  // namespace

void add_depthwise(Kernels& kernels) { kernels.depthwise = depthwise; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
