#include "layer/gpu/planner/planner.h"

#include <bit>
#include <cstring>

namespace dunnock::gpu {
namespace {

constexpr int scratch_tensor = -1;
// Smaller constants travel with the plan's tables.
constexpr std::size_t least_shared_bytes = 64 << 10;

static_assert(type_float32 == static_cast<int>(DataType::float32) && type_int32 == static_cast<int>(DataType::int32) &&
              type_float16 == static_cast<int>(DataType::float16) &&
              type_bfloat16 == static_cast<int>(DataType::bfloat16) && type_int8 == static_cast<int>(DataType::int8));
static_assert(std::size(Chain{}.links) == Node::max_links && result_slot == Node::max_inputs);
static_assert(std::size(Layout{}.strides) == View::max_rank - 1);
static_assert(operand_constant == graph::Link::constant && operand_start == graph::Link::start);

}  // namespace

Divider divider(std::int64_t value) {
    require(value >= 1 && value <= INT32_MAX, "a launch would count to {}, which is past 32 bits", value);
    const auto shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
    const std::uint64_t magic = (((std::uint64_t{1} << shift) - value) << 32) / value + 1;
    return {static_cast<int>(value), static_cast<uint>(magic), shift};
}

int format_of(const View& view) {
    const auto aligned = [](const graph::Axis& axis) { return axis.extent == 1 || axis.stride % 4 == 0; };
    const bool is_wide = view.last().stride == 1 && view.last().extent % 4 == 0 && view.offset % 4 == 0 &&
                         std::all_of(&view[0], &view.last(), aligned);
    return static_cast<int>(view.type) + (is_wide ? wide : 0);
}

int power_of_two(std::int64_t value, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, most))));
}

Planner::Planner(const graph::Graph& graph, Precision precision, const Traits& traits)
    : traits(traits), graph_(graph), precision_(precision), regions_(graph.tensors.size()) {
    std::size_t end = counter_count * sizeof(std::uint32_t);
    const auto place = [&](const std::vector<int>& tensors, std::vector<std::size_t>& offsets) {
        for (const int tensor : tensors) {
            const std::size_t bytes = graph.tensors[tensor].bytes();
            offsets.push_back(end);
            regions_[tensor] = {working_buffer, end, round_up(bytes, chunk_bytes)};
            end += round_up(bytes, region_alignment);
        }
    };
    place(graph.inputs, schedule_.inputs);
    place(graph.outputs, schedule_.outputs);
    for (std::size_t i = 0; i < regions_.size(); ++i) {
        const graph::Tensor& tensor = graph.tensors[i];
        if (tensor.home != graph::Home::arena) continue;
        regions_[i] = {working_buffer, end + tensor.offset, round_up(tensor.bytes(), chunk_bytes)};
    }
    schedule_.working_bytes = scratch_at_ = round_up(end + graph.arena_bytes, region_alignment);
}

Schedule Planner::finish() && {
    for (Launch& launch : schedule_.launches) {
        Region& tables = launch.slots[tables_slot];
        if (tables.buffer == tables_buffer) tables.bytes = schedule_.tables.size() * sizeof(std::uint32_t);
    }
    find_dependencies(schedule_.launches);
    return std::move(schedule_);
}

Launch& Planner::add(Kernel kernel, const Node& node) {
    Launch& launch = schedule_.launches.emplace_back(Launch{kernel});
    launch.node = static_cast<int>(&node - graph_.nodes.data());
    Arguments& arguments = launch.arguments;
    for (ImageAxis& axis : arguments.image.axes) axis = {divider(1), divider(1), 1, 0, 0, 0, 0, 0};
    arguments.product.scale = arguments.product.bias = arguments.product.block_scales = -1;
    arguments.lines.parts = divider(1);
    return launch;
}

Region Planner::region_of(const View& view) {
    if (view.tensor == scratch_tensor) return scratch(0, view.bounds().second * size_of(view.type));
    Region& region = regions_[view.tensor];
    if (region.bytes > 0) return region;
    const graph::Tensor& tensor = graph_.tensors[view.tensor];
    const Mat& constant = graph_.constants[tensor.slot];
    if (tensor.bytes() >= least_shared_bytes)
        return region = shared({.form = Shared::Form::constant, .filter = {}, .constant = constant}, tensor.bytes());
    const std::size_t word = append_to_tables(constant.data, tensor.bytes(), region_alignment);
    return region = {tables_buffer, word * sizeof(std::uint32_t), round_up(tensor.bytes(), chunk_bytes)};
}

void Planner::walk(Launch& launch, std::span<const Operand> operands) {
    std::array<View, slot_count> rows;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        rows[i] = operands[i].view;
        rows[i][rows[i].rank - 1].extent = 1;
    }
    graph::coalesce(std::span(rows).first(operands.size()));

    Walk& walk = launch.arguments.walk;
    walk.rank = rows[0].rank;
    walk.rows = static_cast<int>(rows[0].count());
    walk.columns = operands[0].view.last().extent;
    walk.quads = divider(divide_up(walk.columns, 4));
    for (int axis = 0; axis < std::ssize(walk.extents); ++axis)
        walk.extents[axis] = divider(axis < walk.rank - 1 ? rows[0][walk.rank - 1 - axis].extent : INT32_MAX);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const auto& [slot, view] = operands[i];
        launch.slots[slot] = region_of(view);
        Layout& layout = walk.layouts[slot];
        layout = {format_of(view), view.offset, view.last().stride, {}};
        for (int axis = 0; axis < walk.rank; ++axis) layout.strides[axis] = rows[i][walk.rank - 1 - axis].stride;
    }
}

void Planner::walk_with_chain(Launch& launch, const Node& node, std::size_t first_input, std::vector<Operand> more) {
    more.insert(more.begin(), {result_slot, node.outputs[0]});
    for (std::size_t i = first_input; i < node.inputs.size(); ++i)
        more.push_back({static_cast<int>(i), node.inputs[i]});
    walk(launch, more);
    Chain& chain = launch.arguments.chain;
    for (const graph::Link& link : node.chain) {
        chain.links[chain.count++] = {code_of(link.function.op), link.operand, link.function.y, link.function.z};
        if (chain.first_operand == 0 && link.operand > 0) chain.first_operand = link.operand;
    }
}

void Planner::bind_image(Launch& launch, const View& image, const View& result) {
    launch.slots[0] = region_of(image);
    launch.arguments.walk.layouts[0] = {format_of(image), image.offset, image.last().stride, {}};
    launch.arguments.image.sample_step = image[0].stride;
    for (int axis = 1; axis < image.rank - 1; ++axis) {
        ImageAxis& target = launch.arguments.image.axes[axis + 4 - image.rank];
        target.outputs = divider(result[axis].extent);
        target.inputs = image[axis].extent;
        // An axis of one element may have any stride, but even a copy of padding needs an aligned address.
        target.step = image[axis].extent > 1 ? image[axis].stride : 0;
    }
}

void Planner::cover_quads(Launch& launch) {
    const Walk& walk = launch.arguments.walk;
    launch.groups = static_cast<int>(divide_up(std::int64_t{walk.rows} * walk.quads.value, group_threads));
}

bool Planner::suits_short_threads(const Launch& launch, int taps) const {
    const Walk& walk = launch.arguments.walk;
    return traits.is_card && std::int64_t{walk.rows} * walk.quads.value * taps <= 9 * full_load();
}

std::size_t Planner::append_to_tables(const void* data, std::size_t bytes, std::size_t alignment) {
    std::vector<std::uint32_t>& tables = schedule_.tables;
    const std::size_t first = round_up(tables.size(), alignment / 4), end = first + round_up(bytes, chunk_bytes) / 4;
    require(end <= INT32_MAX, "the plan's tables are past the limit of {} words", INT32_MAX);
    tables.resize(end);
    std::memcpy(&tables[first], data, bytes);
    return first;
}

int Planner::table(Launch& launch, const void* words, std::size_t count) {
    launch.slots[tables_slot].buffer = tables_buffer;
    return static_cast<int>(append_to_tables(words, count * sizeof(std::uint32_t), chunk_bytes));
}

Region Planner::shared(const Shared& data, std::size_t bytes) {
    const void* source = data.filter ? static_cast<const void*>(data.filter.get()) : data.constant.data;
    const auto next = static_cast<int>(schedule_.shared.size());
    const auto [entry, added] = shared_.try_emplace({source, data.type, bytes}, next);
    if (added) schedule_.shared.push_back(data);
    return {first_shared + entry->second, 0, round_up(bytes, chunk_bytes)};
}

Region Planner::scratch(std::size_t offset, std::size_t bytes) {
    const Region region{working_buffer, scratch_at_ + round_up(offset, region_alignment), round_up(bytes, chunk_bytes)};
    schedule_.working_bytes = std::max(schedule_.working_bytes, region.offset + region.bytes);
    return region;
}

View Planner::scratch_view(const View& like, DataType type) {
    View view = like;
    view.tensor = scratch_tensor, view.offset = 0, view.type = type;
    for (int axis = view.rank - 1, count = 1; axis >= 0; count *= view[axis--].extent) view[axis].stride = count;
    return view;
}

Schedule make_schedule(const graph::Graph& graph, Precision precision, const Traits& traits) {
    Planner planner(graph, precision, traits);
    for (const Node& node : graph.nodes) {
        std::visit([&](const auto& primitive) { add_launches(planner, node, primitive); }, node.primitive);
    }
    return std::move(planner).finish();
}

std::string name_of(const Launch& launch, const Traits& traits) {
    constexpr std::array names{
#define DUNNOCK_KERNEL(name, function, every_op, shared) #name,
#include "layer/gpu/kernels/kernels.def"
#undef DUNNOCK_KERNEL
        "gemm", "matrix_attention"};
    std::string name = names[static_cast<std::size_t>(launch.kernel)];
    if (launch.kernel != Kernel::gemm) return name;
    const Product& product = launch.arguments.product;
    const Tile& tile = traits.tiles[launch.tile];
    name += format(" {} {}x{}", static_cast<DataType>(product.type), tile.rows, tile.columns);
    if (tile.in_warpgroups) name += " wgmma";
    if (product.direct != chunk_bytes) name += product.direct == 0 ? " gathered" : " words";
    return product.splits.value > 1 ? format("{} split {}", name, product.splits.value) : name;
}

}  // namespace dunnock::gpu
