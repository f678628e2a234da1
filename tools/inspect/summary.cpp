#include "inspect/summary.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "common/console.h"
#include "layer/linear/weights.h"
#include "model/source.h"
#include "runtime/custom_layer.h"
#include "runtime/session.h"

namespace dunnock::tools {
namespace {

// Adds up the arrays of the summary's last layer as they pass.
class CountingReader final : public WeightReader {
public:
    CountingReader(WeightStream& stream, const ParamDict& params, ModelSummary& summary)
        : stream_(stream), params_(params), summary_(summary) {}

    Mat raw(std::int64_t count) override { return counted(stream_.raw(count)); }
    Mat stored(std::int64_t count) override { return counted(stream_.stored(count)); }
    Mat packed(std::int64_t count) override {
        const int bits = Quantization(params_.get(18, 0)).bits;
        add(count * 8 / bits, format("int{}", bits));
        return stream_.packed(count);
    }
    FilterPtr filter(const FilterShape& shape) override {
        FilterPtr filter = stream_.filter(shape);
        add(Shape{shape.outputs, shape.inputs, shape.taps}.count(), to_text(filter->type()));
        return filter;
    }

private:
    Mat counted(Mat array) {
        add(static_cast<std::int64_t>(array.total()), to_text(array.type));
        return array;
    }
    void add(std::int64_t count, const std::string& type) {
        summary_.layers.back().parameters += count;
        summary_.parameters[type] += count;
    }

    WeightStream& stream_;
    const ParamDict& params_;
    ModelSummary& summary_;
};

// Without a Net, which counts neither parameters nor MACs.
std::shared_ptr<Model> load_and_count(const ModelPaths& paths, ModelSummary& summary) {
    const LayerTypes types;
    GraphFile graph = read_graph_file(paths);
    review_graph(graph, types);
    std::shared_ptr<Model> model = build_model(graph, types);
    const bool has_file = std::filesystem::exists(paths.bin);
    const auto source = has_file ? std::make_unique<FileReader>(paths.bin.c_str()) : std::make_unique<DataReader>();
    WeightStream stream(*source);
    for (int index = 0; ModelLayer & layer : model->layers) {
        const LayerSummary& row = summary.layers.emplace_back(LayerSummary{layer.type, layer.name, 0, {}});
        CountingReader reader(stream, graph.layers[index++].params, summary);
        if (layer.op) layer.op->load_model(reader);
        layer.has_weights = row.parameters > 0;
    }
    summary.weight_bytes = static_cast<std::int64_t>(stream.offset());
    if (const std::uint64_t left = source->remaining(); left != 0 && left != DataReader::unknown_size) {
        warn(format("{}: {} bytes are left over, so it may belong to another graph", paths.bin, left));
    }
    return model;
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
    ModelSummary summary;
    std::shared_ptr<Model> model;
    try {
        model = load_and_count(paths, summary);
    } catch (const Error&) {
        load_net(net, paths);  // for the loader's account of it
        throw;
    }

    std::vector<Mat> shapes(net.blobs().size());
    if (const auto feeds = input_shapes(net, paths, request)) {
        Session session(make_runtime(model), Option());
        for (const auto& [blob, value] : *feeds) session.feed(blob, value);
        const Forecast forecast = session.forecast(&summary.macs.emplace());
        summary.run_bytes = forecast.bytes;
        shapes = forecast.shapes;
    } else {
        for (int i = 0; const Mat& shape : declared_shapes(net, paths)) shapes[net.input_indexes()[i++]] = shape;
    }
    for (const int blob : net.input_indexes()) summary.inputs.push_back({blob_name(net, blob), shapes[blob]});
    for (const int blob : net.output_indexes()) summary.outputs.push_back({blob_name(net, blob), shapes[blob]});
    for (std::size_t i = 0; i < model->layers.size(); ++i) {
        for (const int blob : model->layers[i].outputs)
            summary.layers[i].outputs.push_back({blob_name(net, blob), shapes[blob]});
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
