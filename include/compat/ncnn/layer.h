#pragma once

#include <memory>
#include <utility>

#include "dunnock/layer.h"
#include "dunnock/status.h"
#include "gpu.h"
#include "mat.h"
#include "modelbin.h"
#include "option.h"
#include "paramdict.h"
#include "platform.h"

#pragma push_macro("Status")
#undef Status

namespace ncnn {

// The base of custom layers. Each call returns 0 for success.
class Layer {
public:
    virtual ~Layer() = default;

    virtual int load_param(const ParamDict& /*params*/) { return 0; }
    virtual int load_model(const ModelBin& /*weights*/) { return 0; }
    virtual int create_pipeline(const Option& /*opt*/) { return 0; }
    virtual int destroy_pipeline(const Option& /*opt*/) { return 0; }

    // The first is used when one_blob_only is set. By default each clones its inputs and calls forward_inplace.
    virtual int forward(const Mat& in, Mat& out, const Option& opt) const {
        return copy(in, out) ? forward_inplace(out, opt) : dunnock::Status::out_of_memory;
    }
    virtual int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const {
        out.resize(in.size());
        for (size_t i = 0; i < in.size(); ++i) {
            if (!copy(in[i], out[i])) return dunnock::Status::out_of_memory;
        }
        return forward_inplace(out, opt);
    }
    virtual int forward_inplace(Mat& blob, const Option& opt) const { return lacking().forward_inplace(blob, opt); }
    virtual int forward_inplace(std::vector<Mat>& /*blobs*/, const Option& opt) const {
        std::vector<dunnock::Mat> none;
        return lacking().forward_inplace(none, opt);
    }

    bool one_blob_only = false;
    bool support_inplace = false;
    bool support_batch = false;
    // These change nothing: a layer is always given unpacked host memory.
    bool support_packing = false, support_any_packing = false;
    bool support_fp16_storage = false, support_bf16_storage = false, support_int8_storage = false;
    bool support_vulkan = false, support_vulkan_packing = false, support_vulkan_any_packing = false;
    bool support_tensor_storage = false, support_image_storage = false;

    // Filled in by the loader.
    std::string type, name;
    int typeindex = -1;
    int featmask = 0;
    std::vector<int> bottoms, tops;
    std::vector<Mat> bottom_shapes, top_shapes;
    void* userdata = nullptr;

private:
    // Its calls fail, and log which forward this layer should have.
    dunnock::Layer lacking() const {
        dunnock::Layer layer;
        layer.type = type;
        return layer;
    }

    static bool copy(const Mat& from, Mat& to) {
        const bool had_data = !from.empty();
        to = from.clone();
        return !had_data || !to.empty();
    }
};

using layer_creator_func = Layer* (*)(void* userdata);
using layer_destroyer_func = void (*)(Layer* layer, void* userdata);

namespace dunnock_detail {

// Between the two namespaces' Layers, in either direction.
template <typename From, typename To>
void copy_labels(const From& from, To& to) {
    to.type = from.type, to.name = from.name, to.typeindex = from.typeindex, to.featmask = from.featmask;
    to.bottoms = from.bottoms, to.tops = from.tops;
}
template <typename From, typename To>
void copy_flags(const From& from, To& to) {
    to.one_blob_only = from.one_blob_only, to.support_inplace = from.support_inplace;
    to.support_batch = from.support_batch;
}

// One of the engine's layers, as an ncnn::Layer.
class BuiltinLayer final : public Layer {
public:
    explicit BuiltinLayer(dunnock::Layer& layer) : layer_(layer) {
        copy_labels(layer, *this), copy_flags(layer, *this);
    }

    // Takes over `layer`, which may be null.
    static Layer* owning(dunnock::Layer* layer) {
        std::unique_ptr<dunnock::Layer> owned(layer);
        auto* result = owned ? new BuiltinLayer(*owned) : nullptr;
        if (result != nullptr) result->owned_ = std::move(owned);
        return result;
    }

    int load_param(const ParamDict& params) override { return layer_.load_param(params.engine()); }
    int load_model(const ModelBin& weights) override {
        return layer_.load_model(ModelBinAs<dunnock::ModelBin, dunnock::Mat, ModelBin>(weights));
    }

    int forward(const Mat& in, Mat& out, const Option& opt) const override {
        Mat result;
        const int code = layer_.forward(in, result, opt);
        if (code == 0) fill_view(std::exchange(out, std::move(result)), out);
        return code;
    }
    int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const override {
        std::vector<dunnock::Mat> results(out.size());
        const int code = layer_.forward(std::vector<dunnock::Mat>(in.begin(), in.end()), results, opt);
        if (code != 0) return code;
        out.resize(results.size());
        for (size_t i = 0; i < out.size(); ++i) fill_view(std::exchange(out[i], std::move(results[i])), out[i]);
        return code;
    }
    int forward_inplace(Mat& blob, const Option& opt) const override { return layer_.forward_inplace(blob, opt); }
    int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const override {
        std::vector<dunnock::Mat> results(blobs.begin(), blobs.end());
        const int code = layer_.forward_inplace(results, opt);
        blobs.assign(results.begin(), results.end());
        return code;
    }

private:
    dunnock::Layer& layer_;
    std::unique_ptr<dunnock::Layer> owned_;
};

}  // namespace dunnock_detail

using dunnock::layer_to_index;

// By name or by index; null for an unknown type. The caller deletes it. Every one runs the plain definition on the CPU.
#define DUNNOCK_CREATE_LAYER(function)                                            \
    inline Layer* function(const char* type) {                                    \
        return dunnock_detail::BuiltinLayer::owning(dunnock::create_layer(type)); \
    }                                                                             \
    inline Layer* function(int index) { return dunnock_detail::BuiltinLayer::owning(dunnock::create_layer(index)); }
DUNNOCK_CREATE_LAYER(create_layer)
DUNNOCK_CREATE_LAYER(create_layer_cpu)
DUNNOCK_CREATE_LAYER(create_layer_naive)
#undef DUNNOCK_CREATE_LAYER

// No layer has a form that takes VkMats.
inline Layer* create_layer_vulkan(const char* /*type*/) { return nullptr; }
inline Layer* create_layer_vulkan(int /*index*/) { return nullptr; }

}  // namespace ncnn

#undef DEFINE_LAYER_CREATOR
#undef DEFINE_LAYER_DESTROYER
#define DEFINE_LAYER_CREATOR(name) \
    ::ncnn::Layer* name##_layer_creator(void* /*userdata*/) { return new name; }
#define DEFINE_LAYER_DESTROYER(name) \
    void name##_layer_destroyer(::ncnn::Layer* layer, void* /*userdata*/) { delete layer; }

#pragma pop_macro("Status")
