#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "dunnock/option.h"
#include "graph/graph.h"
#include "layer/gpu/arguments.h"

namespace dunnock::gpu {

// The elements of one of kernels/arguments.inc's types in a chunk.
constexpr int chunk_length(int type) {
    return type == type_int4 ? 32 : chunk_bytes / static_cast<int>(size_of(static_cast<DataType>(type)));
}
constexpr int chunk_length(DataType type) { return chunk_length(static_cast<int>(type)); }

// What one group of a GEMM computes. It goes through the depth `step_chunks` at a time.
struct Tile {
    int rows, columns, step_chunks;
    bool in_warpgroups = false;  // which take only 16-bit inputs that lie in chunks
    double pace = 1;             // of its arithmetic, against the rates in Traits
    int resident = 1;            // groups on a unit at once
    int early_steps = 0;         // whose weights arrive while the launch before is still running
};

// What planning knows of a device. Rates are for one unit and one clock, and only need to be roughly right.
struct Traits {
    int units = 1;  // multiprocessors
    std::vector<Tile> tiles;
    bool float16 = false, bfloat16 = false;  // products and storage in these types
    bool matrix_attention = false;
    double float_macs = 64, half_macs = 256, int8_macs = 512, cache_bytes = 32;
    // Bounds the groups of a GEMM that share a tile. With 1 the counters are never used.
    int most_splits = 16;
    bool splits_meet_on_chip = false;  // so they need no spare memory and no counters
    // The GEMM copies its inputs as they lie, in words if need be. Gathering them is so much slower that they are
    // packed.
    bool copies_inputs = false;
    bool is_card = false;  // it has registers to spare, and small launches leave most of it idle
};

enum class Kernel : std::uint8_t {
#define DUNNOCK_KERNEL(name, function, every_op, shared) name,
#include "layer/gpu/kernels/kernels.def"
#undef DUNNOCK_KERNEL
    // The back end's own, from the parts in kernels/products.inc. Where splits > 1, each group leaves its tile's sums,
    // as 32-bit words, at spare[(tile * splits + split) * rows * columns] and counts itself in counters[tile]. The last
    // to come adds them in order, finishes the tile and leaves the counter at 0. Sums of int8 are int32.
    gemm,
    // As `attention`, on 16-bit operands of `product.type` in aligned chunks, no more than matrix_attention_width
    // wide. A group takes matrix_attention_rows queries and all the columns.
    matrix_attention,
};

constexpr int matrix_attention_rows = 64, matrix_attention_width = 128;

// Buffers from first_shared on are Schedule::shared.
constexpr int working_buffer = 0, tables_buffer = 1, first_shared = 2;
constexpr std::size_t region_alignment = 256;
// The working buffer starts with the counters, which are zero between launches.
constexpr int counter_count = 1024;

// Starts on a multiple of region_alignment, and is whole chunks long. A slot that is not used has no bytes.
struct Region {
    int buffer = working_buffer;
    std::size_t offset = 0, bytes = 0;
};

struct Launch {
    Kernel kernel;
    int tile = 0;  // of a GEMM: one of Traits::tiles
    int groups = 1;
    int node = 0;
    Arguments arguments{};
    std::array<Region, slot_count> slots{};
    // Earlier launches that must end first, less those that the others imply. The latest comes first.
    std::vector<int> after{};
};

// Read-only data that plans share: a filter in one of its device forms, or a large constant.
struct Shared {
    enum class Form { rows, depthwise, gates, constant };

    Form form;
    FilterPtr filter;
    int type = type_float32;  // of rows
    int gates = 1;
    Mat constant{};
};

struct Schedule {
    std::vector<Launch> launches;
    std::vector<std::uint32_t> tables;
    std::vector<Shared> shared;
    std::vector<std::size_t> inputs, outputs;  // offsets in the working buffer, by slot
    std::size_t working_bytes = 0;
};

// The graph has been through `adapt` with the same precision and traits.
Schedule make_schedule(const graph::Graph& graph, Precision precision, const Traits& traits);

// Fills in each launch's `after`, from the regions that they read and write.
void find_dependencies(std::vector<Launch>& launches);

// For profiles, such as "gemm float16 64x64 split 4".
std::string name_of(const Launch& launch, const Traits& traits);

}  // namespace dunnock::gpu
