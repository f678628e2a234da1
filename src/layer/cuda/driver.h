#pragma once

#include <cuda.h>

// NVIDIA's driver, opened on first use so that the library starts without it.
namespace dunnock::cuda {

// cuda.h maps some of these names to their latest versions.
// clang-format off
#define DUNNOCK_CUDA_FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorString) X(cuDriverGetVersion) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDeviceTotalMem) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) \
    X(cuMemFreeHost) X(cuPointerGetAttribute) X(cuMemcpyAsync) X(cuStreamCreate) X(cuStreamDestroy) \
    X(cuStreamSynchronize) X(cuLaunchKernelEx) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) \
    X(cuEventElapsedTime) X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddDependencies_v2) \
    X(cuGraphInstantiateWithFlags) X(cuGraphExecDestroy) X(cuGraphLaunch) X(cuGraphKernelNodeSetAttribute)
// clang-format on

struct Driver {
#define DUNNOCK_MEMBER(function) decltype(&::function) function;
    DUNNOCK_CUDA_FUNCTIONS(DUNNOCK_MEMBER)
#undef DUNNOCK_MEMBER
};

// Fails with the reason.
const Driver& driver();

// Fails with Status::out_of_device_memory or Status::device_lost where they apply.
void check(CUresult result, const char* call);
#define DUNNOCK_CUDA_CALL(function, ...) check(driver().function(__VA_ARGS__), #function)

// Makes a context current while it lasts, and then gives the thread back the one that it had.
class Current {
public:
    explicit Current(CUcontext context) { DUNNOCK_CUDA_CALL(cuCtxPushCurrent, context); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
        CUcontext popped = nullptr;
        driver().cuCtxPopCurrent(&popped);
    }
};

// Once the process is ending, the driver may be gone before a static Net is. It frees everything itself.
bool is_exiting();

// For destructors, which can do nothing about a failure: the next call that matters will meet it too.
template <typename Handle>
void release(CUcontext context, CUresult (*destroy)(Handle), Handle handle) noexcept {
    if (!handle || is_exiting() || driver().cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
    destroy(handle);
    driver().cuCtxPopCurrent(&context);
}

// A handle that is destroyed with its owner.
template <typename Handle>
class Owned {
public:
    Owned(CUcontext context, CUresult (*destroy)(Handle)) : context_(context), destroy_(destroy) {}
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { release(context_, destroy_, handle); }

    Handle handle{};

private:
    CUcontext context_;
    CUresult (*destroy_)(Handle);
};

}  // namespace dunnock::cuda
