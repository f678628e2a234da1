#include "layer/vulkan/timeline.h"

#include <algorithm>
#include <numeric>

namespace dunnock::vulkan {
namespace {

// Roughly, in multiplications. A byte of memory takes as long as several.
double work_of(const gpu::Launch& launch) {
    constexpr double per_byte = 8;
    const gpu::Arguments& arguments = launch.arguments;
    const gpu::Sequence& sequence = arguments.sequence;
    double depth = std::max(arguments.product.inputs, 1);
    for (const gpu::ImageAxis& axis : arguments.image.axes) depth *= axis.taps.value;
    if (launch.kernel == gpu::Kernel::attention) depth = 2.0 * sequence.count;
    if (launch.kernel == gpu::Kernel::recurrent) depth = 4.0 * sequence.width * sequence.units;
    const auto bytes = static_cast<double>(launch.slots[0].bytes + launch.slots[gpu::weights_slot].bytes);
    return (depth + per_byte * sizeof(float)) * arguments.walk.rows * arguments.walk.columns + per_byte * bytes;
}

}  // namespace

std::vector<Slice> make_timeline(std::span<const gpu::Launch> launches, bool serial, double most_work,
                                 int most_groups) {
    std::vector<int> order(launches.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<int> waves = order;
    for (std::size_t i = 0; i < launches.size() && !serial; ++i) {
        waves[i] = 0;
        for (const int earlier : launches[i].after) waves[i] = std::max(waves[i], waves[earlier] + 1);
    }
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return waves[a] < waves[b]; });

    std::vector<Slice> slices;
    double submitted = 0;
    for (const int index : order) {
        const int groups = launches[index].groups;
        const double group_work = work_of(launches[index]) / groups;
        const auto most = static_cast<int>(std::clamp<double>(most_work / group_work, 1, most_groups));
        const int each = divide_up(groups, divide_up(groups, most));
        for (int first = 0, count = 0; first < groups; first += count) {
            count = std::min(each, groups - first);
            // The slices of a launch write the same regions, and split products share their counters.
            const bool waits = !slices.empty() && (first > 0 || waves[slices.back().launch] != waves[index]);
            Slice::After after = waits ? Slice::After::barrier : Slice::After::nothing;
            if (submitted > 0 && submitted + count * group_work > most_work)
                after = Slice::After::submission, submitted = 0;
            submitted += count * group_work;
            slices.push_back({index, first, count, after});
        }
    }
    return slices;
}

}  // namespace dunnock::vulkan
