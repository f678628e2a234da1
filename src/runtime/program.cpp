#include "runtime/program.h"

#include <unordered_map>
#include <utility>

#include "core/bump.h"
#include "graph/passes/passes.h"

namespace dunnock {
namespace {

Shape batched_shape(const Value& value) {
    Shape shape = value.shape();
    shape.batch = value.empty() ? 1 : value.batch();
    return shape;
}

// Lowers layers in order, keeping each blob's value.
class Lowering {
public:
    Lowering(const Model& model, const Option& option) : model_(model), option_(option) { option_.num_threads = 1; }

    void lower(int index) {
        const ModelLayer& layer = model_.layers[index];
        in_.clear(), in_shapes_.clear(), out_.clear(), out_shapes_.clear();
        for (const int blob : layer.inputs) {
            in_.push_back(values[blob]);
            in_shapes_.push_back(batched_shape(in_.back()));
        }
        for (std::size_t i = 0; i < layer.outputs.size(); ++i) out_.push_back({}), out_shapes_.push_back({});
        try {
            infer_checked(*layer.op, in_shapes_, out_shapes_);
            builder.set_origin(index);
            if (layer.has_weights || !fold(*layer.op)) lower(*layer.op);
        } catch (...) {
            rethrow_for_layer(model_, index, in_shapes_);
        }
        // A blob that was fed keeps that value.
        for (std::size_t i = 0; i < out_.size(); ++i) values.try_emplace(layer.outputs[i], out_[i]);
    }

    Builder builder;
    BumpMemory memory;
    // By blob.
    std::unordered_map<int, Value, std::hash<int>, std::equal_to<>, BumpAllocator<std::pair<const int, Value>>> values{
        &memory};

private:
    void lower(const Operator& op) {
        SmallVector<int, 4> batches;
        const bool sees_batch = op.sees_batch();
        for (Shape& shape : out_shapes_) batches.push_back(sees_batch ? shape.batch : std::exchange(shape.batch, 1));
        op.lower(builder, in_, out_shapes_, out_);
        for (std::size_t i = 0; i < out_.size(); ++i) {
            const Shape& expected = out_shapes_[i];
            if (out_[i].shape() != expected) fail("its lowering gives {}, not {}", out_[i].shape(), expected);
            if (expected.empty()) continue;
            if (out_[i].type() != expected.type) out_[i] = out_[i].reinterpret(expected.type);
            // A result that took only its shape from the batched input is the same for every sample.
            if (out_[i].batch() == 1) out_[i].repeat_sample(batches[i]);
        }
    }

    // Computes a small layer now when all its inputs are constants.
    bool fold(const Operator& op) {
        constexpr std::int64_t most_elements = 1 << 18;
        std::int64_t count = 0;
        std::vector<Mat> in;
        for (const Value& value : in_) {
            const Mat constant = builder.known(value);
            if (constant.empty()) return false;
            count += static_cast<std::int64_t>(constant.total());
            in.push_back(constant);
        }
        for (const Shape& shape : out_shapes_) count += shape.count();
        if (in.empty() || count > most_elements) return false;
        std::vector<Mat> out(out_.size());
        forward_checked(op, in, out, option_);
        for (std::size_t i = 0; i < out.size(); ++i) out_[i] = out[i].empty() ? Value() : builder.constant(out[i]);
        return true;
    }

    const Model& model_;
    Option option_;
    SmallVector<Value, 4> in_, out_;
    SmallVector<Shape, 4> in_shapes_, out_shapes_;
};

}  // namespace

void rethrow_for_layer(const Model& model, int layer, std::span<const Shape> inputs) {
    constexpr std::size_t most_shown = 6;
    std::string context = model.describe_layer(layer);
    for (std::size_t i = 0; i < std::min(inputs.size(), most_shown); ++i) {
        context += (i == 0 ? " on " : ", ") + to_text(inputs[i]);
    }
    rethrow_with(context);
}

std::vector<int> Request::key(const Model& model) const {
    // A lone layer's blobs go by their places on its line, so that its twins have the same key.
    const ModelLayer* lone = layers.size() == 1 ? &model.layers[layers[0]] : nullptr;
    const auto name_of = [&](int blob) {
        if (lone == nullptr) return blob;
        const auto input = std::find(lone->inputs.begin(), lone->inputs.end(), blob);
        if (input != lone->inputs.end()) return -1 - 2 * static_cast<int>(input - lone->inputs.begin());
        const auto output = std::find(lone->outputs.begin(), lone->outputs.end(), blob);
        return output != lone->outputs.end() ? -2 - 2 * static_cast<int>(output - lone->outputs.begin()) : blob;
    };
    std::vector<int> key;
    key.reserve(32 + dense.size() + kept.size() + 16 * sources.size());
    const auto add_blobs = [&](const std::vector<int>& blobs) {
        key.push_back(static_cast<int>(blobs.size()));
        std::transform(blobs.begin(), blobs.end(), std::back_inserter(key), name_of);
    };
    key.push_back(lone != nullptr ? lone->twin : -1);
    if (lone != nullptr) add_blobs(lone->inputs), add_blobs(lone->outputs);
    add_blobs(dense), add_blobs(kept);
    for (const auto& [blob, value, grows] : sources) {
        const graph::View view = value != nullptr && !value->empty() ? value->layout() : graph::View();
        const int count = view.rank > 0 ? static_cast<int>(value->mat.total()) * value->mat.n : 0;
        key.insert(key.end(),
                   {name_of(blob), count, grows ? 1 : 0, view.offset, static_cast<int>(view.type), view.rank});
        for (const graph::Axis& axis : view.all()) key.insert(key.end(), {axis.extent, axis.stride});
    }
    return key;
}

Program::Program(const Model& model, const Request& request, graph::Backend& backend, const Option& option)
    : has_device_(backend.device_memory() != nullptr) {
    Lowering lowering(model, option);
    Builder& builder = lowering.builder;
    builder.reserve(2 * request.layers.size() + 8);
    lowering.values.reserve(2 * request.layers.size());
    for (int index = 0; const auto& [blob, value, grows] : request.sources) {
        if (value != nullptr && !value->empty()) {
            lowering.values[blob] =
                builder.input(value->layout(), static_cast<int>(value->mat.total()) * value->mat.n, grows);
            input_sources_.push_back(index);
        }
        ++index;
    }
    std::vector<int> layers = request.layers;
    std::sort(layers.begin(), layers.end());
    for (const int layer : layers) lowering.lower(layer);

    // Kept tensors are marked first, so that none is also handed to the caller, who may change it.
    for (const int blob : request.kept) {
        if (!lowering.values[blob].empty()) builder.keep(lowering.values[blob]);
    }
    kept_outputs_ = builder.output_count();
    for (const int blob : request.dense) {
        builder.set_origin(model.blobs[blob].producer);
        const Value& value = lowering.values[blob];
        results_.push_back(value.empty() || builder.has_grown(value) ? value : builder.keep_dense(value));
    }
    for (const int blob : request.kept) results_.push_back(lowering.values[blob]);

    graph_ = std::move(builder).finish();
    graph::optimize(graph_);
    for (graph::Node& node : graph_.nodes) {
        for (const int layer : node.origins) node.featmask |= layer >= 0 ? model.layers[layer].featmask : 0;
    }
    backend.adapt(graph_, option);
    graph_.nodes.shrink_to_fit();  // the next program is then built in the same memory
    plan_ = backend.compile(graph_, option);
}

bool Program::claim_room(const Request& request) const {
    return std::all_of(graph_.grown.begin(), graph_.grown.end(), [&](const graph::View& view) {
        return claim_rows(request.sources[input_sources_[graph_.tensors[view.tensor].slot]].value->mat, view[2].extent);
    });
}

std::vector<BlobValue> Program::run(const Request& request, BlockPool& pool,
                                    std::vector<graph::StepTime>* times) const {
    std::vector<Mat> inputs, outputs;
    inputs.reserve(input_sources_.size());
    outputs.reserve(graph_.outputs.size());
    for (const int source : input_sources_) inputs.push_back(request.sources[source].value->mat);
    for (const int index : graph_.outputs) {
        const Shape shape = Shape{graph_.tensors[index].count}.as(graph_.tensors[index].type);
        const bool kept = std::ssize(outputs) < kept_outputs_;
        outputs.push_back(has_device_ ? wrap(shape, nullptr) : pool.allocate(shape, kept));
    }
    std::vector<graph::DeviceData> device_inputs, device_outputs(has_device_ ? outputs.size() : 0);
    if (has_device_) {
        for (const int source : input_sources_) device_inputs.push_back(request.sources[source].value->device);
        for (std::size_t i = 0; i < request.dense.size(); ++i) {
            const auto& resident = request.resident;
            if (results_[i].empty() || std::binary_search(resident.begin(), resident.end(), request.dense[i])) continue;
            Mat& output = outputs[graph_.tensors[results_[i].view().tensor].slot];
            output = pool.allocate(Shape::of(output));
        }
    }
    if (!graph_.nodes.empty()) plan_->run_on_device(inputs, device_inputs, outputs, device_outputs, times);

    std::vector<BlobValue> values(results_.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (results_[i].empty()) continue;
        const graph::Tensor& tensor = graph_.tensors[results_[i].view().tensor];
        const Mat& storage = tensor.home == graph::Home::output  ? outputs[tensor.slot]
                             : tensor.home == graph::Home::input ? inputs[tensor.slot]
                                                                 : graph_.constants[tensor.slot];
        if (i < request.dense.size() && tensor.home == graph::Home::input) {
            values[i].mat = storage;
            values[i].mat.h = results_[i][1];
        } else if (i < request.dense.size()) {
            values[i].mat = reshape_part(storage, 0, batched_shape(results_[i]));
        } else {
            values[i] = {storage, results_[i].view()};
        }
        if (!has_device_ || tensor.home == graph::Home::constant) continue;
        values[i].device = (tensor.home == graph::Home::output ? device_outputs : device_inputs)[tensor.slot];
    }
    return values;
}

std::size_t Program::bytes_per_run() const {
    std::size_t bytes = plan_->working_bytes();
    for (const int index : graph_.outputs) bytes += graph_.tensors[index].bytes();
    return bytes;
}

}  // namespace dunnock
