#include "layer/linear/phased_filter.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "layer/linear/patches.h"

namespace dunnock {
namespace {

// More convolutions than this cost more to plan and to launch than folding their results does.
constexpr int max_separate_phases = 64;

// With very few outputs even the merged phases leave most of a panel idle. Giving each tap its own rows fills it, at
// the price of adding up their results afterwards.
bool prefers_single_taps(const Geometry& geometry, const FilterShape& shape, const PerAxis& phases) {
    if (shape.groups > 1 || shape.outputs >= Filter::panel_width) return false;
    double rows = shape.outputs, taps = 1;
    for (int axis = 0; axis < 3; ++axis) {
        if (geometry.dilation[axis] > 1) return false;
        rows *= phases[axis];
        taps *= divide_up(geometry.kernel[axis], phases[axis]);
    }
    constexpr double products_per_addition = 36;
    const auto products = [&](double n) {
        // A lone panel loads an input for every product, and so runs at about three quarters of the rate.
        return std::max(4.0 / 3, std::ceil(n / Filter::panel_width)) * Filter::panel_width * shape.inputs;
    };
    const double all_rows = static_cast<double>(shape.outputs) * shape.taps;
    return products(all_rows) + all_rows * products_per_addition < products(rows) * taps;
}

}  // namespace

PhasedFilter::PhasedFilter(const Geometry& geometry, const FilterShape& shape, const Mat& rows, Mat bias)
    : geometry_(geometry), shape_(shape), bias_(std::move(bias)) {
    for (int axis = 0; axis < 3; ++axis) {
        const int stride = geometry.stride[axis], dilation = geometry.dilation[axis];
        phases_[axis] = std::min(geometry.kernel[axis], stride / std::gcd(stride, dilation));
        merged_ |= phases_[axis] < stride;  // some outputs have no taps
        interleaves_ &= phases_[axis] == stride && (dilation == 1 || stride == 1);
    }
    single_taps_ = prefers_single_taps(geometry, shape, phases_);
    if (single_taps_) phases_ = geometry.kernel, interleaves_ = false;
    const int count = phase_count();
    // A narrow filter would leave most of a SIMD panel idle.
    merged_ |= count > max_separate_phases || (shape.groups == 1 && shape.outputs < Filter::panel_width);

    for (int index = 0; index < (merged_ ? 1 : count); ++index) {
        const Shape extents{std::int64_t{shape.outputs} * (merged_ ? count : 1), shape.inputs, phase(index).taps};
        Mat packed = allocate(extents.as(rows.type));
        for (int output = 0; output < shape.outputs; ++output) {
            for (int p = index; p < (merged_ ? count : index + 1); ++p) {
                pack(rows, output, phase(p), packed.channel(merged_ ? merged_row(output, p) : output).data);
            }
        }
        filters_.push_back(Filter::of({extents[0], extents[1], extents[2], shape.groups}, packed));
    }
    if (!merged_ || !interleaves_ || bias_.empty()) return;
    merged_bias_ = allocate({filters_[0]->shape().outputs});
    for (int output = 0; output < shape.outputs; ++output) {
        for (int p = 0; p < count; ++p) merged_bias_[merged_row(output, p)] = bias_[output];
    }
}

PhasedFilter::Phase PhasedFilter::phase(int index) const {
    Phase phase{{}, {}, 1};
    for (int axis = 2; axis >= 0; --axis) {
        phase.first[axis] = index % phases_[axis];
        phase.kernel[axis] = divide_up(geometry_.kernel[axis] - (merged_ ? 0 : phase.first[axis]), phases_[axis]);
        phase.taps *= phase.kernel[axis];
        index /= phases_[axis];
    }
    return phase;
}

int PhasedFilter::source_tap(const Phase& phase, int tap) const {
    int source = 0, step = 1;
    for (int axis = 2; axis >= 0; --axis) {
        const int along = phase.first[axis] + (phase.kernel[axis] - 1 - tap % phase.kernel[axis]) * phases_[axis];
        if (along >= geometry_.kernel[axis]) return -1;
        source += along * step;
        step *= geometry_.kernel[axis];
        tap /= phase.kernel[axis];
    }
    return source;
}

int PhasedFilter::merged_row(int output, int phase) const {
    const int width = shape_.group_outputs();
    return (output / width * phase_count() + phase) * width + output % width;
}

void PhasedFilter::pack(const Mat& rows, int output, const Phase& phase, void* target) const {
    const auto copy_taps = [&](auto zero) {
        using Cell = decltype(zero);
        const Cell* row = elements<Cell>(rows).data() + std::int64_t{output} * shape_.row_length();
        for (int tap = 0; tap < phase.taps; ++tap) {
            const int source = source_tap(phase, tap);
            for (std::int64_t input = 0; input < shape_.inputs; ++input) {
                static_cast<Cell*>(target)[input * phase.taps + tap] =
                    source < 0 ? zero : row[input * shape_.taps + source];
            }
        }
    };
    if (rows.type == DataType::float16) return copy_taps(std::uint16_t{0});
    copy_taps(0.0F);
}

void PhasedFilter::read_row(int output, std::span<float> values, std::span<float> scratch) const {
    for (int index = 0; index < phase_count(); ++index) {
        const Phase part = phase(index);
        filters_[merged_ ? 0 : index]->read_row(merged_ ? merged_row(output, index) : output, scratch);
        for (int tap = 0; tap < part.taps; ++tap) {
            const int source = source_tap(part, tap);
            for (std::int64_t input = 0; source >= 0 && input < shape_.inputs; ++input) {
                values[input * shape_.taps + source] = scratch[input * part.taps + tap];
            }
        }
    }
}

// Position j of a phase is where its first tap takes input j. The window gives `count` positions from `first`.
graph::Window PhasedFilter::phase_window(int axis, int kernel, std::int64_t first, int count) const {
    const int dilation = geometry_.dilation[axis] / std::gcd(geometry_.stride[axis], geometry_.dilation[axis]);
    return {kernel, 1, dilation, static_cast<int>(std::int64_t{kernel - 1} * dilation - first), count};
}

Value PhasedFilter::lower(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                          const Activation& activation) const {
    return merged_ ? lower_merged(b, x, windows, result, activation) : lower_apart(b, x, windows, result, activation);
}

Value PhasedFilter::lower_apart(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                                const Activation& activation) const {
    std::vector<graph::Piece> pieces;
    for (int index = 0; index < phase_count(); ++index) {
        const Phase part = phase(index);
        graph::Conv conv{filters_[index], {}, {}, bias_};
        graph::Piece piece;
        bool cropped_away = false;
        for (int axis = 0; axis < 3; ++axis) {
            const int stride = windows[axis].stride;
            // Position j is output j * stride - shift.
            const std::int64_t shift = windows[axis].pad - std::int64_t{part.first[axis]} * windows[axis].dilation;
            const std::int64_t first = divide_up(shift, stride);
            piece.first[axis + 1] = static_cast<int>(first * stride - shift);
            piece.step[axis + 1] = stride;
            const int count = divide_up(result[axis + 1] - piece.first[axis + 1], stride);
            conv.windows[axis] = phase_window(axis, part.kernel[axis], first, count);
            cropped_away |= count <= 0;
        }
        if (cropped_away) continue;
        piece.source = activation.lower(b, b.conv(x, std::move(conv)));
        pieces.push_back(piece);
    }
    return pieces.size() == 1 ? pieces[0].source : b.assemble(result, pieces);
}

Value PhasedFilter::lower_merged(Builder& b, const Value& x, const Windows& windows, const Shape& result,
                                 const Activation& activation) const {
    graph::Conv conv{filters_[0], {}, {}, merged_bias_};
    Windows folding = windows;
    for (int axis = 0; axis < 3; ++axis) {
        graph::Window& window = folding[axis];
        // Only the positions that reach the cropped result are computed.
        const std::int64_t back = std::int64_t{phases_[axis] - 1} * window.dilation;
        std::int64_t last = (std::int64_t{window.pad} + result[axis + 1] - 1) / window.stride;
        if (single_taps_) last = std::min<std::int64_t>(last, window.outputs - 1);  // the rest would be zeros
        const std::int64_t first = std::clamp<std::int64_t>(divide_up(window.pad - back, window.stride), 0, last);
        window.kernel = phases_[axis];
        window.pad -= static_cast<int>(first * window.stride);
        window.outputs = static_cast<int>(last - first + 1);
        conv.windows[axis] = phase_window(axis, phase(0).kernel[axis], first, window.outputs);
    }
    Value y = b.conv(x, std::move(conv));
    if (interleaves_) y = activation.lower(b, y);
    y = b.reshape(y, {y[0], plane_of(y.shape())});
    if (single_taps_) y = b.copy(y, std::array{0, 1});  // planes, so that the additions have long rows
    y = fold(b, y.transpose(), shape_.groups, folding, result);
    if (interleaves_) return y;
    if (shape_.outputs <= 4) y = b.copy(y, std::array{0, 1, 2, 3});  // a pixel would leave a vector nearly empty
    return activation.lower(b, bias_.empty() ? y : b.add(y, b.constant(bias_, {shape_.outputs, 1, 1, 1})));
}

}  // namespace dunnock
