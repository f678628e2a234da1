#pragma once

#include "layer/cpu/kernels/epilogue.h"

// The commonest depthwise filter, on floats. One vector of channels slides along both output lines, so each input is
// loaded once, the weights stay in registers, and an edge costs a test for each column. Masks supply the rows of
// padding. It needs AVX-512's masks and registers, and those would not hold a larger filter.
#if defined(__AVX512F__)
namespace dunnock::cpu::DUNNOCK_TIER {

template <int Stride>
class Depthwise3x3 {
    static constexpr int kernel = 3, lines = Depthwise::most_lines, rows = kernel + Stride;
    static constexpr int pending = (kernel + Stride - 1) / Stride;  // outputs of a line that one column can reach

public:
    // The second line's windows must lie `Stride` rows below the first's.
    static bool suits(const Depthwise& d) {
        if (d.kernel != kernel || d.rows != kernel || d.stride != Stride || d.dilation != 1) return false;
        for (int row = Stride; row < kernel && d.lines > 1; ++row) {
            if (d.inputs[row * lines] != d.inputs[(row - Stride) * lines + 1]) return false;
        }
        return d.epilogue.residual == nullptr && !d.epilogue.quantizes;
    }

    static void run(const Depthwise& d) { d.epilogue.rounds ? run_to<std::uint16_t>(d) : run_to<float>(d); }

private:
    DUNNOCK_INLINE explicit Depthwise3x3(const Depthwise& d)
        : taps_(d.weights), pitch_(d.pitch), first_(d.first), outputs_(d.outputs), width_(d.width) {
        DUNNOCK_UNROLL
        for (int row = 0; row < rows; ++row) {
            const void* line = row < kernel ? d.inputs[row * lines] : d.inputs[(row - Stride) * lines + 1];
            exists_[row] = line != nullptr;
            // Even a load of no lanes is slow where there is no page.
            inputs_[row] = reinterpret_cast<std::uintptr_t>(line != nullptr ? line : d.inputs[lines]);
        }
    }

    template <typename Element>
    DUNNOCK_INLINE static void run_to(const Depthwise& d) {
        const Epilogue& e = d.epilogue;
        if (e.gate == Gate::swish) return run_with<Element, Gate::swish, false>(d);
        if (e.gate == Gate::hard_swish) return run_with<Element, Gate::hard_swish, false>(d);
        e.leaks ? run_with<Element, Gate::none, true>(d) : run_with<Element, Gate::none, false>(d);
    }

    template <typename Element, Gate Kind, bool Leaks>
    [[gnu::noinline]] static void run_with(const Depthwise& d) {
        const Depthwise3x3 filter(d);
        const Epilogue& e = d.epilogue;
        const Vec low = e.has_low ? e.low : -infinity, high = e.has_high ? e.high : infinity;
        const Vec y = e.gate_y, z = e.gate_z;
        const bool scales = e.scale != nullptr;
        const Index pitch = e.out_pitch, line_pitch = d.lines > 1 ? e.out_line_pitch : 0;
        for (Index channel = 0; channel < d.channels; channel += lanes) {
            const Part part(d.channels - channel);
            const Vec slope = Leaks && e.slopes != nullptr ? load(e.slopes + channel, part) : e.slope;
            const Vec scale = scales ? load(e.scale + channel, part) : 1.0F;
            const Vec bias = e.bias != nullptr ? load(e.bias + channel, part) : 0.0F;
            const auto put = [&](Element* to, Vec x) DUNNOCK_INLINE_LAMBDA {
                if (Leaks) x = select(x < 0.0F, x * slope, x);
                x = Kind == Gate::none ? min(max(x, low), high) : gated<Kind>(x, y, z);
                if constexpr (sizeof(Element) == 2) store_bfloat16(to, x, part);
                if constexpr (sizeof(Element) == 4) store(to, x, part);
            };
            Element* out = static_cast<Element*>(e.out) + channel;
            filter.slide(channel, part, scales ? 0.0F : bias, [&](Vec upper, Vec lower) DUNNOCK_INLINE_LAMBDA {
                if (__builtin_expect(scales, 0)) upper = upper * scale + bias, lower = lower * scale + bias;
                put(out + line_pitch, lower);
                put(out, upper);  // over the other, if that line does not exist
                out += pitch;
            });
        }
    }

    // Calls take(upper sum, lower sum) for each output in turn.
    template <typename Take>
    DUNNOCK_INLINE void slide(Index channel, Part part, Vec start, Take take) const {
        Vec weights[kernel * kernel], sums[pending * lines];  // the latest output's first
        __mmask16 masks[rows];
        DUNNOCK_UNROLL
        for (int i = 0; i < kernel * kernel; ++i)
            weights[i] = load(taps_ + channel * kernel * kernel + i * panel_width);
        DUNNOCK_UNROLL
        for (Vec& sum : sums) sum = start;
        DUNNOCK_UNROLL
        for (int row = 0; row < rows; ++row) masks[row] = exists_[row] ? part.mask : 0;

        Index column = first_, at = column * pitch_ + channel;
        const Index first_done = column + Index{pending} * Stride, end = first_done + (outputs_ - 1) * Stride;
        do {
            DUNNOCK_UNROLL
            for (int phase = 0; phase < Stride; ++phase, ++column, at += pitch_) {
                if (__builtin_expect(static_cast<std::size_t>(column) >= width_, 0)) continue;
                DUNNOCK_UNROLL
                for (int row = 0; row < rows; ++row) {
                    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array
                    const auto* from = reinterpret_cast<const void*>(inputs_[row] + at * sizeof(float));
                    const Vec input = _mm512_maskz_loadu_ps(masks[row], from);
                    DUNNOCK_UNROLL
                    for (int i = 0; i < pending * lines; ++i) {
                        const int y = row - i % lines * Stride, x = i / lines * Stride + phase;
                        if (y >= 0 && y < kernel && x < kernel) sums[i] = sums[i] + input * weights[y * kernel + x];
                    }
                }
            }
            if (__builtin_expect(column >= first_done, 1)) take(sums[pending * lines - 2], sums[pending * lines - 1]);
            DUNNOCK_UNROLL
            for (int i = pending * lines - 1; i >= 0; --i) sums[i] = i < lines ? start : sums[i - lines];
        } while (column != end);
    }

    const float* taps_;
    Index pitch_, first_, outputs_;
    std::size_t width_;
    std::uintptr_t inputs_[rows];
    bool exists_[rows];
};

}  // namespace dunnock::cpu::DUNNOCK_TIER
#endif
