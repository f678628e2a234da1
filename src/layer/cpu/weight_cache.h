#pragma once

#include <map>
#include <mutex>

#include "core/filter.h"
#include "layer/cpu/kernels.h"

namespace dunnock::cpu {

Weights weights_kind(const Filter& filter);

// What the kernels need beyond a Filter itself. Each is made on first use and then shared by every plan.
class WeightCache {
public:
    explicit WeightCache(const Kernels& kernels) : kernels_(kernels) {}

    // Gemm::start of an int8 filter, by panel and lane.
    const std::int32_t* int8_starts(const FilterPtr& filter);
    // The filter's panels as these products take them.
    const std::byte* halves(const FilterPtr& filter, const HalfProducts& products);
    // [panel][position][inputs][16].
    const float* winograd(const FilterPtr& filter, Winograd form, int size);

private:
    template <typename Fill>
    const std::byte* derived(const FilterPtr& filter, int form, std::size_t bytes, Fill fill);

    const Kernels& kernels_;
    std::mutex mutex_;
    std::map<std::pair<FilterPtr, int>, Bytes> entries_;
};

}  // namespace dunnock::cpu
