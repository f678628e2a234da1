#include "layer/cpu/weight_cache.h"

#include <vector>

namespace dunnock::cpu {

Weights weights_kind(const Filter& filter) {
    if (filter.type() == DataType::int8) return Weights::int8;
    return filter.type() == DataType::float16 ? Weights::float16 : Weights::float32;
}

template <typename Fill>
const std::byte* WeightCache::derived(const FilterPtr& filter, int form, std::size_t bytes, Fill fill) {
    const std::lock_guard lock(mutex_);
    Bytes& entry = entries_[{filter, form}];
    if (!entry) {
        Bytes fresh = allocate_bytes(bytes);
        fill(fresh.get());
        entry = std::move(fresh);
    }
    return entry.get();
}

const std::int32_t* WeightCache::int8_starts(const FilterPtr& filter) {
    if (kernels_.code_offset == 0) return nullptr;
    const std::size_t count = std::size_t{panel_width} * filter->panels();
    const auto fill = [&](std::byte* memory) {
        // The GEMM itself sums the weights, on inputs of 1. Short runs of steps keep its float results exact.
        constexpr int run = 4096;
        constexpr std::uint8_t ones[4] = {1, 1, 1, 1};
        const std::vector<int> zeros(std::max<std::size_t>(run, count));
        std::vector<float> sums(count);
        auto* starts = reinterpret_cast<std::uint32_t*>(memory);
        std::fill_n(starts, count, 0);
        for (Index first = 0; first < filter->steps(); first += run) {
            kernels_.gemm_int8({.a = ones,
                                .rows = zeros.data(),
                                .row_count = 1,
                                .steps = zeros.data(),
                                .depth = static_cast<int>(std::min<Index>(run, filter->steps() - first)),
                                .kind = Weights::int8,
                                .weights = filter->panel(0) + first * panel_width * 4,
                                .panel_bytes = static_cast<Index>(filter->panel_bytes()),
                                .columns = static_cast<int>(count),
                                .start = zeros.data(),
                                .epilogue = {.out = sums.data()}});
            for (std::size_t i = 0; i < count; ++i)
                starts[i] -= static_cast<std::int32_t>(sums[i]) * kernels_.code_offset;
        }
    };
    return reinterpret_cast<const std::int32_t*>(derived(filter, 0, count * sizeof(std::int32_t), fill));
}

const std::byte* WeightCache::halves(const FilterPtr& filter, const HalfProducts& products) {
    if (filter->type() == products.type) return filter->panel(0);
    const Index steps = Index{filter->steps()} * filter->panels();
    const auto fill = [&](std::byte* memory) {
        products.convert_weights(weights_kind(*filter), filter->panel(0), steps, memory);
    };
    return derived(filter, products.type == DataType::float16 ? 1 : 2, steps * panel_width * sizeof(std::uint16_t),
                   fill);
}

const float* WeightCache::winograd(const FilterPtr& filter, Winograd form, int size) {
    const int inputs = filter->shape().inputs;
    const std::size_t panel = std::size_t{panel_width} * size * size * inputs;
    const auto fill = [&](std::byte* memory) {
        for (int i = 0; i < filter->panels(); ++i) {
            for (int row = 0; row < size; ++row) {
                float* transformed = reinterpret_cast<float*>(memory) + i * panel + row * (panel / size);
                kernels_.winograd_weights(form, row, weights_kind(*filter), filter->panel(i), inputs, transformed,
                                          Index{inputs} * panel_width);
            }
        }
    };
    return reinterpret_cast<const float*>(derived(filter, size, panel * filter->panels() * sizeof(float), fill));
}

}  // namespace dunnock::cpu
