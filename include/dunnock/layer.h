#pragma once

#include <string>
#include <vector>

#include "dunnock/mat.h"
#include "dunnock/modelbin.h"
#include "dunnock/option.h"
#include "dunnock/paramdict.h"

namespace dunnock {

// The base of custom layers, with ncnn's members. Each call returns 0 for success.
class DUNNOCK_API Layer {
public:
    virtual ~Layer() = default;

    virtual int load_param(const ParamDict& params);
    virtual int load_model(const ModelBin& weights);
    virtual int create_pipeline(const Option& opt);
    virtual int destroy_pipeline(const Option& opt);

    // The first is used when one_blob_only is set. By default each clones its inputs and calls forward_inplace.
    virtual int forward(const Mat& in, Mat& out, const Option& opt) const;
    virtual int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const;
    virtual int forward_inplace(Mat& blob, const Option& opt) const;
    virtual int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const;

    bool one_blob_only = false;
    bool support_inplace = false;
    bool support_batch = false;  // otherwise forward is called once for each sample
    // These let ncnn's custom layers compile. They change nothing: a layer is always given unpacked host memory.
    bool support_packing = false, support_fp16_storage = false, support_bf16_storage = false;
    bool support_int8_storage = false, support_vulkan = false;

    // Filled in by the loader.
    std::string type, name;
    int typeindex = -1;
    int featmask = 0;
    std::vector<int> bottoms, tops;
    void* userdata = nullptr;
};

using layer_creator_func = Layer* (*)(void* userdata);
using layer_destroyer_func = void (*)(Layer* layer, void* userdata);

// The type's number in a binary graph, or -1 when it has none.
DUNNOCK_API int layer_to_index(const char* type);

// A built-in layer that runs alone, by its plain definition; null for an unknown type. The caller deletes it.
DUNNOCK_API Layer* create_layer(const char* type);
DUNNOCK_API Layer* create_layer(int index);

}  // namespace dunnock

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_LAYER_CREATOR(name) \
    ::dunnock::Layer* name##_layer_creator(void* /*userdata*/) { return new name; }
#define DEFINE_LAYER_DESTROYER(name) \
    void name##_layer_destroyer(::dunnock::Layer* layer, void* /*userdata*/) { delete layer; }
// NOLINTEND(bugprone-macro-parentheses)
