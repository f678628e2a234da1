#include "layer/vulkan/variant.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "layer/gpu/adapt.h"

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

void describe_gemm(const Launch& launch, const Capabilities& device, const Tile& tile, Variant& variant) {
    const Product& product = launch.arguments.product;
    Constants& constants = variant.constants;
    constants.direct = product.direct;
    if (product.direct != 0) constants.input_format = 0;
    constants.is_split = product.splits.value > 1 ? VK_TRUE : VK_FALSE;
    constants.reads_ahead = device.discrete ? VK_TRUE : VK_FALSE;
    constants.tile_rows = tile.rows, constants.tile_columns = tile.columns;
    if (product.type == type_int8 && device.integer_dots) variant.shader = "gemm_dots";
    if (product.type != type_float16 || device.matrix.rows == 0) return;
    variant.shader = "gemm_matrices";
    constants.matrix_rows = device.matrix.rows, constants.matrix_columns = device.matrix.columns;
    constants.matrix_depth = device.matrix.depth, constants.subgroup_size = device.subgroup_size;
}

Variant variant_of(const Launch& launch, const Capabilities& device, const Traits& traits) {
    const Arguments& arguments = launch.arguments;
    Variant variant{shader_names.at(static_cast<std::size_t>(launch.kernel))};
    Constants& constants = variant.constants;
    constants.input_format = arguments.walk.layouts[0].format;
    constants.result_format = arguments.walk.layouts[result_slot].format;
    constants.product_type = arguments.product.type;
    constants.quantizes = arguments.product.quantizes;
    describe_operands(launch, constants);
    constants.is_flat = arguments.walk.rank == 1 ? VK_TRUE : VK_FALSE;
    if (launch.kernel == Kernel::gemm) describe_gemm(launch, device, traits.tiles[launch.tile], variant);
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
    Dispatch dispatch{variant_of(launch, device, traits), launch.arguments};
    if (device.binds_every_slot()) {
        std::iota(dispatch.variant.bindings.begin(), dispatch.variant.bindings.end(), 0);
        dispatch.regions.assign(launch.slots.begin(), launch.slots.end());
    } else {
        share_bindings(launch, device, dispatch);
    }
    return dispatch;
}

}  // namespace

// A kernel has the ops that it needs anywhere in the schedule, so that its launches can share a pipeline.
std::vector<Dispatch> make_dispatches(const Schedule& schedule, const Capabilities& device, const Traits& traits) {
    std::map<Kernel, OpSet> ops;
    for (const Launch& launch : schedule.launches) {
        for (const ChainLink& link : std::span(launch.arguments.chain.links, launch.arguments.chain.count))
            ops[launch.kernel][link.op / 32] |= 1U << link.op % 32;
    }
    std::vector<Dispatch> dispatches;
    for (const Launch& launch : schedule.launches) {
        dispatches.push_back(make_dispatch(launch, device, traits));
        dispatches.back().variant.constants.ops = ops[launch.kernel];
    }
    return dispatches;
}

}  // namespace dunnock::vulkan
