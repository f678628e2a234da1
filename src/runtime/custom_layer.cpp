#include "runtime/custom_layer.h"

#include "dunnock/layer_type.h"
#include "layer/registry.h"
#include "model/modelbin.h"
#include "runtime/builtin_layer.h"

namespace dunnock {
namespace {

void check_result(int code, const char* call) {
    if (code != 0) throw Error(format("its {} returned {}", call, code), code);
}

// Memory that no Mat owns may be the layer's scratch space, or an input that is gone by the time it is read.
Mat owned(const Mat& result) {
    if (result.empty()) return {};
    const Shape shape = Shape::of(result);
    require(result.elemsize == size_of(result.type) && std::int64_t(result.total()) == shape.count(),
            "its forward returned a Mat of {} whose cstep or elemsize is not that of a dense {} tensor", shape,
            shape.type);
    Mat kept = result.refcount != nullptr ? result : result.clone();
    if (kept.empty()) throw std::bad_alloc();
    return kept;
}

}  // namespace

int Layer::load_param(const ParamDict& /*params*/) { return 0; }
int Layer::load_model(const ModelBin& /*weights*/) { return 0; }
int Layer::create_pipeline(const Option& /*opt*/) { return 0; }
int Layer::destroy_pipeline(const Option& /*opt*/) { return 0; }

int Layer::forward(const Mat& in, Mat& out, const Option& opt) const {
    const bool had_data = !in.empty();
    out = in.clone();
    return had_data && out.empty() ? Status::out_of_memory : forward_inplace(out, opt);
}

int Layer::forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const {
    out = in;
    for (Mat& blob : out) {
        if (blob.empty()) continue;
        blob = blob.clone();
        if (blob.empty()) return Status::out_of_memory;
    }
    return forward_inplace(out, opt);
}

int Layer::forward_inplace(Mat& /*blob*/, const Option& /*opt*/) const {
    return guarded([&] { fail("{} sets one_blob_only, but has no forward that takes one Mat", type); });
}

int Layer::forward_inplace(std::vector<Mat>& /*blobs*/, const Option& /*opt*/) const {
    return guarded([&] { fail("{} has no forward that takes a list of Mats, and does not set one_blob_only", type); });
}

CustomOperator::CustomOperator(const CustomType& type, const LayerLine& line) {
    Layer* made = type.creator(type.userdata);
    require(made != nullptr, "its creator returned null");
    layer_.reset(made, [destroyer = type.destroyer, userdata = type.userdata](Layer* layer) {
        destroyer != nullptr ? destroyer(layer, userdata) : delete layer;
    });
    label_layer(*layer_, line);
    layer_->typeindex = type.index;
}

CustomOperator::~CustomOperator() {
    if (pipeline_) guarded([&] { check_result(layer_->destroy_pipeline(*pipeline_), "destroy_pipeline"); });
}

void CustomOperator::load_param(const ParamDict& params) { check_result(layer_->load_param(params), "load_param"); }

void CustomOperator::load_model(WeightReader& weights) {
    const ModelBinFromReader source(weights);
    try {
        check_result(layer_->load_model(source), "load_model");
    } catch (...) {
        source.check();  // the likelier cause
        throw;
    }
    source.check();
}

void CustomOperator::create_pipeline(const Option& opt) {
    check_result(layer_->create_pipeline(opt), "create_pipeline");
    pipeline_ = opt;
}

void CustomOperator::forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const {
    std::vector<Mat> results(out.size());
    if (layer_->one_blob_only) {
        results.resize(1);
        check_result(layer_->forward(in.empty() ? Mat() : in[0], results[0], opt), "forward");
    } else {
        check_result(layer_->forward(std::vector<Mat>(in.begin(), in.end()), results, opt), "forward");
    }
    results.resize(out.size());
    std::transform(results.begin(), results.end(), out.begin(), owned);
}

void LayerTypes::add(CustomType type) {
    require(type.creator != nullptr, "the creator of a custom layer is null");
    if (const CustomType* earlier = type.name.empty() ? nullptr : find(type.name, -1)) {
        type.index = earlier->index;
    } else if (!type.name.empty()) {
        type.index = layer_to_index(type.name.c_str());
        if (type.index < 0) type.index = LayerType::CustomBit + next_index_++;
    } else if (const char* name = layer_type_name(type.index)) {
        type.name = name;
    } else {
        require(type.index >= LayerType::CustomBit,
                "{} is not the index of a built-in layer, and that of a custom layer is 256 or more", type.index);
    }
    custom_.push_back(std::move(type));
}

const CustomType* LayerTypes::find(const std::string& name, int index) const {
    const auto found = std::find_if(custom_.rbegin(), custom_.rend(), [&](const CustomType& type) {
        return index >= 0 ? type.index == index : type.name == name;
    });
    return found == custom_.rend() ? nullptr : &*found;
}

bool LayerTypes::knows(const LayerLine& line) const {
    return line.type == "Input" || Registry::builtin().types().contains(line.type) ||
           find(line.type, line.type_index) != nullptr;
}

std::unique_ptr<Operator> LayerTypes::create(const LayerLine& line) const {
    if (const CustomType* type = find(line.type, line.type_index)) return std::make_unique<CustomOperator>(*type, line);
    return line.type == "Input" ? nullptr : Registry::builtin().create(line.type);
}

}  // namespace dunnock
