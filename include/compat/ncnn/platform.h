#pragma once

// Apps lean on the system headers that ncnn's bring in, and on the C names outside `std`.
// NOLINTBEGIN(modernize-deprecated-headers)
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stack>
#include <string>
#include <thread>
#include <vector>

// Define it as 0 to leave out an app's own VkMat and shader code.
#ifndef NCNN_VULKAN
#define NCNN_VULKAN 1
#endif

// NOLINTBEGIN(modernize-macro-to-enum)
#define NCNN_STDIO 1
#define NCNN_STRING 1
#define NCNN_THREADS 1
#define NCNN_PLATFORM_API 1
#define NCNN_PIXEL 1
#define NCNN_PIXEL_ROTATE 1
#define NCNN_PIXEL_AFFINE 1
#define NCNN_PIXEL_DRAWING 0
#define NCNN_INT8 1
#define NCNN_BF16 1
#define NCNN_BENCHMARK 0
#define NCNN_C_API 0
#define NCNN_SIMPLEOCV 0
#define NCNN_SIMPLEOMP 0
#define NCNN_SIMPLESTL 0
#define NCNN_SIMPLEMATH 0
// NOLINTEND(modernize-macro-to-enum)
// The date of the ncnn whose interface this is.
#define NCNN_VERSION_STRING "1.0.20260701-dunnock"
#define NCNN_EXPORT
#define NCNN_FORCEINLINE inline

#if defined(__ANDROID__)
#include <android/log.h>
#define NCNN_LOGE(...) ((void)__android_log_print(ANDROID_LOG_WARN, "ncnn", __VA_ARGS__))
#else
#define NCNN_LOGE(...) ((void)fprintf(stderr, __VA_ARGS__), (void)fputc('\n', stderr))
#endif

namespace ncnn {

class Mutex : public std::mutex {};

class MutexLockGuard : std::lock_guard<std::mutex> {
public:
    MutexLockGuard(Mutex& mutex) : std::lock_guard<std::mutex>(mutex) {}
};

class ConditionVariable {
public:
    // The caller holds `mutex`.
    void wait(Mutex& mutex) { condition_.wait(mutex); }
    void signal() { condition_.notify_one(); }
    void broadcast() { condition_.notify_all(); }

private:
    std::condition_variable_any condition_;
};

class Thread {
public:
    Thread(void* (*start)(void*), void* argument = nullptr) : thread_(start, argument) {}
    ~Thread() {
        if (thread_.joinable()) thread_.detach();
    }

    void join() { thread_.join(); }

private:
    std::thread thread_;
};

}  // namespace ncnn
