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
    // The filter's panels as float32.
    const float* floats(const FilterPtr& filter);
    // The floats of a filter's first output, by step.
    const std::byte* column(const FilterPtr& filter);
    // The filter with each output's inputs counted among its taps.
    FilterPtr depthwise(const FilterPtr& filter);
    // [panel][position][depth][16] cells of 32 bits. With `products` they are rounded for those.
    const std::byte* winograd(const FilterPtr& filter, const WinogradForm& form, int size, Index depth,
                              const HalfProducts* products);
    // The most that any sum of an int8 filter can be.
    std::int64_t largest_sum(const FilterPtr& filter);

private:
    enum class Form { starts, largest_sum, float16, bfloat16, float32, column, winograd4, winograd6, rounded_winograd };

    template <typename Fill>
    const std::byte* derived(const FilterPtr& filter, Form form, std::size_t bytes, Fill fill);

    const Kernels& kernels_;
    std::mutex mutex_;
    std::map<std::pair<FilterPtr, Form>, Bytes> entries_;
    std::map<FilterPtr, FilterPtr> depthwise_;
};

}  // namespace dunnock::cpu
