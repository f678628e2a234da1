#include "core/memory.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "core/error.h"

namespace dunnock {
namespace {

// Large pages make first touches and strided walks cheaper. Only whole ones inside the block are asked for.
void prefer_large_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % large_page;
    if (bytes >= lead + large_page) madvise(memory + lead, (bytes - lead) / large_page * large_page, MADV_HUGEPAGE);
#endif
}

// Built on malloc because glibc's aligned allocations do not reuse a freed block of their own size.
// The distance back to malloc's own pointer is kept just before the result.
std::byte* allocate_on(std::size_t boundary, std::size_t bytes) noexcept {
    auto* block = static_cast<std::byte*>(std::malloc(bytes + boundary));
    if (block == nullptr) return nullptr;
    const auto lead = static_cast<std::uint32_t>(boundary - reinterpret_cast<std::uintptr_t>(block) % boundary);
    std::memcpy(block + lead - sizeof lead, &lead, sizeof lead);
    prefer_large_pages(block + lead, bytes);
    return block + lead;
}

}  // namespace

std::byte* allocate_aligned(std::size_t bytes) noexcept { return allocate_on(cache_line, bytes); }

void free_aligned(std::byte* memory) noexcept {
    if (memory == nullptr) return;
    std::uint32_t lead = 0;
    std::memcpy(&lead, memory - sizeof lead, sizeof lead);
    std::free(memory - lead);
}

Bytes allocate_bytes(std::size_t bytes) {
    // These blocks live long, so they start on a large page. What is skipped for that is never touched.
    Bytes memory(allocate_on(bytes >= large_page ? large_page : cache_line, bytes));
    if (!memory) throw Error(format("out of memory for {} bytes", bytes), Status::out_of_memory);
    return memory;
}

}  // namespace dunnock
