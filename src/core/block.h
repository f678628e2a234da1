#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/memory.h"
#include "core/shape.h"

namespace dunnock {

class BlockPool;

// What lies one cache line before the elements that a Mat owns. Mat::refcount points at it.
struct BlockHeader {
    int references = 1;
    int rows_in_use = 0;  // by the longest growing Mat over the block
    std::size_t capacity = 0;
    std::weak_ptr<BlockPool> pool;

    static BlockHeader& of(const Mat& mat) { return *reinterpret_cast<BlockHeader*>(mat.refcount); }
    // Null when there is no memory.
    static BlockHeader* create(std::size_t capacity) noexcept;
    // For when the last reference is gone.
    void dispose() noexcept;

    std::byte* elements() { return reinterpret_cast<std::byte*>(this) + cache_line; }
};

// Keeps a few large blocks that Mats have let go of. The C library would often return them to the system, and faulting
// their pages in again can take as long as the layer that writes them.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
public:
    BlockPool() { idle_.reserve(most_idle); }
    BlockPool(const BlockPool&) = delete;
    BlockPool& operator=(const BlockPool&) = delete;
    ~BlockPool();

    // As dunnock::allocate. The Mat may outlive the pool.
    // One that is `brief` does not reach the caller, who might keep it for long, so a far larger block will do.
    Mat allocate(const Shape& shape, bool brief = false);

private:
    friend BlockHeader;
    static constexpr std::size_t most_idle = 8, smallest = 64 << 10;

    void give_back(BlockHeader* block) noexcept;

    std::mutex mutex_;
    std::vector<BlockHeader*> idle_;  // the latest last
};

}  // namespace dunnock
