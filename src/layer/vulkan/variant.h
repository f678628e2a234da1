#pragma once

#include <compare>
#include <string_view>

#include "layer/vulkan/capabilities.h"

namespace dunnock::vulkan {

using OpSet = std::array<std::uint32_t, 4>;  // a bit for each op's code

// The specialisation constants of shaders/prelude.glsl, in order. None depends on a tensor's size, so a model needs few
// pipelines and a new input shape hardly ever needs another.
struct Constants {
    int input_format = 0, result_format = 0;
    int operand_format = gpu::wide;  // of slots 1 to 5, or -1 where their types differ
    int first_operand = 1, last_operand = 1;
    int most_axes = 1;  // that make up a row's number
    int product_type = 0;
    VkBool32 quantizes = VK_FALSE, direct = VK_FALSE, is_split = VK_FALSE;
    int own_count = 0;  // quads of sums in a thread of a GEMM
    int tile_rows = 0, tile_columns = 0;
    int matrix_rows = 0, matrix_columns = 0, matrix_depth = 0, subgroup_size = 0;
    int most_links = 0;
    OpSet ops{};

    auto operator<=>(const Constants&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

// All that tells one pipeline from another.
struct Variant {
    std::string_view shader;
    Constants constants;
    // What each of the shader's bindings becomes: the arguments', and then each slot's.
    std::array<std::uint8_t, 1 + gpu::slot_count> bindings{};

    auto operator<=>(const Variant&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

// A launch as a device takes it.
struct Dispatch {
    Variant variant;
    gpu::Arguments arguments;
    std::vector<gpu::Region> regions;  // by binding, from 1 on; those that are not used have no bytes
};

// Fails if a launch reaches more memory than the device can bind.
std::vector<Dispatch> make_dispatches(const gpu::Schedule& schedule, const Capabilities& device,
                                      const gpu::Traits& traits);

}  // namespace dunnock::vulkan
