#include "layer/cuda/driver.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>

#include "core/error.h"

namespace dunnock::cuda {
namespace {

std::atomic<bool> exiting = false;

std::string describe(const Driver& from, CUresult result) {
    const char* text = nullptr;
    if (from.cuGetErrorString(result, &text) != CUDA_SUCCESS) text = "unknown error";
    return format("{} (CUDA error {})", text, static_cast<int>(result));
}

// After these the context can do nothing more.
bool is_fatal(CUresult result) {
    switch (result) {
        case CUDA_ERROR_DEINITIALIZED:
        case CUDA_ERROR_ECC_UNCORRECTABLE:
        case CUDA_ERROR_NVLINK_UNCORRECTABLE:
        case CUDA_ERROR_ILLEGAL_ADDRESS:
        case CUDA_ERROR_LAUNCH_TIMEOUT:
        case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        case CUDA_ERROR_ASSERT:
        case CUDA_ERROR_UNKNOWN: return true;
        default: return result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED;
    }
}

Driver open_driver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail("the cuda back end needs NVIDIA's driver, which did not load: {}", dlerror());
    const auto find = [&](const char* name) {
        void* symbol = dlsym(library, name);
        require(symbol != nullptr, "NVIDIA's driver is too old for CUDA {}: it has no {}", CUDA_VERSION / 1000, name);
        return symbol;
    };
    Driver loaded{};
#define DUNNOCK_QUOTE(name) #name
#define DUNNOCK_FIND(function) \
    loaded.function = reinterpret_cast<decltype(loaded.function)>(find(DUNNOCK_QUOTE(function)));
    DUNNOCK_CUDA_FUNCTIONS(DUNNOCK_FIND)
#undef DUNNOCK_FIND
#undef DUNNOCK_QUOTE
    if (const CUresult result = loaded.cuInit(0); result != CUDA_SUCCESS)
        fail("the cuda back end cannot start: {}", describe(loaded, result));
    int version = 0;
    require(loaded.cuDriverGetVersion(&version) == CUDA_SUCCESS && version / 1000 >= CUDA_VERSION / 1000,
            "this build's kernels need a driver for CUDA {}, but this one is for CUDA {}", CUDA_VERSION / 1000,
            version / 1000);
    // Handlers run in reverse order, so this one comes before any that the driver has just added.
    std::atexit([] { exiting = true; });
    return loaded;
}

}  // namespace

const Driver& driver() {
    static const Driver loaded = open_driver();
    return loaded;
}

void check(CUresult result, const char* call) {
    if (result == CUDA_SUCCESS) return;
    const std::string cause = format("{} failed: {}", call, describe(driver(), result));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        throw Error("the GPU is out of memory: " + cause, Status::out_of_device_memory);
    if (is_fatal(result)) throw Error("the GPU is lost to this process: " + cause, Status::device_lost);
    throw Error(cause);
}

bool is_exiting() { return exiting; }

}  // namespace dunnock::cuda
