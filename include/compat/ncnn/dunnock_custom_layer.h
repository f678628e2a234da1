#pragma once

#include "layer.h"

namespace ncnn::dunnock_detail {

// A call of Net::register_custom_layer.
struct Registration {
    layer_creator_func creator;
    layer_destroyer_func destroyer;
    void* userdata;
    const Option* opt;  // the Net's
};

// An app's ncnn::Layer, as the engine's.
class CustomLayer final : public dunnock::Layer {
public:
    CustomLayer(const CustomLayer&) = delete;
    CustomLayer& operator=(const CustomLayer&) = delete;
    ~CustomLayer() override {
        made_by_.destroyer != nullptr ? made_by_.destroyer(layer_, made_by_.userdata) : delete layer_;
    }

    static dunnock::Layer* create(void* registration) {
        const Registration& from = *static_cast<const Registration*>(registration);
        ncnn::Layer* layer = from.creator(from.userdata);
        return layer != nullptr ? new CustomLayer(from, layer) : nullptr;
    }

    // Null for a built-in layer. Apps may be built without RTTI.
    static ncnn::Layer* inside(const dunnock::Layer& layer) { return static_cast<ncnn::Layer*>(layer.userdata); }

    // A layer may set its flags in any of these three.
    int load_param(const dunnock::ParamDict& params) override {
        copy_labels(*this, *layer_);
        return with_flags(layer_->load_param(ParamDict(&params)));
    }
    int load_model(const dunnock::ModelBin& weights) override {
        return with_flags(layer_->load_model(ModelBinAs<ModelBin, Mat, dunnock::ModelBin>(weights)));
    }
    int create_pipeline(const dunnock::Option& opt) override {
        opt_ = *made_by_.opt;
        return with_flags(layer_->create_pipeline(option_for(opt)));
    }
    int destroy_pipeline(const dunnock::Option& opt) override { return layer_->destroy_pipeline(option_for(opt)); }

    int forward(const dunnock::Mat& in, dunnock::Mat& out, const dunnock::Option& opt) const override {
        Mat result;
        const int code = run(Mat(in), result, opt);
        out = std::move(result);
        return code;
    }
    int forward(const std::vector<dunnock::Mat>& in, std::vector<dunnock::Mat>& out,
                const dunnock::Option& opt) const override {
        std::vector<Mat> results(out.size());
        const int code = run(std::vector<Mat>(in.begin(), in.end()), results, opt);
        out.assign(results.begin(), results.end());
        return code;
    }

private:
    CustomLayer(const Registration& made_by, ncnn::Layer* layer) : made_by_(made_by), layer_(layer) {
        userdata = layer;
        if (layer->userdata == nullptr) layer->userdata = made_by.userdata;
    }

    // As in ncnn, light mode prefers forward_inplace, which the default forward calls on a copy.
    template <typename Blobs>
    int run(const Blobs& in, Blobs& out, const dunnock::Option& of_run) const {
        const Option opt = option_for(of_run);
        const bool in_place = layer_->support_inplace && opt.lightmode;
        return in_place ? layer_->ncnn::Layer::forward(in, out, opt) : layer_->forward(in, out, opt);
    }

    int with_flags(int code) {
        copy_flags(*layer_, *this);
        return code;
    }

    // The app's settings, except that they ask for the only layout that the engine takes back.
    Option option_for(const dunnock::Option& of_run) const {
        static HeapAllocator heap;
        Option opt = opt_;
        static_cast<dunnock::Option&>(opt) = of_run;
        opt.use_packing_layout = opt.use_fp16_packed = opt.use_fp16_storage = opt.use_fp16_arithmetic = false;
        opt.use_bf16_packed = opt.use_bf16_storage = false;
        if (opt.blob_allocator == nullptr) opt.blob_allocator = &heap;
        if (opt.workspace_allocator == nullptr) opt.workspace_allocator = &heap;
        return opt;
    }

    Registration made_by_;
    ncnn::Layer* layer_;
    Option opt_;
};

}  // namespace ncnn::dunnock_detail
