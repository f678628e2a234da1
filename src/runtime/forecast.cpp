#include "runtime/session.h"

namespace dunnock {
namespace {

using Shapes = std::vector<std::optional<Shape>>;  // by blob; none where it is not known

void infer_layer(const Model& model, int index, Shapes& shapes) {
    const ModelLayer& layer = model.layers[index];
    std::vector<Shape> in, out(layer.outputs.size());
    for (const int blob : layer.inputs) {
        if (!shapes[blob] || (shapes[blob]->empty() && !layer.op->accepts_empty(static_cast<int>(in.size())))) return;
        in.push_back(shapes[blob].value());
    }
    try {
        infer_checked(*layer.op, in, out);
    } catch (...) {
        rethrow_for_layer(model, index, in);
    }
    for (std::size_t i = 0; i < out.size(); ++i) {
        const bool depends_on_values = layer.op->runs_on_host() && out[i].empty();
        if (!shapes[layer.outputs[i]] && !depends_on_values) shapes[layer.outputs[i]] = out[i];
    }
}

std::size_t bytes_of(const Shape& shape) { return shape.count() * shape.batch * size_of(shape.type); }

// Each layer's results, from when it runs until their last consumer has.
std::size_t peak_of_naive_run(const Model& model, const Shapes& shapes, std::vector<int> layers) {
    std::vector<std::size_t> freed_after(model.layers.size());
    std::size_t live = 0, peak = 0;
    std::sort(layers.begin(), layers.end());
    for (const int layer : layers) {
        for (const int blob : model.layers[layer].outputs) {
            const std::size_t bytes = bytes_of(shapes[blob].value_or(Shape()));
            live += bytes;
            if (!model.blobs[blob].consumers.empty()) freed_after[model.blobs[blob].consumers.back()] += bytes;
        }
        peak = std::max(peak, live);
        live -= freed_after[layer];
    }
    return peak;
}

}  // namespace

Forecast Session::forecast(std::int64_t* macs) {
    const Model& graph = model();
    Session fresh(runtime_, option);  // so that results computed so far do not hide the work
    Shapes shapes(graph.blobs.size());
    for (int blob = 0; blob < static_cast<int>(shapes.size()); ++blob) {
        const int producer = graph.blobs[blob].producer;
        if (const BlobValue* value = find(blob); value != nullptr && value->fed) {
            shapes[blob] = Shape::of(value->mat);
            fresh.feed(blob, value->mat);
        } else if (producer < 0 || !graph.layers[producer].op) {
            shapes[blob] = Shape();
        }
    }
    for (int layer = 0; layer < static_cast<int>(graph.layers.size()); ++layer) {
        if (graph.layers[layer].op) infer_layer(graph, layer, shapes);
    }

    Forecast forecast;
    std::vector<int> ends;
    for (int blob = 0; blob < static_cast<int>(shapes.size()); ++blob) {
        const Shape shape = shapes[blob].value_or(Shape());
        forecast.shapes.push_back(wrap(shape, nullptr));
        const auto& consumers = graph.blobs[blob].consumers;
        const auto ends_the_plan = [&](int layer) {
            return graph.layers[layer].op->runs_on_host() || graph.layers[layer].outputs.empty() ||
                   !shapes[graph.layers[layer].outputs[0]];
        };
        if (shape.empty() || fresh.find(blob) != nullptr) continue;
        if (graph.layers[graph.blobs[blob].producer].op->runs_on_host()) {
            fresh.feed(blob, forecast.shapes.back());
            forecast.bytes += bytes_of(shape);
            continue;
        }
        if (consumers.empty() || std::any_of(consumers.begin(), consumers.end(), ends_the_plan)) ends.push_back(blob);
    }
    Request request = fresh.trace(ends);
    request.dense = ends;
    if (runtime_->backend(option) == nullptr) {
        forecast.bytes += peak_of_naive_run(graph, shapes, request.layers);
        return forecast;
    }
    const auto program = runtime_->program(request, option);
    forecast.bytes += program->bytes_per_run();
    if (macs != nullptr) {
        for (const graph::Node& node : program->graph().nodes) *macs += node.macs();
    }
    return forecast;
}

}  // namespace dunnock
