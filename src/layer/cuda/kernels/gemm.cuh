#pragma once

#include "layer/cuda/kernels/gemm_loads.cuh"
#include "layer/cuda/kernels/gemm_results.cuh"

namespace dunnock::cuda {

// Convolution and MatMul as a tiled, implicit GEMM: gpu::Kernel::gemm. Both operands reach shared memory several steps
// ahead of the arithmetic. A small product takes little longer than its first load, so whatever does not depend on
// earlier launches, the weights above all, comes before the wait for them.
template <int shape_index>
FN void run_gemm(const Parameters& parameters) {
    constexpr TileShape shape = tile_shapes[shape_index];
    constexpr int rows = shape.rows, step_chunks = shape.step_chunks, stage_chunks = shape.stage_chunks();
    constexpr int most_stages = shape.stages;
    constexpr bool in_warpgroups = shape.in_warpgroups();
    // A large tile has no registers to spare for that.
    const bool prepares_early = architecture() >= 90 && rows * shape.columns <= 64 * 64;
    const Product& product = parameters.arguments.product;
    Thread<1, false> t(parameters);
    const GemmTile tile(t, rows, shape.columns);
    GemmLoads<shape_index> loads(parameters, tile);
    GemmResults<shape_index> results(parameters, tile);
    GemmSums<shape_index> sums;
    const int steps = static_cast<int>((tile.chunks - 1U) / step_chunks + 1),
              stages = architecture() >= 80 ? most_stages : 2;
    const auto stage_at = [](int stage) { return shared_memory<uvec4>() + rows + stage * stage_chunks; };

    if (product.fresh_weights != 0) wait_for_earlier_launches();
    KEEP_LOOP for (int step = 0; step < min(steps, stages); ++step) loads.weights(step, stage_at(step));
    loads.expect_weights(stages);
    if (prepares_early) results.prepare();
    KEEP_LOOP for (int step = 0; step < min(steps, stages); ++step) {
        loads.template inputs<true>(step, stage_at(step));
        commit_copies();
    }
    UNROLL for (int step = 1; step < most_stages; ++step) {
        if (step >= steps) commit_copies();
    }
    if (prepares_early) results.load_operand();

    // Each round but the first refills the stage that the round before it has read.
    KEEP_LOOP for (int step = 0, stage = 0, stage_read = 0; step < steps; ++step) {
        wait_for_copies<most_stages - 2>();
        if (in_warpgroups) show_copies_to_warpgroups();
        barrier();
        if (in_warpgroups) sums.add(product.type, stage_at(stage), step_chunks);
        if (const int next = step + stages - 1; step > 0 && next < steps) {
            loads.template inputs<false>(next, stage_at(stage_read));
            loads.weights(next, stage_at(stage_read));
        }
        if (step > 0) commit_copies();
        if (!in_warpgroups) sums.add(product.type, stage_at(stage), min(step_chunks, tile.chunks - step * step_chunks));
        sums.complete();
        stage_read = stage;
        stage = stage == stages - 1 ? 0 : stage + 1;
    }
    barrier();
    sums.leave(stage_at(0));
    if (!prepares_early) results.prepare(), results.load_operand();
    barrier();
    results.finish(stage_at(0));
}

}  // namespace dunnock::cuda
