#include "layer/vulkan/variant.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "layer/gpu/adapt.h"
#include "layer/gpu/planner/planner.h"

namespace dunnock::vulkan {
namespace {

using namespace gpu;

constexpr std::array shader_names{
#define DUNNOCK_KERNEL(name, function, every_op, shared) #name,
#include "layer/gpu/kernels/kernels.def"
#undef DUNNOCK_KERNEL
    "gemm"};

#define DUNNOCK_OP(name, expression) static_assert(op_##name < 8 * sizeof(Constants::ops));
#include "graph/elementwise.def"
#undef DUNNOCK_OP

void describe_operands(const Launch& launch, Constants& constants) {
    bool first = true;
    for (int slot = 1; slot < result_slot; ++slot) {
        if (launch.slots[slot].bytes == 0) continue;
        const int format = launch.arguments.walk.layouts[slot].format;
        if (first) constants.first_operand = slot, constants.operand_format = format;
        constants.operand_format =
            (constants.operand_format | wide) == (format | wide) ? constants.operand_format & format : -1;
        constants.last_operand = slot;
        first = false;
    }
}

void describe_gemm(const Capabilities& device, const Tile& tile, Dispatch& dispatch) {
    Product& product = dispatch.arguments.product;
    Variant& variant = dispatch.variant;
    Constants& constants = variant.constants;
    constants.direct = product.direct != 0 ? VK_TRUE : VK_FALSE;
    if (product.direct != 0) constants.input_format = 0;
    constants.is_split = product.splits.value > 1 ? VK_TRUE : VK_FALSE;
    constants.own_count = tile.rows * tile.columns / 4 / group_threads;
    const bool dots = product.type == type_int8 && device.integer_dots;
    const bool matrices = product.type == type_float16 && device.matrix.rows != 0;
    if (!matrices && !device.discrete) {
        variant.shader = dots ? "gemm_dots" : "gemm";
        product.tile_rows = tile.rows;
        product.threads_across = divider(tile.columns / 8);
        return;
    }
    variant.shader = matrices ? "gemm_matrices" : dots ? "gemm_staged_dots" : "gemm_staged";
    constants.tile_rows = tile.rows, constants.tile_columns = tile.columns;
    if (!matrices) return;
    constants.matrix_rows = device.matrix.rows, constants.matrix_columns = device.matrix.columns;
    constants.matrix_depth = device.matrix.depth, constants.subgroup_size = device.subgroup_size;
}

Variant variant_of(const Launch& launch) {
    const Arguments& arguments = launch.arguments;
    Variant variant{shader_names.at(static_cast<std::size_t>(launch.kernel))};
    Constants& constants = variant.constants;
    constants.input_format = arguments.walk.layouts[0].format;
    constants.result_format = arguments.walk.layouts[result_slot].format;
    constants.product_type = arguments.product.type;
    constants.quantizes = arguments.product.quantizes;
    describe_operands(launch, constants);
    return variant;
}

[[noreturn]] void refuse(const Capabilities& device, const std::string& need) {
    const VkPhysicalDeviceLimits& limits = device.properties.limits;
    throw Error(format("a step needs {}, but {} binds at most {} buffers of {} bytes; a smaller input, fp16 or the cpu "
                       "back end may work",
                       need, device.properties.deviceName, limits.maxPerStageDescriptorStorageBuffers,
                       limits.maxStorageBufferRange),
                Status::out_of_device_memory);
}

// For a device with fewer bindings than there are slots: slots in one buffer share a binding that spans them, and their
// layouts make up the difference. Kernels index the weights and the tables from 0, so those must start theirs.
void share_bindings(const Launch& launch, const Capabilities& device, Dispatch& dispatch) {
    const VkPhysicalDeviceLimits& limits = device.properties.limits;
    const std::size_t widest = std::min<std::size_t>(limits.maxStorageBufferRange, INT32_MAX);
    std::vector<Region>& regions = dispatch.regions;
    dispatch.variant.bindings.fill(1);
    dispatch.variant.bindings[0] = 0;
    // Products are not split here, so there are no counters. The weights come last, so that nothing joins them.
    for (const int slot : {0, 1, 2, 3, 4, 5, result_slot, spare_slot, tables_slot, weights_slot}) {
        const Region& region = launch.slots[slot];
        if (region.bytes == 0) continue;
        const auto with = [&](const Region& other) {
            const std::size_t start = std::min(region.offset, other.offset);
            return Region{region.buffer, start,
                          std::max(region.offset + region.bytes, other.offset + other.bytes) - start};
        };
        auto home = std::find_if(regions.begin(), regions.end(), [&](const Region& other) {
            return slot != weights_slot && other.buffer == region.buffer && with(other).bytes <= widest;
        });
        if (home == regions.end()) home = regions.insert(home, region);
        *home = with(*home);
        dispatch.variant.bindings[1 + slot] = static_cast<std::uint8_t>(1 + (home - regions.begin()));
    }
    if (regions.size() > limits.maxPerStageDescriptorStorageBuffers)
        refuse(device, format("{} buffers", regions.size()));
    regions.resize(limits.maxPerStageDescriptorStorageBuffers);
    for (int slot = 0; slot < weights_slot; ++slot) {
        if (launch.slots[slot].bytes == 0) continue;
        Layout& layout = dispatch.arguments.walk.layouts[slot];
        const std::size_t gap = launch.slots[slot].offset - regions[dispatch.variant.bindings[1 + slot] - 1].offset;
        layout.offset += static_cast<int>(gap / chunk_bytes) * chunk_length(layout.format & ~wide);
    }
}

Dispatch make_dispatch(const Launch& launch, const Capabilities& device, const Traits& traits) {
    for (const Region& region : launch.slots) {
        if (region.bytes > device.properties.limits.maxStorageBufferRange)
            refuse(device, format("a tensor of {} bytes", region.bytes));
    }
    Dispatch dispatch{variant_of(launch), launch.arguments};
    if (launch.kernel == Kernel::gemm) describe_gemm(device, traits.tiles[launch.tile], dispatch);
    if (device.binds_every_slot()) {
        std::iota(dispatch.variant.bindings.begin(), dispatch.variant.bindings.end(), 0);
        dispatch.regions.assign(launch.slots.begin(), launch.slots.end());
    } else {
        share_bindings(launch, device, dispatch);
    }
    return dispatch;
}

}  // namespace

// A kernel has the ops, links and axes that it needs anywhere in the schedule, so that its launches can share a
// pipeline.
std::vector<Dispatch> make_dispatches(const Schedule& schedule, const Capabilities& device, const Traits& traits) {
    std::map<Kernel, Constants> needs;
    for (const Launch& launch : schedule.launches) {
        const Chain& chain = launch.arguments.chain;
        Constants& need = needs[launch.kernel];
        need.most_axes = std::max(need.most_axes, launch.arguments.walk.rank);
        need.most_links = std::max(need.most_links, chain.count);
        for (const ChainLink& link : std::span(chain.links, chain.count)) need.ops[link.op / 32] |= 1U << link.op % 32;
    }
    std::vector<Dispatch> dispatches;
    for (const Launch& launch : schedule.launches) {
        const Constants& need = needs[launch.kernel];
        Constants& constants = dispatches.emplace_back(make_dispatch(launch, device, traits)).variant.constants;
        constants.most_axes = need.most_axes, constants.most_links = need.most_links, constants.ops = need.ops;
    }
    return dispatches;
}

}  // namespace dunnock::vulkan
