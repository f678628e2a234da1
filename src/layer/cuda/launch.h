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

// A step of a GEMM holds 128 bytes of each row: one line of shared memory's banks.
constexpr int step_chunks = 8;

// A warp computes warp_rows x 32 sums. In a small tile, `slices` warps share them and each takes a part of every step,
// which keeps a multiprocessor's four schedulers busy without loading any fragment twice.
struct TileShape {
    int rows, columns, warp_rows, slices;
    int stages;        // steps in shared memory, from sm_80 on
    int least_blocks;  // on a multiprocessor, likewise; this caps the registers

    constexpr int threads() const { return rows / warp_rows * columns * slices; }
    // Before sm_80 copies are not asynchronous, so more stages would gain nothing.
    constexpr int stages_on(int architecture) const { return architecture >= 80 ? stages : 2; }
    // In words. It spreads the rows of a fragment over the banks.
    constexpr int sum_pitch() const { return columns + 8; }
    // Each row's window, and then the steps, whose place the sums take at the end.
    constexpr int shared_bytes(int architecture) const {
        return gpu::chunk_bytes * (rows + std::max(stages_on(architecture) * (rows + columns) * step_chunks,
                                                   slices * rows * sum_pitch() / 4));
    }
};

// The kernels gemm_0 to gemm_3.
constexpr TileShape tile_shapes[] = {
    {32, 32, 32, 4, 6, 4}, {64, 64, 32, 2, 4, 2}, {128, 64, 32, 1, 3, 2}, {128, 128, 64, 1, 3, 2}};

// Matrix attention holds 64 queries, keys and values. The odd pitch, in chunks, spreads their rows over the banks.
constexpr int attention_rows = 64, attention_pitch = 17;
constexpr int attention_shared_bytes = 3 * attention_rows * attention_pitch * gpu::chunk_bytes;

}  // namespace dunnock::cuda
