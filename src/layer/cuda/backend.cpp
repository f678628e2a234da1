#include "layer/cuda/backend.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "layer/cuda/launch.h"
#include "layer/cuda/queue.h"

extern "C" [[gnu::visibility("hidden")]] const char dunnock_cuda_kernels[];

namespace dunnock::cuda {
namespace {

static_assert(attention_rows == gpu::matrix_attention_rows && 8 * (attention_pitch - 1) == gpu::matrix_attention_width);

template <typename Handle>
struct Allocation final : gpu::Buffer {
    Allocation(CUcontext context, CUresult (*free)(Handle)) : memory(context, free) {}

    Owned<Handle> memory;
};

CUdevice device_at(int index) {
    CUdevice device = 0;
    DUNNOCK_CUDA_CALL(cuDeviceGet, &device, index);
    return device;
}

class CudaDevice final : public gpu::Device {
public:
    explicit CudaDevice(int index) : index_(index), device_(device_at(index)) {
        const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        require(10 * major + minor >= 75, "cuda device {} has compute capability {}.{}, but the kernels need 7.5",
                index, major, minor);
        // The primary context is the one that other libraries use, so their pointers are good here.
        DUNNOCK_CUDA_CALL(cuDevicePrimaryCtxRetain, &module_.context, device_);
        const int architecture = load_kernels();
        const char* overlap = std::getenv("DUNNOCK_CUDA_OVERLAP");
        module_.overlaps = architecture >= 90 && (overlap == nullptr || std::string_view(overlap) != "0");

        traits_.units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        traits_.float16 = traits_.matrix_attention = true;
        traits_.bfloat16 = architecture >= 80;
        // Estimates of what the GEMM sustains, from the data sheets.
        traits_.float_macs = 10 * major + minor <= 80 ? 52 : 90;
        traits_.half_macs = minor == 0 && major <= 10 ? 1024 : 256;
        traits_.int8_macs = 2 * traits_.half_macs;
        traits_.cache_bytes = 40;
        traits_.copies_inputs = traits_.is_card = true;
        traits_.splits_meet_on_chip = module_.clusters = architecture >= 90;
        if (module_.clusters) traits_.most_splits = most_cluster_groups;
    }

    const gpu::Traits& traits() const override { return traits_; }

    std::shared_ptr<gpu::Buffer> allocate(std::size_t bytes, gpu::Memory memory) override try {
        const Current current(module_.context);
        if (memory == gpu::Memory::staging) {
            const auto buffer = std::make_shared<Allocation<void*>>(module_.context, driver().cuMemFreeHost);
            DUNNOCK_CUDA_CALL(cuMemHostAlloc, &buffer->memory.handle, bytes, 0);
            buffer->handle = buffer->host = static_cast<std::byte*>(buffer->memory.handle);
            buffer->size = bytes;
            return buffer;
        }
        const auto buffer = std::make_shared<Allocation<CUdeviceptr>>(module_.context, driver().cuMemFree);
        DUNNOCK_CUDA_CALL(cuMemAlloc, &buffer->memory.handle, bytes);
        buffer->handle = reinterpret_cast<void*>(buffer->memory.handle);  // NOLINT(performance-no-int-to-ptr)
        buffer->size = bytes;
        return buffer;
    } catch (...) {
        rethrow_with(format("{} bytes for cuda device {}", bytes, index_));
    }

    std::shared_ptr<const gpu::Buffer> borrow(void* handle, std::size_t bytes) override {
        const Current current(module_.context);
        for (const std::size_t offset : {std::size_t{0}, bytes - 1}) {
            int owner = -1;
            const CUresult result = driver().cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                                   reinterpret_cast<CUdeviceptr>(handle) + offset);
            if (result != CUDA_ERROR_INVALID_VALUE) check(result, "cuPointerGetAttribute");
            require(result == CUDA_SUCCESS && owner == index_,
                    "a DeviceMat does not point to {} bytes on cuda device {}", bytes, index_);
        }
        const auto buffer = std::make_shared<gpu::Buffer>();
        buffer->handle = handle;
        buffer->size = bytes;
        return buffer;
    }

    std::unique_ptr<gpu::Queue> create_queue() override { return cuda::create_queue(module_); }

private:
    int attribute(CUdevice_attribute which) const {
        int value = 0;
        DUNNOCK_CUDA_CALL(cuDeviceGetAttribute, &value, which, device_);
        return value;
    }

    // Gives the architecture that they were compiled for, which may be older than the device's.
    int load_kernels() {
        const Current current(module_.context);
        CUmodule code = nullptr;
        DUNNOCK_CUDA_CALL(cuModuleLoadData, &code, dunnock_cuda_kernels);
        const auto load = [&](const std::string& name, unsigned threads, int shared_bytes, bool optional = false) {
            Function function{nullptr, threads, static_cast<unsigned>(shared_bytes)};
            const CUresult found = driver().cuModuleGetFunction(&function.handle, code, ("kernel_" + name).c_str());
            if (optional && found == CUDA_ERROR_NOT_FOUND) return Function{};
            check(found, "cuModuleGetFunction");
            DUNNOCK_CUDA_CALL(cuFuncSetAttribute, function.handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              shared_bytes);
            // A multiprocessor runs two kernels at once only if they divide its cache alike.
            if (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9)
                DUNNOCK_CUDA_CALL(cuFuncSetAttribute, function.handle,
                                  CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
            return function;
        };
#define DUNNOCK_KERNEL(name, function, every_op, shared) \
    module_.kernels.push_back(load(#name, gpu::group_threads, shared* gpu::chunk_bytes));
#include "layer/gpu/kernels/kernels.def"
#undef DUNNOCK_KERNEL
        module_.matrix_attention = load("matrix_attention", gpu::group_threads, attention_shared_bytes);
        int architecture = 0;
        DUNNOCK_CUDA_CALL(cuFuncGetAttribute, &architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, module_.kernels[0].handle);
        const int most_shared = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        for (int index = 0; const TileShape& shape : tile_shapes) {
            const std::string name = format("gemm_{}", index++);
            const int shared_bytes = shape.shared_bytes(shape.stages_on(architecture));
            if (shared_bytes > most_shared) continue;
            Function function = load(name, shape.threads(), shared_bytes, shape.in_warpgroups());
            if (function.handle == nullptr) continue;
            function.shape = &shape;
            module_.gemms.push_back(function);
            traits_.tiles.push_back({shape.rows, shape.columns, shape.step_chunks, shape.in_warpgroups(), shape.pace(),
                                     std::clamp(most_shared / shared_bytes, 1, shape.least_blocks),
                                     architecture >= 90 ? shape.stages : 0});
        }
        return architecture;
    }

    int index_;
    CUdevice device_;
    Module module_;
    gpu::Traits traits_;
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
    int count = 0;
    DUNNOCK_CUDA_CALL(cuDeviceGetCount, &count);
    std::vector<DeviceInfo> devices(count);
    for (int index = 0; index < count; ++index) {
        std::array<char, 256> name{};
        DUNNOCK_CUDA_CALL(cuDeviceGetName, name.data(), name.size() - 1, device_at(index));
        DUNNOCK_CUDA_CALL(cuDeviceTotalMem, &devices[index].memory_bytes, device_at(index));
        devices[index].name = name.data();
    }
    return devices;
}

// A context takes a good part of a second to make, so devices stay open, and no destructor of theirs ever runs.
std::shared_ptr<gpu::Device> open_device(int index) {
    static std::mutex mutex;
    static auto* const devices = new std::map<int, std::shared_ptr<gpu::Device>>;
    const std::lock_guard lock(mutex);
    std::shared_ptr<gpu::Device>& device = (*devices)[index];
    if (!device) device = std::make_shared<CudaDevice>(index);
    return device;
}

}  // namespace dunnock::cuda
