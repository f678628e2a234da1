// The driver calls that the cuda back end makes. Queued work runs as late as it may, and a graph's nodes in the order
// least like the one that they were added in, so that a missing wait or edge gives a wrong result.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <utility>

#include "controls.h"
#include "machine.h"

using namespace dunnock::emulator;

struct CUctx_st {
    int architecture, units, most_shared_bytes;
};
struct CUfunc_st {
    const Kernel* kernel;
    CUcontext context;
    unsigned most_shared_bytes = 48 << 10;
};
struct CUstream_st {
    std::vector<std::function<void()>> work;
};
struct CUevent_st {
    bool recorded = false;
};
struct CUgraphNode_st {
    Grid grid;
    std::size_t index;
    std::vector<std::size_t> followers{};
    int waits_for = 0;
};
struct CUgraph_st {
    std::deque<CUgraphNode_st> nodes;
};
struct CUgraphExec_st {
    std::vector<Grid> order;
};

namespace {

constexpr std::size_t memory_bytes = std::size_t{8} << 30;

CUctx_st contexts[] = {{90, 132, 227 << 10}, {75, 2, 64 << 10}, {80, 1, 163 << 10}, {90, 4, 227 << 10}};
thread_local std::vector<CUcontext> context_stack;
std::mutex mutex;
Controls controls;
std::deque<CUfunc_st> functions;

// A call that needs a current context, and that a test can make fail.
template <typename Work>
CUresult call(Work work) {
    const std::lock_guard lock(mutex);
    ++controls.calls;
    if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    if (controls.sticky_failure != 0) return static_cast<CUresult>(controls.sticky_failure);
    if (controls.calls_until_failure >= 0 && controls.calls_until_failure-- == 0)
        return static_cast<CUresult>(controls.failure);
    if constexpr (std::is_void_v<decltype(work())>) {
        return work(), CUDA_SUCCESS;
    } else {
        return work();
    }
}

template <typename T>
CUresult create(T** handle) {
    return call([&] { *handle = new T, ++controls.live_objects; });
}

template <typename Work>
CUresult destroy(Work work) {
    const std::lock_guard lock(mutex);
    ++controls.calls, --controls.live_objects;
    if (context_stack.empty()) std::abort();  // a destructor would never report it
    work();
    return CUDA_SUCCESS;
}

bool is_device(CUdeviceptr address) { return (address & device_bit) != 0; }

std::byte* bytes_at(CUdeviceptr address, std::size_t bytes) {
    return is_device(address) ? translate(address, bytes) : reinterpret_cast<std::byte*>(address);  // NOLINT
}

bool is_compiled(const Kernel& kernel, int architecture) {
    constexpr std::string_view gemm = "kernel_gemm_";
    return architecture == 90 || !kernel.name.starts_with(gemm) ||
           !dunnock::cuda::tile_shapes[std::stoi(&kernel.name[gemm.size()])].in_warpgroups();
}

bool set_attribute(Grid& grid, CUlaunchAttributeID which, const CUlaunchAttributeValue& value) {
    if (which == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) grid.cluster_groups = static_cast<int>(value.clusterDim.x);
    return grid.architecture >= 90 && grid.cluster_groups <= dunnock::cuda::most_cluster_groups &&
           grid.groups % grid.cluster_groups == 0;
}

// The fields are named alike in both kinds of launch.
template <typename Launch>
bool make_grid(const Launch& launch, CUfunction function, void** parameters, Grid& grid) {
    grid = {function->kernel, function->context->architecture, static_cast<int>(launch.gridDimX), launch.sharedMemBytes,
            *static_cast<const dunnock::cuda::Parameters*>(parameters[0])};
    return function->context == context_stack.back() && grid.groups > 0 && launch.gridDimY * launch.gridDimZ == 1 &&
           launch.blockDimX == static_cast<unsigned>(function->kernel->threads) &&
           launch.blockDimY * launch.blockDimZ == 1 && launch.sharedMemBytes <= function->most_shared_bytes;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Controls* dunnock_emulator_controls() { return &controls; }

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) { return *text = "an emulated failure", CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = std::size(contexts), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) { return *bytes = memory_bytes, CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice* device, int index) {
    *device = index;
    return index >= 0 && index < std::ssize(contexts) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
    std::snprintf(name, size, "emulated sm_%d", contexts[device].architecture);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
    switch (which) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = contexts[device].architecture / 10; break;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = contexts[device].architecture % 10; break;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = contexts[device].units; break;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = contexts[device].most_shared_bytes; break;
        default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return *context = &contexts[device], CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) { return context_stack.push_back(context), CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext* context) {
    return *context = context_stack.back(), context_stack.pop_back(), CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    constexpr std::uint32_t fatbin_magic = 0xba55ed50;
    *module = nullptr;
    return call([&] { return std::memcmp(image, &fatbin_magic, 4) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
    return call([&] {
        for (const Kernel& kernel : kernels()) {
            if (kernel.name == name && is_compiled(kernel, context_stack.back()->architecture))
                return *function = &functions.emplace_back(CUfunc_st{&kernel, context_stack.back()}), CUDA_SUCCESS;
        }
        return CUDA_ERROR_NOT_FOUND;
    });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
    *value = function->context->architecture;
    return call([&] { return which == CU_FUNC_ATTRIBUTE_PTX_VERSION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return call([] {});
    if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > function->context->most_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    return call([&] { function->most_shared_bytes = value; });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
    return call([&] {
        if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
        auto* data = static_cast<std::byte*>(bytes <= memory_bytes ? std::malloc(bytes) : nullptr);
        if (data == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
        std::memset(data, 0xff, bytes);
        *address = device_bit | Address{allocations.size()} << offset_bits;
        allocations.push_back({data, bytes, static_cast<int>(context_stack.back() - contexts)});
        ++controls.allocations, ++controls.live_objects;
        return CUDA_SUCCESS;
    });
}

CUresult cuMemFree(CUdeviceptr address) {
    return destroy([&] { std::free(std::exchange(allocations[(address ^ device_bit) >> offset_bits], {}).data); });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
    return call([&] { *pointer = std::malloc(bytes), ++controls.allocations, ++controls.live_objects; });
}

CUresult cuMemFreeHost(void* pointer) {
    return destroy([&] { std::free(pointer); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
    return call([&] {
        const Allocation* allocation = allocation_of(address, 1);
        if (allocation == nullptr || which != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) return CUDA_ERROR_INVALID_VALUE;
        return *static_cast<int*>(value) = allocation->device, CUDA_SUCCESS;
    });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return call([&] {
        if (!is_device(to)) controls.bytes_to_host += static_cast<long>(bytes);
        if (!is_device(from)) controls.bytes_from_host += static_cast<long>(bytes);
        stream->work.emplace_back([=] {
            std::byte *target = bytes_at(to, bytes), *source = bytes_at(from, bytes);
            if (target == nullptr || source == nullptr) return fault("a copy missed its allocation");
            std::memcpy(target, source, bytes);
        });
    });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return create(stream); }
CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return create(event); }
CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) { return create(graph); }
CUresult cuStreamDestroy(CUstream stream) {
    return destroy([&] { delete stream; });
}
CUresult cuEventDestroy(CUevent event) {
    return destroy([&] { delete event; });
}
CUresult cuGraphDestroy(CUgraph graph) {
    return destroy([&] { delete graph; });
}
CUresult cuGraphExecDestroy(CUgraphExec graph) {
    return destroy([&] { delete graph; });
}

CUresult cuStreamSynchronize(CUstream stream) {
    return call([&] {
        for (const auto& work : std::exchange(stream->work, {})) work();
        return take_fault() ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
    });
}

// The emulator keeps no time.
CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
    return call([&] { event->recorded = true; });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
    *milliseconds = 0;
    return call([&] { return first->recorded && last->recorded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE; });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** /*extra*/) {
    return call([&] {
        Grid grid{};
        if (!make_grid(*config, function, parameters, grid)) return CUDA_ERROR_INVALID_VALUE;
        for (unsigned i = 0; i < config->numAttrs; ++i) {
            if (!set_attribute(grid, config->attrs[i].id, config->attrs[i].value)) return CUDA_ERROR_INVALID_VALUE;
        }
        config->hStream->work.emplace_back([grid] { run(grid); });
        ++controls.kernel_launches;
        return CUDA_SUCCESS;
    });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*dependencies*/, std::size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
    return call([&] {
        Grid grid{};
        if (count > 0 || !make_grid(*launch, launch->func, launch->kernelParams, grid)) return CUDA_ERROR_INVALID_VALUE;
        return *node = &graph->nodes.emplace_back(CUgraphNode_st{grid, graph->nodes.size()}), CUDA_SUCCESS;
    });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID which, const CUkernelNodeAttrValue* value) {
    return call([&] { return set_attribute(node->grid, which, *value) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuGraphAddDependencies_v2(CUgraph /*graph*/, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* /*edges*/, std::size_t count) {
    return call([&] {
        for (std::size_t i = 0; i < count; ++i) from[i]->followers.push_back(to[i]->index), ++to[i]->waits_for;
    });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
    if (const CUresult result = create(executable); result != CUDA_SUCCESS) return result;
    std::deque<CUgraphNode_st> nodes = graph->nodes;
    std::set<std::size_t, std::greater<>> ready;
    for (const CUgraphNode_st& node : nodes) {
        if (node.waits_for == 0) ready.insert(node.index);
    }
    while (!ready.empty()) {
        const CUgraphNode_st& node = nodes[ready.extract(ready.begin()).value()];
        (*executable)->order.push_back(node.grid);
        for (const std::size_t follower : node.followers) {
            if (--nodes[follower].waits_for == 0) ready.insert(follower);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    return call([&] {
        stream->work.emplace_back([order = graph->order] { std::for_each(order.begin(), order.end(), run); });
        ++controls.graph_launches;
    });
}
