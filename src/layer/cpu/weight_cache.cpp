#include "layer/cpu/weight_cache.h"

#include <array>
#include <numeric>
#include <vector>

#include "core/convert.h"

namespace dunnock::cpu {

Weights weights_kind(const Filter& filter) {
    if (filter.type() == DataType::int8) return Weights::int8;
    return filter.type() == DataType::float16 ? Weights::float16 : Weights::float32;
}

template <typename Fill>
const std::byte* WeightCache::derived(const FilterPtr& filter, Form form, std::size_t bytes, Fill fill) {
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
    return reinterpret_cast<const std::int32_t*>(derived(filter, Form::starts, count * sizeof(std::int32_t), fill));
}

const std::byte* WeightCache::halves(const FilterPtr& filter, const HalfProducts& products) {
    if (filter->type() == products.type) return filter->panel(0);
    const Index steps = Index{filter->steps()} * filter->panels();
    const auto fill = [&](std::byte* memory) {
        products.convert_weights(weights_kind(*filter), filter->panel(0), steps, memory);
    };
    return derived(filter, products.type == DataType::float16 ? Form::float16 : Form::bfloat16,
                   steps * panel_width * sizeof(std::uint16_t), fill);
}

const float* WeightCache::floats(const FilterPtr& filter) {
    const auto fill = [&](std::byte* memory) {
        kernels_.widen(filter->type(), {filter->panel(0), panel_width}, {reinterpret_cast<float*>(memory), panel_width},
                       filter->steps() * filter->panels(), panel_width);
    };
    return reinterpret_cast<const float*>(filter->type() == DataType::float32
                                              ? filter->panel(0)
                                              : derived(filter, Form::float32, 2 * filter->bytes(), fill));
}

const std::byte* WeightCache::column(const FilterPtr& filter) {
    return derived(filter, Form::column, filter->steps() * sizeof(float), [&](std::byte* memory) {
        kernels_.widen(filter->type(), {filter->panel(0), 0, panel_width}, {reinterpret_cast<float*>(memory), 0}, 1,
                       filter->steps());
    });
}

FilterPtr WeightCache::depthwise(const FilterPtr& filter) {
    const std::lock_guard lock(mutex_);
    FilterPtr& entry = depthwise_[filter];
    if (entry) return entry;
    const int outputs = filter->shape().outputs, taps = filter->shape().row_length();
    Mat rows = allocate({outputs, taps});
    for (int output = 0; output < outputs; ++output)
        filter->read_row(output, {rows.row(output), static_cast<std::size_t>(taps)});
    return entry = Filter::of({outputs, 1, taps, outputs}, converted(rows, filter->type()));
}

const std::byte* WeightCache::winograd(const FilterPtr& filter, const WinogradForm& form, int size, Index depth,
                                       const HalfProducts* products) {
    const int inputs = filter->shape().inputs;
    const Index cells = depth * panel_width, row_bytes = size * cells * 4;
    const auto fill = [&](std::byte* to) {
        const Bytes unrounded = products != nullptr ? allocate_bytes(2 * row_bytes) : nullptr;
        for (int i = 0; i < filter->panels(); ++i) {
            for (int row = 0; row < size; ++row, to += row_bytes) {
                form.weights(row, weights_kind(*filter), filter->panel(i), inputs, unrounded ? unrounded.get() : to,
                             unrounded ? 2 * cells : cells);
                if (unrounded) products->convert_weights(Weights::float32, unrounded.get(), Index{size} * inputs, to);
            }
        }
    };
    return derived(filter,
                   products != nullptr ? Form::rounded_winograd
                   : size == 4         ? Form::winograd4
                                       : Form::winograd6,
                   row_bytes * size * filter->panels(), fill);
}

std::int64_t WeightCache::largest_sum(const FilterPtr& filter) {
    const auto fill = [&](std::byte* memory) {
        constexpr int step_codes = 4 * panel_width;
        std::int64_t largest = 0;
        for (int panel = 0; panel < filter->panels(); ++panel) {
            const auto* codes = reinterpret_cast<const std::int8_t*>(filter->panel(panel));
            std::array<std::uint32_t, step_codes> sums{};
            for (int step = 0; step < filter->steps(); ++step, codes += step_codes) {
                for (int i = 0; i < step_codes; ++i) sums[i] += std::abs(codes[i]);
            }
            for (auto column = sums.begin(); column != sums.end(); column += 4)
                largest = std::max(largest, std::accumulate(column, column + 4, std::int64_t{0}));
        }
        *reinterpret_cast<std::int64_t*>(memory) = 128 * largest;
    };
    return *reinterpret_cast<const std::int64_t*>(derived(filter, Form::largest_sum, sizeof(std::int64_t), fill));
}

}  // namespace dunnock::cpu
