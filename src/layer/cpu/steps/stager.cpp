#include "layer/cpu/steps/stager.h"

#include <cstring>
#include <utility>

#include "core/convert.h"
#include "core/limits.h"

namespace dunnock::cpu {
namespace {

constexpr int channel_axis = 4;
constexpr double roomy_bytes = 96 << 10, most_bytes = 2 << 20;

// Without a window, every pixel of every sample is one row of the same GEMM, if they are evenly spaced.
void flatten_pointwise(View& input, std::array<graph::Window, 3>& windows) {
    View pixels = input;
    pixels.rank = channel_axis;
    for (int axis = 0; axis < 3; ++axis) {
        const graph::Window& window = windows[axis];
        if (window.kernel != 1 || window.pad != 0 || window.reads_outside(input[axis + 1].extent)) return;
        pixels[axis + 1] = {window.outputs, window.outputs > 1 ? input[axis + 1].stride * window.stride : 0};
    }
    graph::coalesce({&pixels, 1});
    while (pixels.rank < channel_axis) pixels.insert(0, {});
    for (int axis = 0; axis < channel_axis; ++axis) input[axis] = pixels[axis];
    for (int axis = 0; axis < 3; ++axis) windows[axis] = {.outputs = pixels[axis + 1].extent};
}

}  // namespace

Stager::Stager(const Kernels& kernels, const Node& node, Cell cell, Index least_pixels, bool reads_borders)
    : kernels_(kernels),
      conv_(std::get<graph::Conv>(node.primitive)),
      input_(node.inputs[0]),
      windows_(conv_.windows),
      cell_(cell),
      copies_(cell != Cell::value && !(cell == Cell::code && input_.type == DataType::int8) &&
              input_.type != DataType::bfloat16),
      box_pixels_(least_pixels) {
    if (!reads_borders) flatten_pointwise(input_, windows_);
    if (input_.last().extent == 1) input_[channel_axis].stride = 1;
    for (int axis = 0; axis < 3; ++axis) {
        const bool padded = windows_[axis].reads_outside(input_[axis + 1].extent);
        copies_ = copies_ || (padded && !(reads_borders && conv_.pad_value == 0));
    }
    if (!copies_) {
        for (int axis = 0; axis < 3; ++axis) {
            axes_[axis] = {.output_step = windows_[axis].stride,
                           .tap_step = windows_[axis].dilation,
                           .pitch = input_[axis + 1].stride};
        }
        channel_step_ = input_.last().stride;
        return;
    }
    planar_ = cell == Cell::value && input_.last().stride != 1;
    // Larger boxes share more of their border, but should leave the cache to the weights.
    const Index plane = Index{width()} * height();
    box_pixels_ = std::min(box_pixels_, plane);
    while (conv_.filter->shape().taps > 1 && box_pixels_ < plane && lay_out(2 * box_pixels_) <= roomy_bytes)
        box_pixels_ *= 2;
    while (box_pixels_ > 1 && lay_out(box_pixels_) > most_bytes) box_pixels_ /= 2;
    const double bytes = lay_out(box_pixels_);
    require(bytes < limits::elements, "a convolution's window of {} bytes is past the limit", bytes);
    scratch_bytes_ = static_cast<std::size_t>(bytes) + cache_line;  // an int8 step may read past the last channel
}

double Stager::lay_out(Index box_pixels) {
    spans_rows_ = box_pixels > width() && height() > 1;
    const Index outputs[] = {1, spans_rows_ ? std::min<Index>(height(), divide_up(box_pixels, width()) + 1) : 1,
                             std::min<Index>(width(), box_pixels)};
    const Index channels = input_.last().extent;
    auto cells = static_cast<double>(planar_ ? 1 : input_.last().stride == 1 ? channels : 4);
    for (int axis = 2; axis >= 0; --axis) {
        const graph::Window& w = windows_[axis];
        const Index count = outputs[axis], span = (count - 1) * w.stride + Index{w.kernel - 1} * w.dilation + 1;
        const auto pitch = static_cast<Index>(std::min<double>(cells, limits::elements));
        axes_[axis] = span <= count * w.kernel ? Axis{1, span, 1, w.stride, w.dilation, pitch}
                                               : Axis{w.kernel, count, w.stride, 1, count, pitch};
        cells *= static_cast<double>(axes_[axis].blocks * axes_[axis].length);
    }
    channel_step_ = planar_ ? static_cast<Index>(std::min<double>(cells, limits::elements)) : 1;
    return cells * static_cast<double>((planar_ ? channels : 1) * cell_bytes());
}

void Stager::fill(std::byte* target, Index pixels) const {
    const Index cells = pixels * axes_[2].pitch;
    float value = conv_.pad_value;
    if (cell_ == Cell::code || cell_ == Cell::gemm_code) {
        std::int8_t code = 0;
        if (value != 0) store_element(&code, DataType::int8, 0, value);
        value = code;
    }
    if (cell_ == Cell::gemm_code && cell_bytes() == 1) {
        std::memset(target, static_cast<int>(value) + kernels_.code_offset, cells);
    } else if (value == 0) {
        std::memset(target, 0, cells * cell_bytes());
    } else if (cell_ == Cell::gemm_code) {
        std::fill_n(reinterpret_cast<std::int16_t*>(target), cells, static_cast<std::int16_t>(value));
    } else if (halves() != nullptr) {
        const std::uint16_t bits = cell_ == Cell::float16 ? to_float16(value) : to_bfloat16(value);
        std::fill_n(reinterpret_cast<std::uint16_t*>(target), cells, bits);
    } else {
        std::fill_n(reinterpret_cast<float*>(target), cells, value);
    }
}

// `count` pixels of an input row, from `first` on, which may lie outside it. A null row is all padding.
void Stager::copy_run(const std::byte* row, Index first, Index count, std::byte* target, int channels) const {
    const Index step = axes_[2].step, pitch = axes_[2].pitch, pixel_bytes = pitch * cell_bytes();
    const auto first_at_or_after = [&](Index x) {
        return std::clamp<Index>(step == 1 ? x - first : divide_up(x - first, step), 0, count);
    };
    const Index begin = row == nullptr ? count : first_at_or_after(0),
                end = std::max(begin, first_at_or_after(input_[3].extent));
    if (begin > 0) fill(target, begin);
    if (end < count) fill(target + end * pixel_bytes, count - end);
    if (begin == end) return;

    target += begin * pixel_bytes;
    const auto element_bytes = static_cast<Index>(size_of(input_.type));
    Block<const void> in{row + (first + begin * step) * input_[3].stride * element_bytes, step * input_[3].stride,
                         planar_ ? 1 : input_.last().stride};
    auto rows = static_cast<int>(end - begin);
    if (planar_) {
        in.stride = in.pitch;
        channels = std::exchange(rows, 1);
    } else if (in.stride == 1 && in.pitch == channels) {
        channels *= std::exchange(rows, 1);
    }
    if (cell_ == Cell::gemm_code) {
        kernels_.encode(input_.type, conv_.input_scale, in, {target, pitch}, rows, channels);
    } else if (cell_ == Cell::bfloat16 && input_.type == DataType::bfloat16) {
        for (Index i = 0; i < rows; ++i)
            std::memcpy(target + i * pixel_bytes, static_cast<const std::uint16_t*>(in.data) + i * in.pitch,
                        channels * element_bytes);
    } else if (halves() != nullptr) {
        halves()->encode({static_cast<const float*>(in.data), in.pitch},
                         {reinterpret_cast<std::uint16_t*>(target), pitch}, rows, channels);
    } else if (cell_ == Cell::code && input_.type == DataType::float32) {
        kernels_.map(graph::Op::quantize, {static_cast<const float*>(in.data), in.pitch}, {&conv_.input_scale, 0, 0}, 0,
                     {reinterpret_cast<float*>(target), pitch}, rows, channels);
    } else {
        kernels_.widen(input_.type, in, {reinterpret_cast<float*>(target), pitch}, rows, channels);
    }
}

// The row that lies `below` row y, for the next box. The processor does not foresee short runs in several planes.
void Stager::fetch_row(const std::byte* row, Index y, Index below) const {
    if (y + below >= input_[2].extent || input_[3].stride != 1) return;
    const auto size = static_cast<Index>(size_of(input_.type));
    fetch_bytes(row + below * input_[2].stride * size, {0, input_[3].extent * size});
}

Stager::Box Stager::stage(const Frame& frame, Range pixels, std::byte* scratch) const {
    const Index first_row = pixels.begin / width(), rows = (pixels.end - 1) / width() - first_row + 1;
    const Index plane = first_row / height(), sample = plane / windows_[0].outputs;
    const Index origin[] = {plane % windows_[0].outputs, first_row % height(), rows > 1 ? 0 : pixels.begin % width()};
    const Index outputs[] = {1, rows, rows > 1 ? width() : pixels.size()};
    Index first[3], length[3], offset = sample * input_[0].stride;
    for (int axis = 0; axis < 3; ++axis) {
        const graph::Window& w = windows_[axis];
        first[axis] = origin[axis] * w.stride - w.pad;
        const Index last_tap = axes_[axis].blocks == 1 ? Index{w.kernel - 1} * w.dilation : 0;
        length[axis] = (outputs[axis] - 1) * axes_[axis].output_step + last_tap + 1;
        if (!copies_) offset += first[axis] * input_[axis + 1].stride;
    }
    if (!copies_) return {frame.at<void>(input_, offset), first_row, origin[2]};

    // Calls visit(input position, cell offset) along the depth or the height.
    const auto along = [&](int axis, auto visit) {
        const Axis& a = axes_[axis];
        for (Index block = 0; block < a.blocks; ++block) {
            for (Index i = 0; i < length[axis]; ++i) {
                visit(first[axis] + block * windows_[axis].dilation + i * a.step, (block * a.length + i) * a.pitch);
            }
        }
    };

    const int channels = input_.last().extent;
    for (Index channel = 0; channel < (planar_ ? channels : 1); ++channel) {
        along(0, [&](Index z, Index plane_offset) {
            along(1, [&](Index y, Index row_offset) {
                const bool inside = z >= 0 && z < input_[1].extent && y >= 0 && y < input_[2].extent;
                const Index at = offset + z * input_[1].stride + y * input_[2].stride + channel * input_.last().stride;
                const std::byte* row = inside ? frame.at<std::byte>(input_, at) : nullptr;
                if (planar_ && inside && spans_rows_) fetch_row(row, y, rows * windows_[1].stride);
                for (Index block = 0; block < axes_[2].blocks; ++block) {
                    const Index cell =
                        channel * channel_step_ + plane_offset + row_offset + block * axes_[2].length * axes_[2].pitch;
                    copy_run(row, first[2] + block * windows_[2].dilation, length[2], scratch + cell * cell_bytes(),
                             channels);
                }
            });
        });
    }
    return {scratch, first_row, origin[2]};
}

}  // namespace dunnock::cpu
