#pragma once

#include <memory>

#include "blob.h"
#include "datareader.h"
#include "dunnock/net.h"
#include "dunnock_custom_layer.h"
#include "gpu.h"
#include "layer.h"
#include "mat.h"
#include "option.h"
#include "platform.h"

namespace ncnn {

// Calls return a plain int, which apps print and accumulate. A failure's cause goes to Dunnock's log.
class Extractor {
public:
    explicit Extractor(dunnock::Extractor engine) : engine_(std::move(engine)) {}

    int input(const char* name, const Mat& value) { return engine_.input(name, value); }
    int input(int index, const Mat& value) { return engine_.input(index, value); }
    int extract(const char* name, Mat& out, int type = 0) { return engine_.extract(name, out, type); }
    int extract(int index, Mat& out, int type = 0) { return engine_.extract(index, out, type); }

    void set_light_mode(bool enable) { engine_.set_light_mode(enable); }
    void set_num_threads(int count) { engine_.set_num_threads(count); }
    void clear() { engine_.clear(); }

    // These change nothing. The Net's Option chooses the device.
    void set_vulkan_compute(bool /*enable*/) {}
    void set_blob_allocator(Allocator* /*allocator*/) {}
    void set_workspace_allocator(Allocator* /*allocator*/) {}
    void set_blob_vkallocator(VkAllocator* /*allocator*/) {}
    void set_workspace_vkallocator(VkAllocator* /*allocator*/) {}
    void set_staging_vkallocator(VkAllocator* /*allocator*/) {}

    // For what ncnn lacks, such as profiles and forecasts.
    dunnock::Extractor& engine() { return engine_; }

private:
    dunnock::Extractor engine_;
};

class Net {
public:
    Net() = default;
    virtual ~Net() = default;
    Net(const Net&) = delete;
    Net& operator=(const Net&) = delete;

    int register_custom_layer(const char* type, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                              void* userdata = nullptr) {
        return add_layer(type, {creator, destroyer, userdata, &opt});
    }
    int register_custom_layer(int index, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                              void* userdata = nullptr) {
        return add_layer(index, {creator, destroyer, userdata, &opt});
    }
    virtual int custom_layer_to_index(const char* type) { return engine_.custom_layer_to_index(type); }

// The three loads, from one kind of source.
#define DUNNOCK_LOAD_FROM(PARAMETERS, ARGUMENTS)                                             \
    int load_param PARAMETERS { return with_graph(to_load().load_param ARGUMENTS); }         \
    int load_param_bin PARAMETERS { return with_graph(to_load().load_param_bin ARGUMENTS); } \
    int load_model PARAMETERS { return with_weights(to_load().load_model ARGUMENTS); }
    DUNNOCK_LOAD_FROM((const char* path), (path))
    DUNNOCK_LOAD_FROM((FILE * file), (file))
    DUNNOCK_LOAD_FROM((const DataReader& reader), (reader))
#ifdef _WIN32
    DUNNOCK_LOAD_FROM((const wchar_t* path), (path))
#endif
#ifdef __ANDROID__
    DUNNOCK_LOAD_FROM((AAsset * asset), (asset))
    DUNNOCK_LOAD_FROM((AAssetManager * assets, const char* path), (assets, path))
#endif
#undef DUNNOCK_LOAD_FROM

    int load_param_mem(const char* text) { return with_graph(to_load().load_param_mem(text)); }
    // These return the bytes consumed, or 0 on failure. The first takes a binary graph.
    size_t load_param(const unsigned char* memory) { return with_graph(to_load().load_param(memory)); }
    size_t load_model(const unsigned char* memory) { return with_weights(to_load().load_model(memory)); }

    void clear() {
        lists_ = {};
        engine_.clear();
    }

    void set_vulkan_device(int index) { opt.vulkan_device_index = index; }
    void set_vulkan_device(const VulkanDevice* device) {
        set_vulkan_device(device != nullptr ? device->info.device_index() : -1);
    }
    const VulkanDevice* vulkan_device() const {
        const dunnock::Option option = engine_option();
        return option.use_vulkan_compute ? get_gpu_device(option.device_index) : nullptr;
    }

    Extractor create_extractor() const { return Extractor(engine_.create_extractor(engine_option())); }

    const std::vector<int>& input_indexes() const { return engine_.input_indexes(); }
    const std::vector<int>& output_indexes() const { return engine_.output_indexes(); }
    const std::vector<const char*>& input_names() const { return engine_.input_names(); }
    const std::vector<const char*>& output_names() const { return engine_.output_names(); }

    const std::vector<Blob>& blobs() const { return lists().blobs; }
    const std::vector<Layer*>& layers() const { return lists().layers; }
    // The engine does not read these lists back. A custom layer in them is the one that runs.
    std::vector<Blob>& mutable_blobs() { return lists().blobs; }
    std::vector<Layer*>& mutable_layers() { return lists().layers; }

    Option opt;

private:
    struct Lists {
        std::vector<Blob> blobs;
        std::vector<Layer*> layers;
        std::list<dunnock_detail::BuiltinLayer> builtin;
    };

    template <typename Key>
    int add_layer(Key key, const dunnock_detail::Registration& registration) {
        return engine_.register_custom_layer(
            key, registration.creator != nullptr ? dunnock_detail::CustomLayer::create : nullptr, nullptr,
            &registrations_.emplace_back(registration));
    }

    // As in ncnn, asking for Vulkan where there is no device means the CPU.
    dunnock::Option engine_option() const {
        dunnock::Option option = opt;
        if (opt.vulkan_device_index >= 0) option.device_index = opt.vulkan_device_index;
        option.use_vulkan_compute = opt.use_vulkan_compute && get_gpu_device() != nullptr;
        return option;
    }

    dunnock::Net& to_load() {
        engine_.opt = engine_option();
        opt.use_vulkan_compute = engine_.opt.use_vulkan_compute;
        return engine_;
    }

    template <typename Result>
    Result with_graph(Result result) {
        lists_ = {};
        if (!registrations_.empty()) lists();  // which gives custom layers their shape hints
        return result;
    }

    // Loading weights a second time makes new custom layers.
    template <typename Result>
    Result with_weights(Result result) {
        if (!lists_.layers.empty()) list_layers();
        return result;
    }

    // Few apps ask for these, so they are made on demand.
    Lists& lists() const {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (lists_.layers.empty()) {
            lists_.blobs.clear();
            for (const dunnock::Blob& blob : engine_.blobs()) {
                lists_.blobs.push_back({blob.name, blob.producer, blob.consumer, blob.shape});
            }
            list_layers();
        }
        return lists_;
    }

    void list_layers() const {
        const std::vector<dunnock::Layer*>& layers = engine_.layers();
        lists_.layers.resize(layers.size());
        for (size_t i = 0; i < layers.size(); ++i) {
            Layer*& layer = lists_.layers[i];
            if (Layer* custom = dunnock_detail::CustomLayer::inside(*layers[i])) layer = custom;
            if (layer == nullptr) layer = &lists_.builtin.emplace_back(*layers[i]);
            layer->bottom_shapes = shapes_of(layers[i]->bottoms);
            layer->top_shapes = shapes_of(layers[i]->tops);
        }
    }

    std::vector<Mat> shapes_of(const std::vector<int>& blobs) const {
        std::vector<Mat> shapes;
        for (const int blob : blobs) shapes.emplace_back(engine_.blobs()[blob].shape);
        return shapes;
    }

    std::list<dunnock_detail::Registration> registrations_;
    dunnock::Net engine_;
    mutable Lists lists_;
    mutable std::mutex mutex_;
};

}  // namespace ncnn
