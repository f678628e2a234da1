#pragma once

#include <list>
#include <mutex>

#include "layer/gpu/device.h"

namespace dunnock::gpu {

// What one run in progress has to itself: a queue, working memory and staging.
class Context {
public:
    Context(Device& device, int index) : index(index), device_(device) {}

    Queue& queue();
    // At least this large, with its counters at zero. `generation` changes whenever it is replaced.
    const Buffer& working_memory(std::size_t bytes);

    // The host's data is taken before `write` returns, and delivered by `finish`.
    void write(const Buffer& to, std::size_t offset, const void* data, std::size_t bytes);
    void read(void* data, const Buffer& from, std::size_t offset, std::size_t bytes);
    void finish();
    // Writes and waits, so that the buffer is ready for any queue. Without one, it makes one.
    std::shared_ptr<const Buffer> upload(const void* data, std::size_t bytes,
                                         std::shared_ptr<const Buffer> buffer = {});

    // After a failure, when the counters may be left at anything.
    void reset();

    const int index;
    int generation = 0;
    int threads = 1;  // for large copies

private:
    struct Delivery {
        void* to;
        const Buffer* from;
        std::size_t offset, bytes;
    };

    // Gives an offset in the staging buffer, waiting for the queue if it is full. `wanted` is the whole transfer.
    std::size_t stage(std::size_t bytes, std::size_t wanted);

    Device& device_;
    std::shared_ptr<const Buffer> working_, staging_;
    std::size_t staged_ = 0;
    std::vector<Delivery> deliveries_;
    std::unique_ptr<Queue> queue_;  // last, so that it ends before its memory goes
};

// The contexts of one Net. There are as many as have ever run at once.
class Contexts {
public:
    explicit Contexts(std::shared_ptr<Device> device) : device_(std::move(device)) {}

    // Calls `work` with a context, and then waits for what it queued.
    template <typename Work>
    void use(Work work) {
        std::list<Context> held = take();
        try {
            work(held.front());
            held.front().finish();
        } catch (...) {
            held.front().reset();
            give_back(held);
            throw;
        }
        give_back(held);
    }

private:
    std::list<Context> take();
    void give_back(std::list<Context>& held);

    std::shared_ptr<Device> device_;
    std::mutex mutex_;
    std::list<Context> idle_;
    int count_ = 0;
};

// The memory of tensors that stay on the device. What is let go waits here, so that a warm run allocates nothing.
class Recycler : public std::enable_shared_from_this<Recycler> {
public:
    explicit Recycler(std::shared_ptr<Device> device) : device_(std::move(device)) {}

    std::shared_ptr<const Buffer> take(std::size_t bytes);

private:
    void give_back(std::list<std::shared_ptr<const Buffer>>& held);

    std::shared_ptr<Device> device_;
    std::mutex mutex_;
    std::list<std::shared_ptr<const Buffer>> idle_;  // the latest first
    std::size_t idle_bytes_ = 0;
};

}  // namespace dunnock::gpu
