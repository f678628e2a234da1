#include "inspect/summary.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "layer/linear/weights.h"
#include "model/editable_model.h"
#include "model/source.h"
#include "runtime/custom_layer.h"
#include "runtime/session.h"

namespace dunnock::tools {
namespace {

// `weights` is empty for a model that has none.
void count_parameters(const Net& net, const GraphFile& graph, const std::string& weights, ModelSummary& summary) {
    edit::EditableModel model;
    for (std::size_t i = 0; i < graph.layers.size(); ++i) {
        const LayerLine& line = graph.layers[i];
        model.layers.push_back(
            {net.layers()[i]->type, line.name, line.inputs, line.outputs, edit::SpelledParams(line), {}});
    }
    if (!weights.empty()) edit::read_weights(model, FileReader(weights.c_str()));
    for (const edit::EditableLayer& layer : model.layers) {
        LayerSummary& row = summary.layers.emplace_back(LayerSummary{layer.type, layer.name, 0, {}});
        for (const int blob : layer.outputs) row.outputs.push_back({blob_name(net, blob), {}});
        for (const auto& [storage, values] : layer.arrays) {
            const int bits = storage == edit::Storage::packed ? Quantization(layer.params.get(18, 0)).bits : 0;
            const auto stored = static_cast<std::int64_t>(values.total());
            const std::int64_t count = bits > 0 ? stored * 8 / bits : stored;
            row.parameters += count;
            summary.parameters[bits > 0 ? format("int{}", bits) : to_text(values.type)] += count;
            summary.weight_bytes += stored * static_cast<std::int64_t>(values.elemsize);
        }
    }
}

// A Session and not an Extractor, whose forecast has no count of the work.
Forecast forecast_with_macs(const GraphFile& graph, const std::string& weights, const std::vector<Feed>& feeds,
                            std::int64_t& macs) {
    const LayerTypes types;
    const std::shared_ptr<Model> model = build_model(graph, types);
    const auto source =
        weights.empty() ? std::make_unique<DataReader>() : std::make_unique<FileReader>(weights.c_str());
    WeightStream stream(*source);
    load_weights(*model, stream);
    Session session(make_runtime(model), Option());
    for (const auto& [blob, value] : feeds) session.feed(blob, value);
    return session.forecast(&macs);
}

std::string describe(const NamedShape& blob) {
    const Mat& mat = blob.shape;
    if (mat.dims == 0) return blob.name;
    std::vector<int> extents{mat.c, mat.d, mat.h, mat.w};
    if (mat.dims < 4) extents.erase(extents.begin() + 1);
    std::vector<std::string> texts;
    for (auto extent = extents.end() - mat.dims; extent != extents.end(); ++extent) {
        texts.push_back(*extent > 0 ? std::to_string(*extent) : "?");
    }
    return fmt::format("{} {}[{}]{}", blob.name, mat.n > 1 ? format("{} x ", mat.n) : "", fmt::join(texts, ","),
                       mat.type == DataType::float32 ? "" : " " + to_text(mat.type));
}

std::string with_prefix(std::int64_t count, const char* unit = "") {
    auto value = static_cast<double>(count);
    const char* prefix = " kMGTPE";
    for (; value >= 999.5; ++prefix) value /= 1000;
    if (*prefix == ' ') return fmt::format("{}{}{}", count, *unit != 0 ? " " : "", unit);
    return fmt::format("{:.3g} {}{}", value, *prefix, unit);
}

}  // namespace

std::int64_t ModelSummary::total_parameters() const {
    std::int64_t total = 0;
    for (const auto& [type, count] : parameters) total += count;
    return total;
}

ModelSummary summarize(const ModelPaths& paths, const InputRequest& request) {
    Net net;
    load_graph(net, paths);
    GraphFile graph = read_graph_file(paths);
    graph.layers.resize(net.layers().size());  // the loader may leave out the last ones
    const std::string weights = std::filesystem::exists(paths.bin) ? paths.bin : "";
    if (weights.empty()) load_net(net, paths);  // which fails if there should be some
    ModelSummary summary;
    try {
        count_parameters(net, graph, weights, summary);
    } catch (const Error&) {
        load_net(net, paths);  // for the loader's account of it
        throw;
    }

    std::vector<Mat> shapes(net.blobs().size());
    if (const auto feeds = input_shapes(net, paths, request)) {
        const Forecast forecast = forecast_with_macs(graph, weights, *feeds, summary.macs.emplace());
        summary.run_bytes = forecast.bytes;
        shapes = forecast.shapes;
    } else {
        for (int i = 0; const Mat& shape : declared_shapes(net, paths)) shapes[net.input_indexes()[i++]] = shape;
    }
    for (const int blob : net.input_indexes()) summary.inputs.push_back({blob_name(net, blob), shapes[blob]});
    for (const int blob : net.output_indexes()) summary.outputs.push_back({blob_name(net, blob), shapes[blob]});
    for (std::size_t i = 0; i < graph.layers.size(); ++i) {
        for (int k = 0; const int blob : graph.layers[i].outputs) summary.layers[i].outputs[k++].shape = shapes[blob];
    }
    return summary;
}

void print_summary(const ModelSummary& summary, bool each_layer) {
    std::map<std::string, int> types;
    std::size_t type_width = 0, name_width = 0;
    for (const LayerSummary& layer : summary.layers) {
        ++types[layer.type];
        type_width = std::max(type_width, layer.type.size());
        name_width = std::max(name_width, layer.name.size());
    }
    if (each_layer) {
        fmt::print("{:<{}}  {:<{}}  parameters  outputs\n", "type", type_width, "name", name_width);
        for (const LayerSummary& layer : summary.layers) {
            std::vector<std::string> outputs;
            for (const NamedShape& output : layer.outputs) outputs.push_back(describe(output));
            fmt::print("{:<{}}  {:<{}}  {:>10}  {}\n", layer.type, type_width, layer.name, name_width, layer.parameters,
                       fmt::join(outputs, ", "));
        }
        fmt::print("\n");
    }
    for (const NamedShape& input : summary.inputs) fmt::print("input       {}\n", describe(input));
    for (const NamedShape& output : summary.outputs) fmt::print("output      {}\n", describe(output));
    std::vector<std::string> counts, stored;
    for (const auto& [type, count] : types) counts.push_back(format("{} {}", count, type));
    for (const auto& [type, count] : summary.parameters) stored.push_back(format("{} {}", with_prefix(count), type));
    fmt::print("layers      {}: {}\n", summary.layers.size(), fmt::join(counts, ", "));
    fmt::print("parameters  {}{}{}\n", with_prefix(summary.total_parameters()), stored.empty() ? "" : ": ",
               fmt::join(stored, ", "));
    fmt::print("weights     {}\n", with_prefix(summary.weight_bytes, "B"));
    if (!summary.macs || !summary.run_bytes)
        return fmt::print("Add --shape for the outputs' shapes, MACs and memory.\n");
    fmt::print("MACs        {}\n", with_prefix(*summary.macs));
    fmt::print("memory      {} for a run on the CPU, besides the weights\n", with_prefix(*summary.run_bytes, "B"));
}

}  // namespace dunnock::tools
