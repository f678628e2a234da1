// The Builder's calls for products and for primitives that see images, which lie channels-last.
#include "core/limits.h"
#include "graph/builder.h"

namespace dunnock::graph {
namespace {

constexpr int channel_axis = 4;

// [N,C,...] as [N,D,H,W,C].
View as_image(const View& x) {
    require(x.rank >= 3 && x.rank <= 5, "an image has channels and one to three more axes, not rank {}", x.rank - 1);
    View image = x;
    image.erase(1);
    while (image.rank < channel_axis) image.insert(1, {});
    image.insert(channel_axis, x[1]);
    return image;
}

Value from_image(View image, int rank) {
    const Axis channels = image[channel_axis];
    image.erase(channel_axis);
    while (image.rank > rank) image.erase(1);
    image.insert(1, channels);
    return Value(image);
}

// An image whose rows are dense stays in planes where it has too few channels to fill a vector, or where the result is
// wide and is the cheaper of the two to transpose. Its channels are then samples of one channel.
std::optional<View> as_planes(const View& image, const View& result, bool pools) {
    const int channels = image[channel_axis].extent, result_width = result[3].extent;
    const bool shrinks = result.count() <= image.count() / 2;
    const int step = image[3].extent / result_width;
    // A pooling also fills vectors with several short rows, or with one wide window.
    const bool suits = (result_width >= 16 && (channels <= 4 || (shrinks && result_width >= 48))) ||
                       (pools && (step >= 12 || (step <= 2 && result_width >= 8 && (shrinks || channels < 16))));
    if (image.unit_stride(channel_axis) || image[3].stride != 1 || !suits) return std::nullopt;
    if (image[0].extent > 1 && image[0].stride != std::int64_t{channels} * image[channel_axis].stride)
        return std::nullopt;
    View planes = image;
    planes[0] = {image[0].extent * channels, image[channel_axis].stride};
    planes[channel_axis] = {};
    return planes;
}

// Gives a result its channels back, if its input was taken as planes.
View with_channels(View result, int channels) {
    if (result[channel_axis].extent == channels) return result;
    result[channel_axis] = {channels, result[0].stride};
    result[0] = {result[0].extent / channels, result[0].stride * channels};
    return result;
}

void require_float(const Value& x) {
    require(x.type() == DataType::float32, "an operand is {}, not float32", x.type());
}

}  // namespace

// Looks through a constant border, which the windows can supply for nothing.
View Builder::unpadded(const Value& x, Conv& conv) const {
    const auto found = borders_.find(x.view().tensor);
    if (found == borders_.end()) return x.view();
    const Border& border = found->second;
    const bool quantizes = conv.filter->type() == DataType::int8 && x.type() != DataType::int8;
    if (!(border.padded == x.view()) || border.source[1].extent != x[0] || (quantizes && border.fill != 0))
        return x.view();
    const int absent = 4 - x.rank();
    for (int axis = 1; axis < x.rank(); ++axis) {
        const Window& window = conv.windows[absent + axis - 1];
        if (conv.pad_value != border.fill && window.reads_outside(x[axis])) return x.view();
        if (border.before[axis] > limits::window) return x.view();
    }
    for (int axis = 1; axis < x.rank(); ++axis) conv.windows[absent + axis - 1].pad += border.before[axis];
    conv.pad_value = border.fill;
    return border.source;
}

View Builder::convolve(const View& image, Conv&& conv) {
    const FilterShape& filter = conv.filter->shape();
    const int channels = image[channel_axis].extent;
    const bool integer = conv.filter->type() == DataType::int8;
    require(image.type == DataType::float32 || (integer && image.type == DataType::int8),
            "these weights take no {} input", image.type);
    require(channels == std::int64_t{filter.inputs} * filter.groups, "the weights take {} channels, not {}",
            filter.inputs * filter.groups, channels);
    View like = image;
    std::array<int, 3> kernel{};
    for (int axis = 0; axis < 3; ++axis) {
        const Window& window = conv.windows[axis];
        require(window.outputs > 0 && window.stride > 0 && window.dilation > 0, "a window is empty");
        const std::int64_t reach =
            std::int64_t{window.outputs - 1} * window.stride + std::int64_t{window.kernel - 1} * window.dilation;
        require(reach + std::abs(std::int64_t{window.pad}) < limits::elements,
                "a window reaches past the limit of {} elements", limits::elements);
        like[axis + 1].extent = window.outputs;
        kernel[axis] = window.kernel;
    }
    const Shape taps(kernel);
    require(taps.count() == filter.taps, "a kernel of {} does not have the weights' {} taps", taps, filter.taps);
    for (const Mat* vector : {&conv.scale, &conv.bias}) {
        require(
            vector->empty() || (vector->type == DataType::float32 && vector->total() >= std::size_t(filter.outputs)),
            "a scale or bias of {} elements does not cover {} outputs", vector->total(), filter.outputs);
    }
    like[channel_axis].extent = filter.outputs;
    const View source = channels <= 4 && !filter.depthwise() ? image : with_unit_stride_last(image);
    const View result = create(like, DataType::float32);
    emit(std::move(conv), source, result);
    return result;
}

Value Builder::conv(const Value& x, Conv conv) {
    for (int axis = 0; axis < 4 - x.rank() && axis < 3; ++axis) conv.windows[axis] = {};
    const View image = as_image(unpadded(x, conv));
    return from_image(convolve(image, std::move(conv)), x.rank());
}

Value Builder::linear(const Value& x, Conv conv) {
    require(x.rank() > 0, "an operand is empty");
    View rows = x.view();
    if (rows.rank > 5) {
        View flat = rows;
        flat.rank = 3;
        flat[1].extent = static_cast<int>(x.shape().count() / x[-1]);
        flat[2].extent = x[-1];
        rows = reshaped(rows, flat);
    }
    while (rows.rank < 5) rows.insert(1, {});
    for (int axis = 0; axis < 3; ++axis) conv.windows[axis] = {.outputs = rows[axis + 1].extent};
    const View result = convolve(rows, std::move(conv));
    View like = x.view();
    like[like.rank - 1].extent = result.last().extent;
    return Value(result.reshaped(like).value());
}

// The input and a new output of a primitive that treats each channel alone. `like` has the output's extents.
std::pair<View, View> Builder::filtered_images(const View& image, View like, bool pools) {
    const auto planes = as_planes(image, like, pools);
    const View source = planes ? *planes : with_unit_stride_last(image);
    like[0] = source[0], like[channel_axis] = source[channel_axis];
    return {source, create(like, DataType::float32)};
}

Value Builder::pool(const Value& x, Pool pool) {
    require_float(x);
    View like = as_image(x.view());
    for (int axis = 0; axis < 3; ++axis) {
        if (axis < 4 - x.rank()) pool.spans[axis] = {{0, 1, 1}};
        require(!pool.spans[axis].empty(), "a pooled axis has no outputs");
        for (const PoolSpan& span : pool.spans[axis]) {
            require(span.begin >= span.end || (span.begin >= 0 && span.end <= like[axis + 1].extent),
                    "a pooling window leaves the input");
        }
        like[axis + 1].extent = static_cast<int>(pool.spans[axis].size());
    }
    const auto [image, result] = filtered_images(as_image(x.view()), like, true);
    emit(std::move(pool), image, result);
    return from_image(with_channels(result, x[0]), x.rank());
}

Value Builder::matmul(const Value& a, const Value& b) {
    require_float(a), require_float(b);
    require(a.rank() >= 2 && b.rank() >= 2 && a[-1] == b[-2], "{} cannot multiply {}", a.shape(), b.shape());
    // Kernels go along a result's rows, so a lone column becomes one.
    if (b[-1] == 1 && a[-2] > 1) return matmul(b.transpose(), a.transpose()).transpose();
    Shape shape = (a.rank() >= b.rank() ? a : b).shape();
    for (int axis = -std::min(a.rank(), b.rank()); axis < -2; ++axis)
        shape = shape.with(axis, std::max(a[axis], b[axis]));
    Views inputs{a.broadcast(shape.with(-2, a[-2]).with(-1, a[-1])).view(),
                 b.broadcast(shape.with(-2, b[-2]).with(-1, b[-1])).view()};
    align_batches(inputs);
    View like = inputs[0];
    like[like.rank - 1].extent = b[-1];
    const View result = create(like, DataType::float32);
    emit(MatMul{}, inputs, {&result, 1});
    return Value(result);
}

Value Builder::resize(const Value& x, Resize resize) {
    require_float(x);
    require(x.rank() == 3, "only a rank-3 tensor is resized, not rank {}", x.rank());
    View like = as_image(x.view());
    for (int axis = 2; const ResizeAxis* table : {&resize.rows, &resize.columns}) {
        const auto inside = [&](int source) { return source >= 0 && source < like[axis].extent; };
        require(table->outputs() > 0 && std::all_of(table->sources.begin(), table->sources.end(), inside),
                "a resize reads outside its input");
        like[axis++].extent = table->outputs();
    }
    auto [image, result] = filtered_images(as_image(x.view()), like, false);
    const Value resized = from_image(with_channels(result, x[0]), 3);
    image.erase(1), result.erase(1);
    emit(std::move(resize), image, result);
    return resized;
}

Value Builder::sample(const Value& image, const Value& positions, const Sample& sample) {
    require_float(image), require_float(positions);
    require(image.rank() >= 3 && positions.rank() == image.rank() && positions[-1] == image.rank() - 1,
            "{} cannot be sampled at {}", image.shape(), positions.shape());
    Views inputs{with_unit_stride_last(as_image(image.view())), positions.view()};
    if (image.rank() == 3) inputs[1].insert(1, {});
    align_batches(inputs);
    View like = inputs[1];
    like[channel_axis].extent = image[0];
    const View result = create(like, DataType::float32);
    emit(sample, inputs, {&result, 1});
    return from_image(result, image.rank());
}

std::pair<Value, Value> Builder::recurrent(const Value& gates, const Value& state, const Value& cell,
                                           Recurrent recurrent) {
    const bool lstm = recurrent.cell == Cell::lstm;
    const FilterShape& hidden = recurrent.hidden->shape();
    require(gates.rank() == 2 && gates[1] == hidden.outputs && state.rank() == 1 && state[0] == hidden.inputs &&
                (!lstm || (cell.rank() == 1 && cell[0] == hidden.outputs / 4)),
            "gates of {} and a state of {} do not fit the weights", gates.shape(), state.shape());
    Views inputs{with_unit_stride_last(gates.view()), with_unit_stride_last(state.view())};
    if (lstm) inputs.push_back(with_unit_stride_last(cell.view()));
    align_batches(inputs);
    View like = inputs[0];
    like[2].extent = state[0];
    Views outputs{create(like, DataType::float32)};
    if (lstm) outputs.push_back(create(inputs[2], DataType::float32));
    const std::pair result(Value(outputs[0]), lstm ? Value(outputs[1]) : Value());
    emit(std::move(recurrent), inputs, outputs);
    return result;
}

}  // namespace dunnock::graph
