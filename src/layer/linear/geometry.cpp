#include "layer/linear/geometry.h"

#include "core/limits.h"

namespace dunnock {
namespace {

constexpr std::array axis_names{"depth", "height", "width"};
constexpr std::array layout_names{"[channels,w]", "[channels,h,w]", "[channels,d,h,w]"};

Geometry read_geometry(const ParamDict& params, int dims, const PerAxis& stride_ids, const PerAxis& begin_ids,
                       const PerAxis& end_ids) {
    Geometry geometry{dims};
    geometry.kernel = read_per_axis(params, dims, {21, 11, 1}, 0, 1);
    geometry.stride = read_per_axis(params, dims, stride_ids, 1, 1);
    geometry.pad_begin = read_per_axis(params, dims, begin_ids, 0, 0);
    for (int axis = 3 - dims; axis < 3; ++axis) {
        geometry.pad_end[axis] = params.get(end_ids[axis], geometry.pad_begin[axis]);
    }
    return geometry;
}

void require_range(const char* name, const PerAxis& values, int lowest) {
    for (int axis = 2; axis >= 0; --axis) {
        require(values[axis] >= lowest && values[axis] <= limits::window,
                "the {} along the {} is {}, but must be from {} to {}", name, axis_names[axis], values[axis], lowest,
                limits::window);
    }
}

}  // namespace

Shape to_volume(const Shape& shape, int dims) {
    Shape volume = dims == 1 ? Shape{shape.h(), 1, 1, shape.w()}
                             : Shape{shape.c(), dims == 3 ? shape.d() : 1, shape.h(), shape.w()};
    require((!shape.empty() && shape.rank() <= dims + 1) || volume.count() == shape.count(),
            "expected an input of {}, but found {}", layout_names[dims - 1], shape);
    volume.type = shape.type;
    return volume;
}

Shape from_volume(const Shape& volume, int dims) {
    Shape shape;
    shape.append(volume[0]);
    for (int axis = 4 - dims; axis < 4; ++axis) shape.append(volume[axis]);
    shape.type = volume.type, shape.batch = volume.batch;
    return shape;
}

Shape volume_of(std::int64_t channels, const Windows& windows) {
    return {channels, windows[0].outputs, windows[1].outputs, windows[2].outputs};
}

void require_channels(const Shape& in, int dims, std::int64_t expected) {
    const int found = to_volume(in, dims)[0];
    if (found == expected) return;
    const std::string hint =
        in.w() == expected ? format("; it looks channels-last, so transpose it to {}", layout_names[dims - 1]) : "";
    fail("expected {} input channels, but the input {} has {}{}", expected, in, found, hint);
}

PerAxis read_per_axis(const ParamDict& params, int dims, const PerAxis& ids, int fallback, int absent) {
    PerAxis values{absent, absent, params.get(ids[2], fallback)};
    for (int axis = 3 - dims; axis < 2; ++axis) values[axis] = params.get(ids[axis], values[2]);
    return values;
}

Geometry Geometry::of_convolution(const ParamDict& params, int dims) {
    Geometry geometry = read_geometry(params, dims, {23, 13, 3}, {24, 14, 4}, {17, 16, 15});
    geometry.dilation = read_per_axis(params, dims, {22, 12, 2}, 1, 1);
    return geometry;
}

Geometry Geometry::of_pooling(const ParamDict& params, int dims) {
    return read_geometry(params, dims, {22, 12, 2}, {23, 13, 3}, {16, 15, 14});
}

Geometry Geometry::with_kernel_of(const Shape& weights) const {
    require(weights.rank() == dims + 2, "expected a weight input of rank {}, but found {}", dims + 2, weights);
    Geometry geometry = *this;
    std::copy(weights.begin() + 2, weights.end(), geometry.kernel.end() - dims);
    geometry.validate();
    return geometry;
}

void Geometry::validate() const {
    require_range("kernel size", kernel, 1);
    require_range("dilation", dilation, 1);
    require_range("stride", stride, 1);
    require_range("first pad", pad_begin, -limits::window);
    require_range("last pad", pad_end, -limits::window);
    Shape(kernel).count();
}

int Geometry::count_pads(int value) const {
    return static_cast<int>(std::count(pad_begin.end() - dims, pad_begin.end(), value) +
                            std::count(pad_end.end() - dims, pad_end.end(), value));
}

bool Geometry::has_positive_pad() const {
    return std::max({pad_begin[0], pad_begin[1], pad_begin[2], pad_end[0], pad_end[1], pad_end[2]}) > 0;
}

Margin Geometry::same_margin(int axis, int length, SamePad rule) const {
    const std::int64_t total = std::max<std::int64_t>(0, reach(axis) - 1 - (length - 1) % stride[axis]);
    // ncnn splits the depth in the same way under both rules, and trained models depend on it.
    const std::int64_t begin = rule == same_lower && axis != 0 ? total - total / 2 : total / 2;
    return {begin, total - begin};
}

graph::Window Geometry::window(int axis, int length, const Margin& margin) const {
    const std::int64_t padded = length + margin.begin + margin.end;
    require(padded >= reach(axis), "the kernel spans a {} of {}, but the input has {}, or {} with its padding",
            axis_names[axis], reach(axis), length, padded);
    require(padded <= limits::elements - limits::window, "the padded {} of {} is past the limit of {}",
            axis_names[axis], padded, limits::elements - limits::window);
    return {kernel[axis], stride[axis], dilation[axis], static_cast<int>(margin.begin),
            static_cast<int>((padded - reach(axis)) / stride[axis] + 1)};
}

Windows Geometry::padded_windows(const Shape& in) const {
    const Shape volume = to_volume(in, dims);
    const int first = pad_begin[2];
    const bool same = (first == same_upper || first == same_lower) && count_pads(first) == 2 * dims;
    Windows windows;
    for (int axis = 0; axis < 3; ++axis) {
        const Margin margin = same ? same_margin(axis, volume[axis + 1], static_cast<SamePad>(first))
                                   : Margin{std::max(pad_begin[axis], 0), std::max(pad_end[axis], 0)};
        windows[axis] = window(axis, volume[axis + 1], can_pad(in, axis) ? margin : Margin{});
    }
    return windows;
}

Windows Geometry::plain_windows(const Shape& volume) const {
    Windows windows;
    for (int axis = 0; axis < 3; ++axis) {
        windows[axis] = window(axis, volume[axis + 1], {pad_begin[axis], pad_end[axis]});
    }
    return windows;
}

Footprint::Footprint(const Windows& windows, const Shape& volume, int tap) {
    std::int64_t positions = 1, cells = 1;
    for (int axis = 2; axis >= 0; --axis) {
        const graph::Window& window = windows[axis];
        const std::int64_t length = volume[axis + 1];
        const std::int64_t offset = std::int64_t{tap % window.kernel} * window.dilation - window.pad;
        const std::int64_t first = std::max<std::int64_t>(0, divide_up(-offset, window.stride));
        const std::int64_t end = std::min<std::int64_t>(window.outputs, divide_up(length - offset, window.stride));
        if (first >= end) return;  // with no run, since the depth comes last
        counts_[axis] = end - first;
        position_ += first * positions;
        cell_ += (first * window.stride + offset) * cells;
        position_steps_[axis] = positions;
        cell_steps_[axis] = cells * window.stride;
        positions *= window.outputs;
        cells *= length;
        tap /= window.kernel;
    }
    if (position_steps_[1] == length() && cell_steps_[1] == length() * step()) {
        counts_[2] *= counts_[1];
        counts_[1] = 1;
    }
}

}  // namespace dunnock
