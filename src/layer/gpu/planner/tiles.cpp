// Which tile a GEMM takes, and how many groups share each.
#include <limits>

#include "layer/gpu/planner/planner.h"

namespace dunnock::gpu {
namespace {

struct Cut {
    int tile = 0, split_chunks = 0;
};

// In clocks. Each unit does the work of its share of the groups, and those that it holds at once wait together.
double estimate(const Traits& traits, const Tile& tile, int type, std::int64_t groups, int splits, int steps) {
    constexpr double step_wait = 60, group_wait = 500, results_per_clock = 6;
    const double rate = type == type_float32 ? traits.float_macs
                        : type == type_int8  ? traits.int8_macs
                                             : traits.half_macs;
    const double area = tile.rows * tile.columns, line_clocks = tile.step_chunks * chunk_bytes / traits.cache_bytes;
    const double arithmetic = area * tile.step_chunks * chunk_length(type) / (rate * tile.pace);
    const std::int64_t share = divide_up(groups, traits.units), turns = divide_up(share, tile.resident);
    const int early = turns == 1 ? std::min(steps, tile.early_steps) : 0;
    const double work = early * std::max(arithmetic, tile.rows * line_clocks) +
                        (steps - early) * std::max(arithmetic, (tile.rows + tile.columns) * line_clocks) +
                        area / results_per_clock;
    // In memory, the last group to come reads the sums of them all.
    const double meeting =
        traits.splits_meet_on_chip ? 1000 : 2500 + splits * area * sizeof(float) / traits.cache_bytes;
    return static_cast<double>(share) * work + static_cast<double>(turns) * (steps * step_wait + group_wait) +
           (splits > 1 ? meeting : 0);
}

std::int64_t count_tiles(const Product& product, int planes, const Tile& tile) {
    return std::int64_t{planes} * divide_up(product.rows, tile.rows) * divide_up(product.columns, tile.columns);
}

Cut quickest_cut(const Traits& traits, const Product& product, int planes) {
    Cut best;
    double least = std::numeric_limits<double>::infinity();
    const bool halves =
        (product.type == type_float16 || product.type == type_bfloat16) && product.direct == chunk_bytes;
    for (int index = 0; index < std::ssize(traits.tiles); ++index) {
        const Tile& tile = traits.tiles[index];
        if (tile.in_warpgroups && !halves) continue;
        const std::int64_t tiles = count_tiles(product, planes, tile);
        const int steps = divide_up(product.chunks, tile.step_chunks);
        const int most = tiles <= std::min(counter_count, 2 * traits.units) ? std::min(steps, traits.most_splits) : 1;
        for (int splits = 1; splits <= most; ++splits) {
            const int split_steps = divide_up(steps, splits);
            const double clocks = estimate(traits, tile, product.type, tiles * splits, splits, split_steps);
            if (clocks >= least) continue;
            least = clocks;
            best = {index, split_steps * tile.step_chunks};
        }
    }
    return best;
}

}  // namespace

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
    product.fresh_weights = launch.slots[weights_slot].buffer == working_buffer ? 1 : 0;
    if (product.splits.value == 1 || planner.traits.splits_meet_on_chip) return;
    launch.slots[spare_slot] = planner.scratch(scratch_used, sizeof(float) * launch.groups * tile.rows * tile.columns);
    launch.slots[counters_slot] = {working_buffer, 0, counter_count * sizeof(std::uint32_t)};
}

}  // namespace dunnock::gpu
