#include "runtime/builtin_layer.h"

#include <cstring>
#include <mutex>

#include "core/limits.h"
#include "core/unpacked.h"
#include "layer/registry.h"
#include "model/loader.h"
#include "model/modelbin.h"

namespace dunnock {
namespace {

// Every form of forward, over an Operator.
class BuiltinLayer : public Layer {
public:
    int forward(const Mat& in, Mat& out, const Option& opt) const final { return run({&in, 1}, {&out, 1}, opt, false); }
    int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const final {
        if (out.empty()) out.resize(std::max<std::size_t>(tops.size(), 1));
        return run(in, out, opt, false);
    }
    int forward_inplace(Mat& blob, const Option& opt) const final { return run({&blob, 1}, {&blob, 1}, opt, true); }
    int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const final { return run(blobs, blobs, opt, true); }

protected:
    virtual std::shared_ptr<const Operator> operator_for(int inputs, int outputs) const = 0;

    template <typename Work>
    int attempt(Work work) const {
        return guarded([&] {
            try {
                work();
            } catch (...) {
                rethrow_with(type);
            }
        });
    }

private:
    int run(std::span<const Mat> in, std::span<Mat> out, const Option& opt, bool in_place) const {
        return attempt([&] {
            require(opt.num_threads >= 1 && opt.num_threads <= limits::threads,
                    "num_threads is {}, but must be from 1 to {}", opt.num_threads, limits::threads);
            for (const Mat& blob : in) {
                require(blob.dims == 0 || !blob.empty(), "an input has a shape but no data");
                require_unpacked(blob);
            }
            std::vector<Mat> results(out.size());
            forward_checked(*operator_for(static_cast<int>(in.size()), static_cast<int>(out.size())), in, results, opt);
            for (std::size_t i = 0; i < out.size(); ++i) {
                const Mat& result = results[i];
                // Callers run Softmax in place on a view, and read the result from the Mat that it is a view of.
                const bool fits =
                    Shape::of(result) == Shape::of(out[i]) && result.type == out[i].type && result.n == out[i].n;
                if (in_place && fits && !result.empty()) {
                    std::memmove(out[i].data, result.data, result.total() * result.n * result.elemsize);
                } else {
                    // A result may be the layer's own weights, which the caller must not be able to change.
                    const bool sole =
                        result.refcount != nullptr && __atomic_load_n(result.refcount, __ATOMIC_RELAXED) == 1;
                    out[i] = sole ? result : result.clone();
                    if (out[i].empty() && !result.empty()) throw std::bad_alloc();
                }
            }
        });
    }
};

class ViewLayer final : public BuiltinLayer {
public:
    ViewLayer(const std::shared_ptr<const Model>& model, int index) : model_(model), index_(index) {}

    int load_param(const ParamDict& /*params*/) override { return refuse_change(); }
    int load_model(const ModelBin& /*weights*/) override { return refuse_change(); }

private:
    int refuse_change() const {
        return attempt([] { fail("a built-in layer of a Net cannot be changed"); });
    }

    std::shared_ptr<const Operator> operator_for(int inputs, int outputs) const override {
        const Operator* op = model_ ? model_->layers[index_].op.get() : nullptr;
        require(op != nullptr, "an Input layer, or one whose weights are not loaded, cannot run");
        require(inputs == op->input_count && outputs == op->output_count, "it takes {} inputs and {} outputs",
                op->input_count, op->output_count);
        return {model_, op};
    }

    const std::shared_ptr<const Model>& model_;
    int index_;
};

// An Operator must know its numbers of blobs before its parameters, but a lone layer learns them only in forward.
// So it keeps its parameters and weights, and makes the Operator again when the numbers change.
class LoneLayer final : public BuiltinLayer {
public:
    explicit LoneLayer(const char* name) {
        type = name;
        typeindex = layer_to_index(name);
        one_blob_only = dynamic_cast<UnaryOperator*>(Registry::builtin().create(type).get()) != nullptr;
        support_inplace = one_blob_only;
    }

    int load_param(const ParamDict& params) override {
        return attempt([&] {
            params_ = params;
            weights_.clear();
            op_.reset();
            configured();
        });
    }

    int load_model(const ModelBin& weights) override {
        return attempt([&] {
            op_.reset();
            ReaderFromModelBin reader(weights);
            configured()->load_model(reader);
            weights_ = reader.arrays();
        });
    }

private:
    std::unique_ptr<Operator> configured(int inputs, int outputs) const {
        std::unique_ptr<Operator> op = Registry::builtin().create(type);
        op->input_count = inputs, op->output_count = outputs;
        load_parameters(*op, params_);
        return op;
    }
    // Before the numbers are known: with the fewest inputs that the parameters allow.
    std::unique_ptr<Operator> configured() const {
        constexpr int most_inputs = 10;  // that a shape expression can refer to
        for (int inputs = 1; inputs <= most_inputs; ++inputs) {
            try {
                return configured(inputs, 1);
            } catch (const Error&) {
                continue;
            }
        }
        return configured(1, 1);  // which fails with the cause
    }

    std::shared_ptr<const Operator> operator_for(int inputs, int outputs) const override {
        const std::lock_guard lock(mutex_);
        if (op_ && op_->input_count == inputs && op_->output_count == outputs) return op_;
        std::unique_ptr<Operator> op = configured(inputs, outputs);
        check_arity(*op);
        const ModelBinFromMatArray source(weights_.data(), weights_.size());
        ReaderFromModelBin reader(source);
        op->load_model(reader);
        return op_ = std::move(op);
    }

    ParamDict params_;
    std::vector<Mat> weights_;
    mutable std::mutex mutex_;
    mutable std::shared_ptr<const Operator> op_;
};

}  // namespace

void label_layer(Layer& layer, const LayerLine& line) {
    layer.type = line.type, layer.name = line.name;
    layer.typeindex = layer_to_index(line.type.c_str());
    layer.featmask = line.params.get(featmask_id, 0);
    layer.bottoms = line.inputs, layer.tops = line.outputs;
}

std::unique_ptr<Layer> view_layer(const LayerLine& line, const std::shared_ptr<const Model>& model, int index) {
    auto layer = std::make_unique<ViewLayer>(model, index);
    label_layer(*layer, line);
    layer->one_blob_only = line.inputs.size() == 1 && line.outputs.size() == 1;
    return layer;
}

Layer* create_layer(const char* type) {
    Layer* layer = nullptr;
    guarded([&] {
        if (type != nullptr && Registry::builtin().types().contains(type)) layer = new LoneLayer(type);
    });
    return layer;
}

Layer* create_layer(int index) { return create_layer(layer_type_name(index)); }

}  // namespace dunnock
