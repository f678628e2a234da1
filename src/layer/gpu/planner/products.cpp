// Conv and MatMul.
#include <limits>

#include "layer/gpu/planner/planner.h"
#include "layer/gpu/weights.h"

namespace dunnock::gpu {
namespace {

// Up to here a product is bound by reading its weights. Blocks would also have to be expanded for a GEMM.
constexpr int most_gemv_rows = 4, most_block_gemv_rows = 16;

struct Cut {
    int tile = 0, split_chunks = 0;
};

// In clocks: each unit takes its share of the groups in turn, and the last group of a split tile reads all its sums.
double estimate(const Traits& traits, const Tile& tile, int type, std::int64_t tiles, int splits, int split_steps) {
    constexpr double step_overhead = 60, group_overhead = 500, split_overhead = 2500, results_per_clock = 6;
    const double rate = type == type_float32 ? traits.float_macs
                        : type == type_int8  ? traits.int8_macs
                                             : traits.half_macs;
    const double area = tile.rows * tile.columns;
    const double arithmetic = area * tile.step_chunks * chunk_length(type) / rate;
    const double loading = (tile.rows + tile.columns) * tile.step_chunks * chunk_bytes / traits.cache_bytes;
    const double group =
        split_steps * (std::max(arithmetic, loading) + step_overhead) + group_overhead + area / results_per_clock;
    const auto waves = static_cast<double>(divide_up(tiles * splits, traits.units));
    return waves * group + (splits > 1 ? split_overhead + splits * area * sizeof(float) / traits.cache_bytes : 0);
}

std::int64_t count_tiles(const Product& product, int planes, const Tile& tile) {
    return std::int64_t{planes} * divide_up(product.rows, tile.rows) * divide_up(product.columns, tile.columns);
}

Cut quickest_cut(const Traits& traits, const Product& product, int planes) {
    Cut best;
    double least = std::numeric_limits<double>::infinity();
    for (int index = 0; const Tile& tile : traits.tiles) {
        const std::int64_t tiles = count_tiles(product, planes, tile);
        const int steps = divide_up(product.chunks, tile.step_chunks);
        const int most = tiles <= std::min(counter_count, 2 * traits.units) ? std::min(steps, traits.most_splits) : 1;
        for (int splits = 1; splits <= most; ++splits) {
            const int split_steps = divide_up(steps, splits);
            const double clocks = estimate(traits, tile, product.type, tiles, splits, split_steps);
            if (clocks >= least) continue;
            least = clocks;
            best = {index, split_steps * tile.step_chunks};
        }
        ++index;
    }
    return best;
}

// `scratch_used` is what the node has taken already.
void cut_into_tiles(Planner& planner, Launch& launch, int planes, std::size_t scratch_used) {
    Product& product = launch.arguments.product;
    const Cut cut = quickest_cut(planner.traits, product, planes);
    const Tile& tile = planner.traits.tiles[cut.tile];
    launch.tile = cut.tile;
    product.column_tiles = divider(divide_up(product.columns, tile.columns));
    product.row_tiles = divider(divide_up(product.rows, tile.rows));
    product.splits = divider(divide_up(product.chunks, cut.split_chunks));
    product.split_chunks = cut.split_chunks;
    launch.groups = static_cast<int>(count_tiles(product, planes, tile) * product.splits.value);
    if (product.splits.value == 1) return;
    launch.slots[spare_slot] = planner.scratch(scratch_used, sizeof(float) * launch.groups * tile.rows * tile.columns);
    launch.slots[counters_slot] = {working_buffer, 0, counter_count * sizeof(std::uint32_t)};
}

void set_depth(Product& product, int type, int inputs, int taps) {
    product.type = type;
    product.inputs = inputs;
    product.tap_chunks = divider(divide_up(inputs, chunk_length(type)));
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

bool suits_gemv(const graph::Conv& conv, const View& image, std::int64_t rows) {
    const FilterShape& shape = conv.filter->shape();
    for (int axis = 0; axis < 3; ++axis) {
        if (conv.windows[axis].reads_outside(image[axis + 1].extent)) return false;
    }
    return shape.taps == 1 && shape.groups == 1 &&
           rows <= (conv.filter->block_bits() != 0 ? most_block_gemv_rows : most_gemv_rows);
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
    const ImageAxis& across = image.axes[2];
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
    if (suits_gemv(conv, node.inputs[0], node.outputs[0].count() / shape.outputs))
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
    product.direct = reads_directly(conv, node.inputs[0], type) ? 1 : 0;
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
    product.direct = lies_in_chunks(left, type) ? 1 : 0;
    product.plane_rows = product.rows = rows;
    product.columns = result.last().extent;
    cut_into_tiles(planner, launch, launch.arguments.walk.rows / rows, 0);
}

}  // namespace dunnock::gpu
