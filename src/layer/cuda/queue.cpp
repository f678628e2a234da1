#include "layer/cuda/queue.h"

#include <deque>
#include <optional>

namespace dunnock::cuda {
namespace {

using Buffers = std::span<const gpu::Buffer* const>;

// Addressing is unified, so this serves for staging too.
CUdeviceptr address_of(const gpu::Buffer& buffer, std::size_t offset) {
    return reinterpret_cast<CUdeviceptr>(buffer.handle) + offset;
}

Parameters parameters_of(const gpu::Launch& launch, Buffers buffers) {
    Parameters parameters{{}, launch.arguments};
    for (int slot = 0; const gpu::Region& region : launch.slots)
        parameters.slots[slot++] = region.bytes > 0 ? address_of(*buffers[region.buffer], region.offset) : 0;
    return parameters;
}

struct Replay final : gpu::Recording {
    explicit Replay(CUcontext context) : graph(context, driver().cuGraphExecDestroy) {}

    Owned<CUgraphExec> graph;
};

class Stream final : public gpu::Queue {
public:
    // A blocking stream waits for the default one, on which callers are likely to have made their device inputs.
    explicit Stream(const Module& module) : module_(module), stream_(module.context, driver().cuStreamDestroy) {
        const Current current(module_.context);
        DUNNOCK_CUDA_CALL(cuStreamCreate, &stream_.handle, CU_STREAM_DEFAULT);
    }
    ~Stream() override { release(module_.context, driver().cuStreamSynchronize, stream_.handle); }

    void copy(const gpu::Buffer& to, std::size_t to_offset, const gpu::Buffer& from, std::size_t from_offset,
              std::size_t bytes) override {
        const Current current(module_.context);
        DUNNOCK_CUDA_CALL(cuMemcpyAsync, address_of(to, to_offset), address_of(from, from_offset), bytes,
                          stream_.handle);
    }

    // A graph costs many runs' worth of launching to make, and a plan for a passing shape runs only once.
    void launch(const gpu::Schedule& schedule, Buffers buffers, std::unique_ptr<gpu::Recording>& recording) override {
        const Current current(module_.context);
        if (!recording) {
            for (const gpu::Launch& launch : schedule.launches)
                start(launch, buffers, module_.overlaps && &launch != schedule.launches.data());
            recording = std::make_unique<Replay>(module_.context);
            return;
        }
        CUgraphExec& graph = static_cast<Replay&>(*recording).graph.handle;
        if (graph == nullptr) graph = instantiate(schedule, buffers);
        DUNNOCK_CUDA_CALL(cuGraphLaunch, graph, stream_.handle);
    }

    std::vector<double> time(const gpu::Schedule& schedule, Buffers buffers) override {
        const Current current(module_.context);
        std::deque<Owned<CUevent>> events;
        for (std::size_t i = 0; i <= schedule.launches.size(); ++i) {
            CUevent& event = events.emplace_back(module_.context, driver().cuEventDestroy).handle;
            DUNNOCK_CUDA_CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
        }
        for (std::size_t i = 0; i < events.size(); ++i) {
            if (i > 0) start(schedule.launches[i - 1], buffers, false);
            DUNNOCK_CUDA_CALL(cuEventRecord, events[i].handle, stream_.handle);
        }
        finish();
        std::vector<double> times;
        for (std::size_t i = 1; i < events.size(); ++i) {
            float milliseconds = 0;
            DUNNOCK_CUDA_CALL(cuEventElapsedTime, &milliseconds, events[i - 1].handle, events[i].handle);
            times.push_back(milliseconds);
        }
        return times;
    }

    void finish() override {
        const Current current(module_.context);
        DUNNOCK_CUDA_CALL(cuStreamSynchronize, stream_.handle);
    }

private:
    const Function& function_of(const gpu::Launch& launch) const {
        if (launch.kernel == gpu::Kernel::gemm) return module_.gemms[launch.tile];
        if (launch.kernel == gpu::Kernel::matrix_attention) return module_.matrix_attention;
        return module_.kernels[static_cast<std::size_t>(launch.kernel)];
    }

    // A shallow product asks for less, which leaves room for the launches that wait behind it.
    static unsigned shared_bytes_of(const Function& function, const gpu::Launch& launch) {
        if (function.shape == nullptr) return function.shared_bytes;
        const gpu::Product& product = launch.arguments.product;
        const int steps = divide_up(std::min(product.split_chunks, product.chunks), function.shape->step_chunks);
        return std::min<unsigned>(function.shared_bytes,
                                  function.shape->shared_bytes(std::min(steps, function.shape->stages)));
    }

    std::optional<CUlaunchAttribute> cluster_of(const gpu::Launch& launch) const {
        const auto splits = static_cast<unsigned>(launch.arguments.product.splits.value);
        if (!module_.clusters || splits <= 1) return {};
        return CUlaunchAttribute{
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .pad = {}, .value = {.clusterDim = {splits, 1, 1}}};
    }

    void start(const gpu::Launch& launch, Buffers buffers, bool early) const {
        const Function& function = function_of(launch);
        Parameters parameters = parameters_of(launch, buffers);
        void* pointer = &parameters;
        std::array<CUlaunchAttribute, 2> attributes{};
        CUlaunchConfig config{static_cast<unsigned>(launch.groups),
                              1,
                              1,
                              function.threads,
                              1,
                              1,
                              shared_bytes_of(function, launch),
                              stream_.handle,
                              attributes.data(),
                              0};
        if (const auto cluster = cluster_of(launch)) attributes[config.numAttrs++] = *cluster;
        if (early) {
            attributes[config.numAttrs++] = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                             .pad = {},
                                             .value = {.programmaticStreamSerializationAllowed = 1}};
        }
        DUNNOCK_CUDA_CALL(cuLaunchKernelEx, &config, function.handle, &pointer, nullptr);
    }

    CUgraphExec instantiate(const gpu::Schedule& schedule, Buffers buffers) const {
        Owned<CUgraph> graph(module_.context, driver().cuGraphDestroy);
        DUNNOCK_CUDA_CALL(cuGraphCreate, &graph.handle, 0);
        std::vector<CUgraphNode> nodes;
        for (const gpu::Launch& launch : schedule.launches) {
            const Function& function = function_of(launch);
            Parameters parameters = parameters_of(launch, buffers);
            void* pointer = &parameters;
            const CUDA_KERNEL_NODE_PARAMS node{function.handle,
                                               static_cast<unsigned>(launch.groups),
                                               1,
                                               1,
                                               function.threads,
                                               1,
                                               1,
                                               shared_bytes_of(function, launch),
                                               &pointer,
                                               nullptr,
                                               nullptr,
                                               nullptr};
            DUNNOCK_CUDA_CALL(cuGraphAddKernelNode, &nodes.emplace_back(), graph.handle, nullptr, 0, &node);
            if (const auto cluster = cluster_of(launch))
                DUNNOCK_CUDA_CALL(cuGraphKernelNodeSetAttribute, nodes.back(), cluster->id, &cluster->value);
            CUgraphEdgeData edge{};
            if (module_.overlaps && launch.after.size() == 1) {
                edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
                edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
            }
            for (const int earlier : launch.after)
                DUNNOCK_CUDA_CALL(cuGraphAddDependencies_v2, graph.handle, &nodes[earlier], &nodes.back(), &edge, 1);
        }
        CUgraphExec executable = nullptr;
        DUNNOCK_CUDA_CALL(cuGraphInstantiateWithFlags, &executable, graph.handle, 0);
        return executable;
    }

    const Module& module_;
    Owned<CUstream> stream_;
};

}  // namespace

std::unique_ptr<gpu::Queue> create_queue(const Module& module) { return std::make_unique<Stream>(module); }

}  // namespace dunnock::cuda
