#pragma once

#include <new>

#include "platform.h"

// NOLINTBEGIN(modernize-macro-to-enum)
#define NCNN_MALLOC_ALIGN 64
#define NCNN_MALLOC_OVERREAD 64
// NOLINTEND(modernize-macro-to-enum)

namespace ncnn {

// `n` is a power of two.
inline size_t alignSize(size_t size, int n) { return (size + n - 1) & ~(static_cast<size_t>(n) - 1); }

template <typename T>
T* alignPtr(T* pointer, int n = static_cast<int>(sizeof(T))) {
    return reinterpret_cast<T*>(alignSize(reinterpret_cast<uintptr_t>(pointer), n));  // NOLINT(*-int-to-ptr)
}

// Null when there is no memory.
inline void* fastMalloc(size_t size) {
    if (size > PTRDIFF_MAX - NCNN_MALLOC_OVERREAD) return nullptr;
    return operator new (size + NCNN_MALLOC_OVERREAD, std::align_val_t{NCNN_MALLOC_ALIGN}, std::nothrow);
}

inline void fastFree(void* memory) { operator delete (memory, std::align_val_t{NCNN_MALLOC_ALIGN}); }

// The engine plans its own memory, so an Allocator serves only the code that calls it.
class Allocator {
public:
    virtual ~Allocator() = default;

    virtual void* fastMalloc(size_t size) = 0;
    virtual void fastFree(void* memory) = 0;
};

namespace dunnock_detail {

// It keeps no blocks, so there is nothing to tune, clear or lock.
class HeapAllocator : public Allocator {
public:
    void* fastMalloc(size_t size) override { return ncnn::fastMalloc(size); }
    void fastFree(void* memory) override { ncnn::fastFree(memory); }

    void set_size_compare_ratio(float /*ratio*/) {}
    void set_size_drop_threshold(size_t /*blocks*/) {}
    void clear() {}
};

}  // namespace dunnock_detail

class PoolAllocator : public dunnock_detail::HeapAllocator {};
class UnlockedPoolAllocator : public dunnock_detail::HeapAllocator {};

}  // namespace ncnn
