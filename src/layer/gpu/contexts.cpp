#include "layer/gpu/contexts.h"

#include <bit>
#include <cstring>
#include <utility>

namespace dunnock::gpu {
namespace {

constexpr std::size_t least_staging = 1 << 16, most_staging = 64 << 20;
constexpr std::size_t most_idle_buffers = 512, most_idle_bytes = 256 << 20;

// One core copies several times more slowly than the bus.
void copy_on_host(void* to, const void* from, std::size_t bytes, int threads) {
    constexpr std::size_t piece = 1 << 19;
    const auto pieces = static_cast<int>(divide_up(bytes, piece));
#pragma omp parallel for num_threads(std::min(threads, 8)) if (pieces >= 4)
    for (int i = 0; i < pieces; ++i) {
        const std::size_t at = i * piece;
        std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at,
                    std::min(piece, bytes - at));
    }
}

// In a few pieces, so that the bus carries one while the host stages the next.
std::size_t piece_of(std::size_t bytes) {
    return std::clamp<std::size_t>(round_up(bytes / 4, 256), 256 << 10, most_staging / 4);
}

}  // namespace

Queue& Context::queue() {
    if (!queue_) queue_ = device_.create_queue();
    return *queue_;
}

const Buffer& Context::working_memory(std::size_t bytes) {
    if (working_ && working_->size >= bytes) return *working_;
    // With headroom once it has had to grow, since shapes that grow by a little keep growing.
    if (working_) bytes = std::max(bytes, round_up(working_->size + working_->size / 4, region_alignment));
    working_.reset();
    ++generation;
    working_ = device_.allocate(bytes, Memory::device);
    static constexpr std::array<std::uint32_t, counter_count> zeros{};
    write(*working_, 0, zeros.data(), sizeof(zeros));
    return *working_;
}

std::size_t Context::stage(std::size_t bytes, std::size_t wanted) {
    if (!staging_ || staged_ + bytes > staging_->size) {
        const std::size_t size = std::clamp(std::bit_ceil(staged_ + wanted), least_staging, most_staging);
        finish();
        if (!staging_ || staging_->size < size) {
            staging_.reset();
            staging_ = device_.allocate(size, Memory::staging);
        }
    }
    return std::exchange(staged_, staged_ + round_up(bytes, region_alignment));
}

void Context::write(const Buffer& to, std::size_t offset, const void* data, std::size_t bytes) {
    if (to.host != nullptr) {
        copy_on_host(to.host + offset, data, bytes, threads);
        return to.flush(offset, bytes);
    }
    for (std::size_t done = 0, count = 0; done < bytes; done += count) {
        count = std::min(piece_of(bytes), bytes - done);
        const std::size_t at = stage(count, bytes - done);
        copy_on_host(staging_->host + at, static_cast<const std::byte*>(data) + done, count, threads);
        staging_->flush(at, count);
        queue().copy(to, offset + done, *staging_, at, count);
    }
}

void Context::read(void* data, const Buffer& from, std::size_t offset, std::size_t bytes) {
    if (from.host != nullptr) return deliveries_.push_back({data, &from, offset, bytes});
    for (std::size_t done = 0, count = 0; done < bytes; done += count) {
        count = std::min(most_staging, bytes - done);
        const std::size_t at = stage(count, bytes - done);
        queue().copy(*staging_, at, from, offset + done, count);
        deliveries_.push_back({static_cast<std::byte*>(data) + done, staging_.get(), at, count});
    }
}

void Context::finish() {
    queue().finish();
    for (const auto& [to, from, offset, bytes] : deliveries_) {
        from->invalidate(offset, bytes);
        copy_on_host(to, from->host + offset, bytes, threads);
    }
    deliveries_.clear();
    staged_ = 0;
}

std::shared_ptr<const Buffer> Context::upload(const void* data, std::size_t bytes,
                                              std::shared_ptr<const Buffer> buffer) {
    if (!buffer) buffer = device_.allocate(round_up(bytes, chunk_bytes), Memory::device);
    try {
        write(*buffer, 0, data, bytes);
        finish();
    } catch (...) {
        reset();  // before the buffer goes
        throw;
    }
    return buffer;
}

void Context::reset() {
    queue_.reset();
    working_.reset();
    deliveries_.clear();
    staged_ = 0;
}

std::list<Context> Contexts::take() {
    std::list<Context> held;
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(*device_, count_++);
    held.splice(held.end(), idle_, idle_.begin());
    return held;
}

void Contexts::give_back(std::list<Context>& held) {
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), held);
}

std::shared_ptr<const Buffer> Recycler::take(std::size_t bytes) {
    // Four sizes to an octave, so that a cache that grows a little at each step keeps finding its buffers.
    const std::size_t size = round_up(bytes, std::max(region_alignment, std::bit_floor(bytes) / 4));
    std::list<std::shared_ptr<const Buffer>> held;
    {
        const std::lock_guard lock(mutex_);
        const auto fit = std::find_if(idle_.begin(), idle_.end(), [&](const auto& idle) { return idle->size == size; });
        if (fit != idle_.end()) held.splice(held.end(), idle_, fit), idle_bytes_ -= size;
    }
    if (held.empty()) held.push_back(device_->allocate(size, Memory::device));
    const Buffer* buffer = held.front().get();
    return {buffer, [held = std::move(held), home = weak_from_this()](const Buffer* /*buffer*/) mutable {
                if (const auto recycler = home.lock()) recycler->give_back(held);
                held.clear();
            }};
}

void Recycler::give_back(std::list<std::shared_ptr<const Buffer>>& held) {
    const std::lock_guard lock(mutex_);
    idle_bytes_ += held.front()->size;
    idle_.splice(idle_.begin(), held);
    while (idle_.size() > most_idle_buffers || (idle_bytes_ > most_idle_bytes && idle_.size() > 1)) {
        idle_bytes_ -= idle_.back()->size;
        idle_.pop_back();
    }
}

}  // namespace dunnock::gpu
