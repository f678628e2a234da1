#include "layer/cpu/kernels/depthwise_3x3.h"
#include "layer/cpu/kernels/epilogue.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

constexpr int pixels = 8, most_lines = registers >= 32 ? 2 : 1;

template <typename Lanes>
DUNNOCK_INLINE Vec load_input(const float* from, Lanes part) {
    return load(from, part);
}
template <typename Lanes>
DUNNOCK_INLINE Vec load_input(const std::int8_t* from, Lanes part) {
    return to_floats(load_codes(from, Part(part.count)));
}

// One kernel row over one input line, for the outputs from `first` on. With a known kernel, each input is loaded once
// and meets every tap that needs it. At an edge some inputs do not exist.
template <int Kernel, int Stride, bool Edge, typename Input, typename Lanes>
DUNNOCK_INLINE void add_row(Vec (&sums)[pixels][1], const Depthwise& d, const Input* line, Index first,
                            const float* weights, Lanes part) {
    const Index pitch = d.pitch;
    const auto exists = [&](Index x) {
        return !Edge || static_cast<std::size_t>(x) < static_cast<std::size_t>(d.width);
    };
    if constexpr (Kernel == 0) {
        for (Index t = 0; t < d.kernel; ++t) {
            const Vec weight = load(weights + t * panel_width);
            DUNNOCK_UNROLL
            for (Index p = 0; p < pixels; ++p) {
                const Index x = first + p * d.stride + t * d.dilation;
                if (exists(x)) sums[p][0] = sums[p][0] + load_input(line + x * pitch, part) * weight;
            }
        }
    } else {
        Vec weight[Kernel];
        DUNNOCK_UNROLL
        for (int t = 0; t < Kernel; ++t) weight[t] = load(weights + t * panel_width);
        Index at = first * pitch;
        DUNNOCK_UNROLL
        for (int i = 0; i < (pixels - 1) * Stride + Kernel; ++i, at += pitch) {
            asm("" : "+r"(at));  // or every offset is computed ahead and spilled
            if (!exists(first + i)) continue;
            const Vec input = load_input(line + at, part);
            DUNNOCK_UNROLL
            for (int t = 0; t < Kernel; ++t) {
                const int p = (i - t) / Stride;
                if (i >= t && (i - t) % Stride == 0 && p < pixels) sums[p][0] = sums[p][0] + input * weight[t];
            }
        }
    }
}

// The outputs from `x` on of each line, for one vector of channels.
template <int Kernel, int Stride, bool Edge, typename Input, typename Lanes>
DUNNOCK_INLINE void block(const Depthwise& d, Index line, Index x, Index channel, Lanes part) {
    const float* weights = d.weights + channel / panel_width * d.rows * d.kernel * panel_width + channel % panel_width;
    constexpr Stages own_stages = sizeof(Input) == 1 ? Stages::codes : Stages::floats;
    constexpr Stages stages = Kernel == 3 || Kernel == 5 ? own_stages : Stages::none;
    const Vec start = first_sum(d.epilogue, channel, part);
    Vec sums[most_lines][pixels][1];
    DUNNOCK_UNROLL
    for (int i = 0; i < most_lines * pixels; ++i) sums[i / pixels][i % pixels][0] = start;
    for (Index row = 0; row < d.rows; ++row, weights += d.kernel * panel_width) {
        DUNNOCK_UNROLL
        for (int l = 0; l < most_lines; ++l) {
            const auto* input = static_cast<const Input*>(d.inputs[row * Depthwise::most_lines + line + l]);
            if (input != nullptr)
                add_row<Kernel, Stride, Edge>(sums[l], d, input + channel, d.first + x * d.stride, weights, part);
        }
    }
    DUNNOCK_UNROLL
    for (int l = 0; l < most_lines; ++l) {
        if (line + l < d.lines)
            finish<stages>(sums[l], d.epilogue, line + l, x, channel, part,
                           Edge ? static_cast<int>(d.outputs - x) : pixels);
    }
}

template <typename Input>
[[gnu::noinline]] void any_block(const Depthwise& d, Index line, Index x, Index channel) {
    block<0, 0, true, Input>(d, line, x, channel, Part(d.channels - channel));
}

// Only the commonest windows have code of their own for whole vectors and for the inside of the image.
template <int Kernel, int Stride, typename Input>
[[gnu::noinline]] void run(const Depthwise& work) {
    const Depthwise d = work;
    constexpr bool mostly_slides = lanes == 16 && Kernel == 3 && sizeof(Input) > 1;  // in Depthwise3x3
    constexpr bool tuned =
        Kernel > 0 && !mostly_slides && (lanes > 4 || registers >= 32) && (sizeof(Input) > 1 || Kernel == 3);
    for (Index line = 0; line < d.lines; line += most_lines) {
        for (Index x = 0; x < d.outputs; x += pixels) {
            const Index first = d.first + x * Stride;
            Index channel = 0;
            if constexpr (tuned) {
                if (first >= 0 && first + (pixels - 1) * Stride + Kernel <= d.width && x + pixels <= d.outputs) {
                    for (; channel + lanes <= d.channels; channel += lanes)
                        block<Kernel, Stride, false, Input>(d, line, x, channel, Whole{});
                }
            }
            if constexpr (tuned || lanes == 4) {
                for (; channel + lanes <= d.channels; channel += lanes)
                    block<Kernel, Stride, true, Input>(d, line, x, channel, Whole{});
            }
            for (; channel < d.channels; channel += lanes) {
                if constexpr (lanes == 4) {  // three channels at most, whose code would be bulky
                    any_block<Input>(d, line, x, channel);
                } else {
                    block<Kernel, Stride, true, Input>(d, line, x, channel, Part(d.channels - channel));
                }
            }
        }
    }
}

template <typename Input>
void run_any(const Depthwise& d) {
    if (d.dilation == 1 && d.stride <= 2) {
        if (d.kernel == 3) return d.stride == 1 ? run<3, 1, Input>(d) : run<3, 2, Input>(d);
        if (d.kernel == 5) return d.stride == 1 ? run<5, 1, Input>(d) : run<5, 2, Input>(d);
    }
    run<0, 0, Input>(d);
}

void depthwise(const Depthwise& d) {
    if (d.reads_codes) return run_any<std::int8_t>(d);
#if defined(__AVX512F__)
    if (Depthwise3x3<1>::suits(d)) return Depthwise3x3<1>::run(d);
    if (Depthwise3x3<2>::suits(d)) return Depthwise3x3<2>::run(d);
#endif
    if (d.kernel != 7 || d.dilation != 1 || d.stride > 2) return run_any<float>(d);
    d.stride == 1 ? run<7, 1, float>(d) : run<7, 2, float>(d);
}

}  // namespace

void add_depthwise(Kernels& kernels) { kernels.depthwise = depthwise; }

}  // namespace dunnock::cpu::DUNNOCK_TIER
