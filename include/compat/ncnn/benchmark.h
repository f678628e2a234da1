#pragma once

#include <chrono>
#include <thread>

#include "layer.h"
#include "mat.h"
#include "platform.h"

namespace ncnn {

// In milliseconds, on a clock that never goes back.
inline double get_current_time() {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void sleep(unsigned long long milliseconds = 1000) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace ncnn
