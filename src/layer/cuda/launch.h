#pragma once

#include <algorithm>

#include "layer/gpu/arguments.h"

// What the host and the kernels must agree on.
namespace dunnock::cuda {

using Address = unsigned long long;

// Every kernel's one parameter, which it reads from the constant bank.
struct Parameters {
    Address slots[gpu::slot_count];
    gpu::Arguments arguments;
};

// A warp computes warp_rows x warp_columns sums. In a small tile, `slices` warps share them and each takes a part of
// every step, which keeps a multiprocessor's four schedulers busy without loading any fragment twice.
struct TileShape {
    int rows, columns, warp_rows, warp_columns, slices;
    int step_chunks;   // a multiple of 8, which make one line of shared memory's banks
    int stages;        // steps in shared memory, from sm_80 on
    int least_blocks;  // on a multiprocessor, likewise; this caps the registers

    // Such a tile is for sm_90a alone, and for 16-bit inputs that can be copied.
    constexpr bool in_warpgroups() const { return warp_columns > 32; }
    constexpr int threads() const { return rows / warp_rows * columns / warp_columns * slices * 32; }
    // An estimate. The fewer sums a warp has, the more its reads of shared memory hold it back.
    constexpr double pace() const {
        const int sums = warp_rows * warp_columns;
        return (sums >= 2048 ? 1 : sums >= 1024 ? 0.75 : 0.45) * (in_warpgroups() ? 1.6 : 1);
    }
    // Before sm_80 copies are not asynchronous, so more stages would gain nothing.
    constexpr int stages_on(int architecture) const { return architecture >= 80 ? stages : 2; }
    constexpr int stage_chunks() const { return (rows + columns) * step_chunks; }
    // In words. It spreads the rows of a fragment over the banks.
    constexpr int sum_pitch() const { return columns + 8; }
    // Each row's window, and then the steps, whose place the sums take at the end.
    constexpr int shared_bytes(int steps) const {
        return gpu::chunk_bytes * (rows + std::max(steps * stage_chunks(), slices * rows * sum_pitch() / 4));
    }
};

// The kernels gemm_0 and on.
constexpr TileShape tile_shapes[] = {
    {16, 32, 16, 32, 8, 32, 4, 2},   //
    {32, 32, 32, 32, 4, 8, 6, 4},    //
    {64, 64, 32, 32, 2, 8, 6, 2},    //
    {128, 32, 32, 32, 1, 8, 3, 3},   //
    {128, 64, 32, 32, 1, 8, 3, 2},   //
    {128, 128, 64, 32, 1, 8, 3, 2},  //
    {64, 64, 16, 64, 1, 8, 6, 3},    //
    {128, 64, 16, 64, 1, 8, 4, 2},   //
    {128, 128, 16, 128, 1, 8, 3, 2},
};

// From sm_90 on, the groups that share a tile are a cluster, and no larger one is sure to launch.
constexpr int most_cluster_groups = 8;

// Matrix attention holds 64 queries, keys and values. The odd pitch, in chunks, spreads their rows over the banks.
constexpr int attention_rows = 64, attention_pitch = 17;
constexpr int attention_shared_bytes = 3 * attention_rows * attention_pitch * gpu::chunk_bytes;

}  // namespace dunnock::cuda
