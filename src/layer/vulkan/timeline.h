#pragma once

#include "layer/gpu/schedule.h"

namespace dunnock::vulkan {

// Some or all of a launch's groups.
struct Slice {
    enum class After { nothing, barrier, submission };

    int launch, first_group, groups;
    After after;  // what must come between the slices before it and this
};

// The order in which launches are recorded. Those that do not depend on each other come together, with no barrier
// between them, unless they must be `serial`. A submission ends once it holds about `most_work` multiplications, and a
// launch is cut where it has more than that, or more than `most_groups`.
std::vector<Slice> make_timeline(std::span<const gpu::Launch> launches, bool serial, double most_work, int most_groups);

}  // namespace dunnock::vulkan
