#include "core/block.h"

#include <new>

namespace dunnock {
namespace {

static_assert(sizeof(BlockHeader) <= cache_line);

void destroy(BlockHeader* block) noexcept {
    block->~BlockHeader();
    free_aligned(reinterpret_cast<std::byte*>(block));
}

}  // namespace

BlockHeader* BlockHeader::create(std::size_t capacity) noexcept {
    std::byte* memory = allocate_aligned(cache_line + capacity);
    return memory != nullptr ? new (memory) BlockHeader{1, 0, capacity, {}} : nullptr;
}

void BlockHeader::dispose() noexcept {
    const std::shared_ptr<BlockPool> home = pool.lock();
    home ? home->give_back(this) : destroy(this);
}

BlockPool::~BlockPool() { std::for_each(idle_.begin(), idle_.end(), destroy); }

Mat BlockPool::allocate(const Shape& shape, bool brief) {
    const std::size_t bytes = shape.count() * shape.batch * size_of(shape.type);
    if (bytes < smallest) return dunnock::allocate(shape);
    {
        const std::lock_guard lock(mutex_);
        const auto find = [&](std::size_t most) {
            return std::find_if(idle_.rbegin(), idle_.rend(), [&](const BlockHeader* block) {
                return block->capacity >= bytes && block->capacity <= most;
            });
        };
        auto found = find(bytes + bytes / 2);
        if (found == idle_.rend() && brief) found = find(SIZE_MAX);
        if (found != idle_.rend()) {
            Mat mat = wrap(shape, (*found)->elements());
            mat.refcount = &((*found)->references = 1);
            idle_.erase(std::next(found).base());
            return mat;
        }
    }
    Mat mat = dunnock::allocate(shape);
    BlockHeader::of(mat).pool = weak_from_this();
    return mat;
}

void BlockPool::give_back(BlockHeader* block) noexcept {
    const std::lock_guard lock(mutex_);
    if (idle_.size() == most_idle) {
        destroy(idle_.front());
        idle_.erase(idle_.begin());
    }
    idle_.push_back(block);
}

}  // namespace dunnock
