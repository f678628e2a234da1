#include <chrono>
#include <map>
#include <utility>

#include "layer/gpu/adapt.h"
#include "layer/gpu/weights.h"

namespace dunnock::gpu {
namespace {

using graph::DeviceData;

std::size_t bytes_of(const Mat& mat) { return mat.total() * mat.n * mat.elemsize; }

DeviceData data_of(const std::shared_ptr<const Buffer>& buffer) {
    return {std::const_pointer_cast<Buffer>(buffer), buffer->handle};
}

class GpuBackend final : public graph::Backend, graph::DeviceMemory {
public:
    explicit GpuBackend(std::shared_ptr<Device> gpu) : device(std::move(gpu)) {}

    void adapt(graph::Graph& graph, const Option& option) override {
        gpu::adapt(graph, option.precision, device->traits());
    }
    std::unique_ptr<graph::Plan> compile(const graph::Graph& graph, const Option& option) override;
    graph::DeviceMemory* device_memory() override { return this; }

    DeviceData upload(const Mat& mat) override {
        const auto buffer = recycler->take(bytes_of(mat));
        contexts.use([&](Context& context) { context.write(*buffer, 0, mat.data, bytes_of(mat)); });
        return data_of(buffer);
    }

    void download(const DeviceData& data, Mat& mat) override {
        const auto buffer = device->borrow(data.get(), bytes_of(mat));
        contexts.use([&](Context& context) { context.read(mat.data, *buffer, 0, bytes_of(mat)); });
    }

    const std::shared_ptr<Device> device;
    const std::shared_ptr<Recycler> recycler = std::make_shared<Recycler>(device);
    Contexts contexts{device};
    SharedBuffers weights;
};

// Makes a profile's step of the copies since the last, if any crossed between host and device.
class Crossings {
public:
    Crossings(Context& context, std::vector<graph::StepTime>* times) : context_(context), times_(times) {}

    void begin() {
        if (times_ == nullptr) return;
        context_.finish();
        began_ = std::chrono::steady_clock::now();
    }

    void end(const char* name, std::size_t bytes) {
        if (times_ == nullptr) return;
        context_.finish();
        const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - began_;
        if (bytes > 0) times_->push_back({name, {}, time.count(), static_cast<std::int64_t>(bytes)});
    }

private:
    Context& context_;
    std::vector<graph::StepTime>* times_;
    std::chrono::steady_clock::time_point began_;
};

class GpuPlan final : public graph::Plan {
public:
    GpuPlan(GpuBackend& backend, const graph::Graph& graph, const Option& option)
        : backend_(backend),
          graph_(graph),
          threads_(option.num_threads),
          schedule_(make_schedule(graph, option.precision, backend.device->traits())) {}

    void run(std::span<const Mat> inputs, std::span<Mat> outputs, std::vector<graph::StepTime>* times) const override {
        const std::vector<DeviceData> none(inputs.size());
        run_on_device(inputs, none, outputs, {}, times);
    }

    void run_on_device(std::span<const Mat> inputs, std::span<const DeviceData> device_inputs, std::span<Mat> outputs,
                       std::span<DeviceData> device_outputs, std::vector<graph::StepTime>* times) const override {
        std::vector<std::shared_ptr<const Buffer>> borrowed;
        backend_.contexts.use([&](Context& context) {
            context.threads = threads_;
            Replay& replay = replay_for(context);
            const Buffer& working = *replay.buffers[working_buffer];
            Crossings crossings(context, times);

            crossings.begin();
            std::size_t crossed = 0;
            for (std::size_t i = 0; i < inputs.size(); ++i) {
                const std::size_t bytes = graph_.tensors[graph_.inputs[i]].bytes();
                if (device_inputs[i].get() == nullptr) {
                    context.write(working, schedule_.inputs[i], inputs[i].data, bytes);
                    crossed += bytes;
                } else {
                    borrowed.push_back(backend_.device->borrow(device_inputs[i].get(), bytes));
                    context.queue().copy(working, schedule_.inputs[i], *borrowed.back(), 0, bytes);
                }
            }
            crossings.end("upload", std::exchange(crossed, 0));

            if (times == nullptr) context.queue().launch(schedule_, replay.buffers, replay.recording);
            if (times != nullptr) add_times(context.queue().time(schedule_, replay.buffers), *times);

            crossings.begin();
            for (std::size_t i = 0; i < outputs.size(); ++i) {
                const std::size_t bytes = graph_.tensors[graph_.outputs[i]].bytes();
                if (outputs[i].data != nullptr) {
                    context.read(outputs[i].data, working, schedule_.outputs[i], bytes);
                    crossed += bytes;
                } else {
                    const auto buffer = backend_.recycler->take(bytes);
                    device_outputs[i] = data_of(buffer);
                    context.queue().copy(*buffer, 0, working, schedule_.outputs[i], bytes);
                }
            }
            crossings.end("download", crossed);
        });
    }

    std::size_t working_bytes() const override { return schedule_.working_bytes; }

private:
    // This plan in one context.
    struct Replay {
        int generation = 0;
        std::vector<const Buffer*> buffers;
        std::unique_ptr<Recording> recording;
    };

    // Nothing reaches the device before the first run, so a forecast costs it no memory.
    Replay& replay_for(Context& context) const {
        const Buffer& working = context.working_memory(schedule_.working_bytes);
        const std::lock_guard lock(mutex_);
        if (constants_.empty()) {
            const std::size_t bytes = schedule_.tables.size() * sizeof(std::uint32_t);
            constants_.push_back(context.upload(schedule_.tables.data(), bytes,
                                                backend_.recycler->take(std::max<std::size_t>(bytes, 1))));
        }
        while (constants_.size() <= schedule_.shared.size())
            constants_.push_back(backend_.weights.get(schedule_.shared[constants_.size() - 1], context, threads_));

        Replay& replay = replays_[context.index];
        if (replay.generation == context.generation) return replay;
        std::vector<const Buffer*> buffers{&working};
        for (const auto& buffer : constants_) buffers.push_back(buffer.get());
        return replay = {context.generation, std::move(buffers), nullptr};
    }

    void add_times(const std::vector<double>& milliseconds, std::vector<graph::StepTime>& times) const {
        for (std::size_t i = 0; i < milliseconds.size(); ++i) {
            const Launch& launch = schedule_.launches[i];
            if (i == 0 || launch.node != schedule_.launches[i - 1].node) times.push_back({{}, {launch.node}, 0});
            times.back().kernel = name_of(launch, backend_.device->traits());
            times.back().milliseconds += milliseconds[i];
        }
    }

    GpuBackend& backend_;
    const graph::Graph& graph_;
    int threads_;
    Schedule schedule_;

    mutable std::mutex mutex_;
    mutable std::vector<std::shared_ptr<const Buffer>> constants_;  // the tables, then Schedule::shared
    mutable std::map<int, Replay> replays_;                         // by context
};

std::unique_ptr<graph::Plan> GpuBackend::compile(const graph::Graph& graph, const Option& option) {
    return std::make_unique<GpuPlan>(*this, graph, option);
}

}  // namespace

std::unique_ptr<graph::Backend> create_backend(std::shared_ptr<Device> device) {
    return std::make_unique<GpuBackend>(std::move(device));
}

}  // namespace dunnock::gpu
