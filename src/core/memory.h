#pragma once

#include <cstddef>
#include <memory>

namespace dunnock {

constexpr std::size_t cache_line = 64, large_page = std::size_t{2} << 20;

// Uninitialised memory on a cache line boundary; null when there is none.
std::byte* allocate_aligned(std::size_t bytes) noexcept;
void free_aligned(std::byte* memory) noexcept;

struct AlignedFree {
    void operator()(std::byte* memory) const { free_aligned(memory); }
};
using Bytes = std::unique_ptr<std::byte[], AlignedFree>;

// As allocate_aligned, but fails with Status::out_of_memory.
Bytes allocate_bytes(std::size_t bytes);

}  // namespace dunnock
