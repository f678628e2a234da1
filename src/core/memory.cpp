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
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(memory) % page;
    if (bytes >= lead + page) madvise(memory + lead, (bytes - lead) / page * page, MADV_HUGEPAGE);
#endif
}

}  // namespace

// Built on malloc because glibc's aligned allocations do not reuse a freed block of their own size.
std::byte* allocate_aligned(std::size_t bytes) noexcept {
    auto* block = static_cast<std::byte*>(std::malloc(bytes + cache_line));
    if (block == nullptr) return nullptr;
    const std::size_t lead = cache_line - reinterpret_cast<std::uintptr_t>(block) % cache_line;
    block[lead - 1] = static_cast<std::byte>(lead);
    prefer_large_pages(block, bytes);
    return block + lead;
}

void free_aligned(std::byte* memory) noexcept {
    if (memory != nullptr) std::free(memory - static_cast<std::size_t>(memory[-1]));
}

Bytes allocate_bytes(std::size_t bytes) {
    Bytes memory(allocate_aligned(bytes));
    if (!memory) throw Error(format("out of memory for {} bytes", bytes), Status::out_of_memory);
    return memory;
}

}  // namespace dunnock
