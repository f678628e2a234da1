#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

// Cheap nodes for short-lived containers. std::pmr does the same, but needs libc++ 16, and macOS 14 at run time.
namespace dunnock {

// Hands out pieces of ever larger blocks, and frees them all at its end.
class BumpMemory {
public:
    void* take(std::size_t bytes, std::size_t alignment) {
        if (std::align(alignment, bytes, next_, left_) == nullptr) {
            block_bytes_ = std::max(2 * block_bytes_, bytes + alignment);
            next_ = blocks_.emplace_back(std::unique_ptr<std::byte[]>(new std::byte[block_bytes_])).get();
            left_ = block_bytes_;
            std::align(alignment, bytes, next_, left_);
        }
        void* piece = next_;
        next_ = static_cast<std::byte*>(next_) + bytes, left_ -= bytes;
        return piece;
    }

private:
    std::vector<std::unique_ptr<std::byte[]>> blocks_;
    void* next_ = nullptr;
    std::size_t left_ = 0, block_bytes_ = 512;
};

template <typename T>
struct BumpAllocator {
    using value_type = T;

    BumpAllocator(BumpMemory* memory) : memory(memory) {}
    template <typename U>
    BumpAllocator(const BumpAllocator<U>& other) : memory(other.memory) {}

    // NOLINTNEXTLINE(bugprone-sizeof-expression): a table's buckets are pointers
    T* allocate(std::size_t count) { return static_cast<T*>(memory->take(count * sizeof(T), alignof(T))); }
    void deallocate(T* /*piece*/, std::size_t /*count*/) {}
    bool operator==(const BumpAllocator&) const = default;

    BumpMemory* memory;
};

}  // namespace dunnock
