#include "model/loader.h"

#include <array>
#include <unordered_set>
#include <utility>

#include "model/spelling.h"

namespace dunnock {
namespace {

// pnnx writes an operator that it cannot convert under its PyTorch name, without its named arguments.
bool is_pnnx_leftover(const LayerLine& layer) {
    constexpr std::array prefixes{"torch.",  "torchvision.", "torchaudio.", "F.",    "nn.",
                                  "Tensor.", "pnnx.",        "aten::",      "prim::"};
    return layer.params.empty() && std::any_of(prefixes.begin(), prefixes.end(),
                                               [&](const char* start) { return layer.type.starts_with(start); });
}

// People add a layer and forget the count, but they also lower the count to cut off a tail that cannot be loaded.
void settle_uncounted_layers(GraphFile& graph, const LayerFactory& factory) {
    const auto first = graph.layers.begin() + static_cast<std::ptrdiff_t>(graph.counted_layers);
    if (first == graph.layers.end()) return;
    const bool keep =
        std::all_of(first, graph.layers.end(), [&](const LayerLine& line) { return factory.knows(line); });
    log(LogLevel::warning,
        format("{}: the header counts {} layers, but the file has {}; {}", graph.locate(*first), graph.counted_layers,
               graph.layers.size(),
               keep ? "all are loaded, but output_names lists the outputs of the counted ones, as in ncnn"
                    : "those from here on are left out, since they include an unknown type"));
    if (keep) return;
    graph.layers.erase(first, graph.layers.end());
    graph.blobs.resize(graph.counted_blobs);
}

void refuse_unknown_types(const GraphFile& graph, const LayerFactory& factory) {
    std::unordered_set<std::string_view> seen;
    std::string unknown, leftovers;
    for (const LayerLine& layer : graph.layers) {
        if (factory.knows(layer) || !seen.insert(layer.type).second) continue;
        unknown += (unknown.empty() ? "" : ", ") + quote(layer.type);
        if (layer.line > 0) unknown += format(" (line {})", layer.line);
        if (is_pnnx_leftover(layer)) leftovers += (leftovers.empty() ? "" : ", ") + layer.type;
    }
    if (unknown.empty()) return;
    if (!leftovers.empty()) {
        leftovers = format(
            ". pnnx could not convert {} and dropped the parameters, so this file cannot say what to "
            "compute: find them in the .pnnx.param, or export the model without those operators",
            leftovers);
    }
    fail("{}: unknown layer {} {}; add {} with register_custom_layer before loading{}", graph.source,
         seen.size() == 1 ? "type" : "types", unknown, seen.size() == 1 ? "it" : "them", leftovers);
}

// One warning of each kind is enough to find the mistake.
void warn_of_wiring(const GraphFile& graph) {
    std::vector<bool> produced(graph.blobs.size());
    std::unordered_set<std::string_view> names;
    bool orphan = false, repeat = false;
    const auto warn = [&](bool& warned, const LayerLine& layer, int blob, const char* what) {
        const std::string& name = graph.blobs[blob];
        log(LogLevel::warning,
            format("{}: blob {} {}", graph.locate(layer), name.empty() ? to_text(blob) : quote(name), what));
        warned = true;
    };
    for (const LayerLine& layer : graph.layers) {
        for (const int blob : layer.inputs) {
            if (!produced[blob] && !orphan) warn(orphan, layer, blob, "comes from no earlier layer, so it must be fed");
        }
        for (const int blob : layer.outputs) {
            produced[blob] = true;
            if (graph.blobs[blob].empty() || names.insert(graph.blobs[blob]).second || repeat) continue;
            warn(repeat, layer, blob, "is output again, but the name still means the first one; rename this one");
        }
    }
}

void check_count(const char* what, int count, int least, int most) {
    if (count >= least && count <= most) return;
    const char* pattern = least == most ? "{}" : most == Arity::any ? "at least {}" : "{} to {}";
    fail("it has {} {}, but takes {}", count, what, format(pattern, least, most));
}

void configure(ModelLayer& layer, const LayerLine& line) {
    layer.featmask = line.params.get(featmask_id, 0);
    if (!layer.op) {
        line.params.take_fault();
        return check_count("inputs", static_cast<int>(layer.inputs.size()), 0, 0);
    }
    Operator& op = *layer.op;
    op.input_count = static_cast<int>(layer.inputs.size());
    op.output_count = static_cast<int>(layer.outputs.size());
    load_parameters(op, line.params);
    // pnnx lists the indices of torch.max as a second output, which ncnn never produces.
    if (op.output_count > 1 && op.arity().max_outputs == 1) {
        op.output_count = 1;
        layer.outputs.resize(1);
    }
    check_arity(op);
}

}  // namespace

void load_parameters(Operator& op, const ParamDict& params) {
    const auto check = [&] {
        const std::string fault = params.take_fault();
        require(fault.empty(), "{}", fault);
    };
    try {
        op.load_param(params);
    } catch (...) {
        check();  // the likelier cause
        throw;
    }
    check();
}

void check_arity(const Operator& op) {
    const Arity arity = op.arity();
    check_count("inputs", op.input_count, arity.min_inputs, arity.max_inputs);
    check_count("outputs", op.output_count, arity.min_outputs, arity.max_outputs);
}

void review_graph(GraphFile& graph, const LayerFactory& factory) {
    settle_uncounted_layers(graph, factory);
    refuse_unknown_types(graph, factory);
    warn_of_wiring(graph);
}

std::shared_ptr<Model> build_model(const GraphFile& graph, const LayerFactory& factory) {
    auto model = std::make_shared<Model>();
    model->layers.reserve(graph.layers.size());
    model->blobs.resize(graph.blobs.size());
    std::unordered_map<std::string_view, int> latest_of_type;
    for (int index = 0; const LayerLine& line : graph.layers) {
        ModelLayer& layer = model->layers.emplace_back(ModelLayer{line.type, line.name, line.inputs, line.outputs, {}});
        try {
            layer.op = factory.create(line);
            configure(layer, line);
        } catch (...) {
            rethrow_with(graph.locate(line) + ": " + model->describe_layer(index));
        }
        layer.twin = index;
        int& latest = latest_of_type.try_emplace(line.type, index).first->second;
        const ModelLayer& before = model->layers[std::exchange(latest, index)];
        if (layer.op && before.op && layer.featmask == before.featmask && layer.op->is_like(*before.op))
            layer.twin = before.twin;
        for (const int blob : layer.inputs) model->blobs[blob].consumers.push_back(index);
        for (const int blob : layer.outputs) model->blobs[blob].producer = index;
        for (const int blob : std::span(line.outputs).subspan(layer.outputs.size())) {
            model->blobs[blob].surplus_of = index;
        }
        if (!layer.op) model->inputs.insert(model->inputs.end(), layer.outputs.begin(), layer.outputs.end());
        ++index;
    }
    const auto is_counted = [&](int layer) { return layer >= 0 && std::cmp_less(layer, graph.counted_layers); };
    for (int index = 0; ModelBlob & blob : model->blobs) {
        blob.name = graph.blobs[index];
        if (!blob.name.empty()) model->blob_by_name.try_emplace(blob.name, index);
        if (is_counted(blob.producer) && (blob.consumers.empty() || !is_counted(blob.consumers.front()))) {
            model->outputs.push_back(index);
        }
        ++index;
    }
    return model;
}

void warn_of_surplus_outputs(const Model& model, const GraphFile& graph) {
    const auto found = std::find_if(model.blobs.begin(), model.blobs.end(),
                                    [](const ModelBlob& blob) { return blob.surplus_of >= 0; });
    if (found == model.blobs.end()) return;
    log(LogLevel::warning, format("{}: {}", graph.locate(graph.layers[found->surplus_of]),
                                  model.why_no_value(static_cast<int>(found - model.blobs.begin()))));
}

void load_weights(Model& model, WeightStream& weights) {
    for (int index = 0; ModelLayer & layer : model.layers) {
        const std::uint64_t start = weights.offset();
        try {
            if (layer.op) layer.op->load_model(weights);
        } catch (...) {
            rethrow_with(model.describe_layer(index));
        }
        layer.has_weights = weights.offset() != start;
        ++index;
    }
}

}  // namespace dunnock
