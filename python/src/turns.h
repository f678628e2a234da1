#pragma once

#include <mutex>
#include <thread>

#include "bindings.h"

namespace dunnock::python {

// Makes threads take turns at an object. It waits without the GIL, which the holder may need for a custom layer.
class Turns {
public:
    void lock() {
        require(holder_ != std::this_thread::get_id(), "a Net or an Extractor cannot be used from inside its own call");
        if (!mutex_.try_lock()) without_gil([&] { mutex_.lock(); });
        holder_ = std::this_thread::get_id();
    }
    void unlock() {
        holder_ = {};
        mutex_.unlock();
    }

private:
    std::mutex mutex_;
    std::thread::id holder_;  // guarded by the GIL
};

}  // namespace dunnock::python
