#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/backend.h"
#include "layer/gpu/schedule.h"

// What the GPU back ends share. A back end implements Device, Queue and a tiled GEMM, and gets the rest from here.
//
//   adapt.h      rewrites a graph for a GPU: fused attention, 16-bit storage, operands packed for the GEMM
//   schedule.h   turns it into Launches, each with a kernel, a count of groups, Arguments, the Regions of memory that
//                it reaches and the launches that it must wait for. This touches no device.
//   weights.h    derives each filter's device layout once, for all plans
//   contexts.h   pools a queue, working memory and staging for each run in progress, and moves data in and out
//   kernels/     every other kernel, once, in the common subset of CUDA C++ and GLSL; all.inc says what a prelude owes
//
// A run's inputs, outputs, arena and scratch all lie in one working buffer, so the launches of a plan in a context
// never change and can be recorded once. A launch reaches that buffer, the plan's tables and the shared weights.
//
// Failures are Errors. Use Status::out_of_device_memory and Status::device_lost where they apply.
namespace dunnock::gpu {

class Buffer {
public:
    virtual ~Buffer() = default;

    // For memory that is not coherent: after the host writes these bytes, and before it reads them.
    virtual void flush(std::size_t /*offset*/, std::size_t /*bytes*/) const {}
    virtual void invalidate(std::size_t /*offset*/, std::size_t /*bytes*/) const {}

    std::size_t size = 0;
    // What a DeviceMat holds, and `Device::borrow` takes.
    void* handle = nullptr;
    // Always set for staging. Where it is set for device memory, that memory is read and written without staging.
    std::byte* host = nullptr;
};

// Whatever a Queue keeps to run a schedule again. It may be destroyed on any thread, but never while it runs.
class Recording {
public:
    virtual ~Recording() = default;
};

// Work that runs in order, for one thread at a time. The destructor waits for it.
class Queue {
public:
    virtual ~Queue() = default;

    virtual void copy(const Buffer& to, std::size_t to_offset, const Buffer& from, std::size_t from_offset,
                      std::size_t bytes) = 0;
    // Regions index `buffers`. `recording` is null at first, and is given back as it was left whenever this queue runs
    // the same schedule on the same buffers.
    virtual void launch(const Schedule& schedule, std::span<const Buffer* const> buffers,
                        std::unique_ptr<Recording>& recording) = 0;
    // The same, waited for, giving each launch's milliseconds.
    virtual std::vector<double> time(const Schedule& schedule, std::span<const Buffer* const> buffers) = 0;
    // Waits. The host wrote through Buffer::host before it queued the work, and reads through it after this.
    virtual void finish() = 0;
};

enum class Memory { device, staging };

// One GPU, for any number of threads. Its buffers may outlive every other object.
class Device {
public:
    virtual ~Device() = default;

    virtual const Traits& traits() const = 0;
    virtual std::shared_ptr<Buffer> allocate(std::size_t bytes, Memory memory) = 0;
    // Memory that someone else owns.
    virtual std::shared_ptr<const Buffer> borrow(void* handle, std::size_t bytes) = 0;
    virtual std::unique_ptr<Queue> create_queue() = 0;
};

std::unique_ptr<graph::Backend> create_backend(std::shared_ptr<Device> device);

}  // namespace dunnock::gpu
