// Conv and MatMul.
#include "layer/gpu/planner/planner.h"
#include "layer/gpu/weights.h"

namespace dunnock::gpu {
namespace {

constexpr int most_depth_bytes = 1 << 30;  // kernels count them in an int

void set_depth(Product& product, int type, int inputs, int taps) {
    product.type = type;
    product.inputs = inputs;
    product.tap_chunks = divider(divide_up(inputs, chunk_length(type)));
    require(std::int64_t{product.tap_chunks.value} * taps <= most_depth_bytes / chunk_bytes,
            "a product sums {} x {} terms, but on a GPU they may fill at most {} bytes", taps, inputs,
            most_depth_bytes);
    product.weight_pitch = product.chunks = product.tap_chunks.value * taps;
}

// Binds the filter as rows of `type`.
void bind_rows(Planner& planner, Launch& launch, const FilterPtr& filter, int type) {
    const RowLayout rows(*filter, type);
    Product& product = launch.arguments.product;
    launch.slots[weights_slot] = planner.shared({Shared::Form::rows, filter, type}, rows.bytes);
    set_depth(product, type, filter->shape().inputs, filter->shape().taps);
    if (rows.blocks == 0) return;
    product.blocks = rows.blocks;
    product.block_scales = static_cast<int>(rows.scales_at / sizeof(float));
    product.block_chunks = divider(filter->block_length() / chunk_length(type));
}

// Gives the memory that holds the plain weights.
Region add_expansion(Planner& planner, const Node& origin, const FilterPtr& filter, DataType type) {
    const int length = round_up(filter->shape().inputs, chunk_length(type));
    const View plain = Planner::scratch_view(View::dense({filter->shape().outputs, length}), type);
    Launch& launch = planner.add(Kernel::expand, origin);
    planner.walk(launch, std::array<Operand, 1>{{{result_slot, plain}}});
    bind_rows(planner, launch, filter, code_type(*filter));
    Planner::cover_quads(launch);
    return launch.slots[result_slot];
}

// What every kernel for a Conv is told.
Launch& add_conv_launch(Planner& planner, const Node& origin, const Node& node, Kernel kernel) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    Launch& launch = planner.add(kernel, origin);
    planner.walk_with_chain(launch, node, 1);
    planner.bind_image(launch, node.inputs[0], node.outputs[0]);
    Arguments& arguments = launch.arguments;
    for (int axis = 0; const graph::Window& window : conv.windows) {
        ImageAxis& target = arguments.image.axes[axis++];
        target.taps = divider(window.kernel);
        target.stride = window.stride, target.dilation = window.dilation, target.pad = window.pad;
    }
    arguments.image.pad_value = conv.pad_value;
    Product& product = arguments.product;
    product.quantizes = conv.filter->type() == DataType::int8 && node.inputs[0].type != DataType::int8 ? 1 : 0;
    product.input_scale = conv.input_scale;
    if (!conv.scale.empty()) product.scale = planner.table(launch, conv.scale.data, arguments.walk.columns);
    if (!conv.bias.empty()) product.bias = planner.table(launch, conv.bias.data, arguments.walk.columns);
    return launch;
}

void add_gemv(Planner& planner, Launch& launch, const FilterPtr& filter, DataType type) {
    bind_rows(planner, launch, filter, filter->block_bits() != 0 ? code_type(*filter) : static_cast<int>(type));
    const Walk& walk = launch.arguments.walk;
    const std::int64_t teams = std::int64_t{walk.rows} * walk.quads.value;
    const std::int64_t affordable = std::max<std::int64_t>(divide_up(2 * planner.full_load(), teams), 8);
    Lines& lines = launch.arguments.lines;
    lines.lanes = power_of_two(std::min<std::int64_t>(launch.arguments.product.chunks, affordable), group_threads);
    lines.lane_step = 1;
    lines.parts = divider(walk.rows);
    // So few are stored that wide stores would not repay another variant of the kernel.
    launch.arguments.walk.layouts[result_slot].format &= ~wide;
    launch.groups = walk.rows * divide_up(walk.quads.value, group_threads / lines.lanes);
}

// A thread sums four windows that lie one tap apart, and keeps those that are outputs.
void add_depthwise(Planner& planner, Launch& launch, const FilterPtr& filter) {
    launch.slots[weights_slot] = planner.shared({Shared::Form::depthwise, filter}, depthwise_bytes(filter->shape()));
    Image& image = launch.arguments.image;
    const ImageAxis &across = image.axes[2], &depth = image.axes[0];
    const int size = across.taps.value;
    const bool is_plain = depth.taps.value == 1 && depth.pad == 0 && depth.outputs.value == 1 && image.pad_value == 0 &&
                          launch.arguments.product.quantizes == 0 && launch.arguments.walk.layouts[0].step == 1;
    if (is_plain && size == image.axes[1].taps.value && (size == 3 || size == 5) &&
        planner.suits_short_threads(launch, size * size)) {
        launch.kernel = size == 3 ? Kernel::depthwise_3x3 : Kernel::depthwise_5x5;
        return Planner::cover_quads(launch);
    }
    image.spacing = across.stride % across.dilation == 0 ? across.stride / across.dilation : 4;
    image.run = 3 / image.spacing + 1;
    image.runs = divider(divide_up(across.outputs.value, image.run));
    const Walk& walk = launch.arguments.walk;
    const std::int64_t runs = std::int64_t{walk.rows} / across.outputs.value * image.runs.value;
    launch.groups = static_cast<int>(divide_up(runs * walk.quads.value, group_threads));
}

// The kernels find a group's channels from its first, so they are wide only if that is aligned.
void narrow_unaligned_groups(Walk& walk, const FilterShape& shape) {
    for (int slot = 0; slot <= result_slot && shape.groups > 1; ++slot) {
        if ((slot == 0 ? shape.inputs : shape.group_outputs()) % 4 != 0) walk.layouts[slot].format &= ~wide;
    }
}

}  // namespace

void add_convolution(Planner& planner, const Node& origin, const Node& node, DataType type) {
    const auto& conv = std::get<graph::Conv>(node.primitive);
    const FilterShape& shape = conv.filter->shape();
    if (shape.depthwise())
        return add_depthwise(planner, add_conv_launch(planner, origin, node, Kernel::depthwise), conv.filter);
    if (suits_gemv(node))
        return add_gemv(planner, add_conv_launch(planner, origin, node, Kernel::gemv), conv.filter, type);

    const Region expanded =
        conv.filter->block_bits() != 0 ? add_expansion(planner, origin, conv.filter, type) : Region();
    Launch& launch = add_conv_launch(planner, origin, node, Kernel::gemm);
    Product& product = launch.arguments.product;
    if (expanded.bytes > 0) {
        launch.slots[weights_slot] = expanded;
        set_depth(product, static_cast<int>(type), shape.inputs, 1);
    } else {
        bind_rows(planner, launch, conv.filter, static_cast<int>(type));
    }
    product.direct = direct_bytes(node, type, planner.traits);
    product.rows = launch.arguments.walk.rows;
    product.plane_columns = product.columns = shape.group_outputs();
    product.plane_inputs = shape.inputs;
    narrow_unaligned_groups(launch.arguments.walk, shape);
    cut_into_tiles(planner, launch, shape.groups, expanded.bytes);
}

void add_launches(Planner& planner, const Node& node, const graph::Conv& /*conv*/) {
    add_convolution(planner, node, node, planner.product_type(node));
}

// The right operand takes the place of weights. The walk finds each plane of it, since it repeats down the rows.
void add_launches(Planner& planner, const Node& node, const graph::MatMul& /*product*/) {
    const View &left = node.inputs[0], &result = node.outputs[0];
    const int row_axis = result.rank - 2, rows = result[row_axis].extent;
    const DataType type = planner.product_type(node);
    View right = transposed(node.inputs[1]);
    const int pitch = right[row_axis].stride / chunk_length(type);
    right[row_axis] = {rows, 0};

    Launch& launch = planner.add(Kernel::gemm, node);
    planner.walk_with_chain(launch, node, 2, {{0, left}, {weights_slot, right}});
    Product& product = launch.arguments.product;
    set_depth(product, static_cast<int>(type), left.last().extent, 1);
    product.weight_pitch = pitch;
    product.direct = direct_bytes(node, type, planner.traits);
    product.plane_rows = product.rows = rows;
    product.columns = result.last().extent;
    cut_into_tiles(planner, launch, launch.arguments.walk.rows / rows, 0);
}

}  // namespace dunnock::gpu
