#include "runtime/session.h"

#include <chrono>
#include <utility>

#include "core/convert.h"
#include "core/limits.h"

namespace dunnock {

void Session::check_blob(int blob) const {
    require(blob >= 0 && static_cast<std::size_t>(blob) < model().blobs.size(),
            "there is no blob {}: the model has {}, numbered from 0", blob, model().blobs.size());
}

const BlobValue* Session::find(int blob) const {
    const auto found = values_.find(blob);
    return found == values_.end() ? nullptr : &found->second;
}

void Session::feed(int blob, const Mat& value) {
    check_blob(blob);
    const Shape shape = Shape::of(value);
    if (!shape.empty() && (value.n < 1 || value.elempack != 1 || value.elemsize != size_of(value.type) ||
                           (static_cast<std::int64_t>(value.total()) != shape.count() &&
                            !(has_gaps(value) && value.n == 1 && value.total() <= limits::elements)))) {
        fail("the Mat for {} is not dense and unpacked, or its elemsize does not match its type",
             model().describe_blob(blob));
    }
    if (!has_run_.empty()) forget_descendants(blob);
    values_[blob] = {has_gaps(value) && !plans_on_host() ? without_gaps(value) : value, std::nullopt, true};
}

void Session::clear() {
    values_.clear();
    has_run_.clear();
    fed_from_device_ = false;
}

void Session::forget_descendants(int blob) {
    ++visit_;
    for (std::vector<int> stack{blob}; !stack.empty();) {
        const int changed = stack.back();
        stack.pop_back();
        for (const int layer : model().blobs[changed].consumers) {
            if (std::exchange(layer_visit_[layer], visit_) == visit_) continue;
            has_run_[layer] = 0;
            for (const int output : model().layers[layer].outputs) {
                if (const BlobValue* value = find(output); value != nullptr && value->fed) continue;
                values_.erase(output);
                stack.push_back(output);
            }
        }
    }
}

Request Session::trace(std::span<const int> blobs) {
    const Model& graph = model();
    has_run_.resize(graph.layers.size());
    layer_visit_.resize(graph.layers.size());
    blob_visit_.resize(graph.blobs.size());
    ++visit_;
    Request request;
    request.sources.reserve(8), request.layers.reserve(32);
    std::vector<int>& stack = to_trace_;
    for (stack.assign(blobs.begin(), blobs.end()); !stack.empty();) {
        const int blob = stack.back(), producer = graph.blobs[blob].producer;
        stack.pop_back();
        if (std::exchange(blob_visit_[blob], visit_) == visit_) continue;
        // These are read after the walk. A large model's weights have pushed them out of every cache since last time.
        __builtin_prefetch(graph.blobs[blob].consumers.data());
        if (const BlobValue* value = find(blob); value != nullptr || producer < 0 || !graph.layers[producer].op) {
            request.sources.push_back({blob, value});
        } else if (std::exchange(layer_visit_[producer], visit_) != visit_) {
            request.layers.push_back(producer);
            __builtin_prefetch(graph.layers[producer].op.get());
            __builtin_prefetch(graph.layers[producer].outputs.data());
            stack.insert(stack.end(), graph.layers[producer].inputs.begin(), graph.layers[producer].inputs.end());
        }
    }
    return request;
}

// Whether the extraction in progress, or a layer that has yet to run, needs the blob.
bool Session::is_awaited(int blob) const {
    const std::vector<int>& consumers = model().blobs[blob].consumers;
    return std::binary_search(wanted_.begin(), wanted_.end(), blob) ||
           std::any_of(consumers.rbegin(), consumers.rend(), [&](int layer) { return has_run_[layer] == 0; });
}

void Session::compute(std::span<const int> blobs, bool on_device) {
    const bool planned = runtime_->backend(option) != nullptr;
    for (const int blob : blobs) check_blob(blob);
    wanted_.assign(blobs.begin(), blobs.end());
    std::sort(wanted_.begin(), wanted_.end());

    Request all = trace(blobs);
    require_fed(all);
    for (const int layer : all.layers) has_run_[layer] = 0;
    std::vector<int> cuts;
    std::copy_if(all.layers.begin(), all.layers.end(), std::back_inserter(cuts), [&](int layer) {
        return !planned || model().layers[layer].op->runs_on_host() || extends_cache(layer);
    });
    std::sort(cuts.begin(), cuts.end());
    for (const int layer : cuts) {
        const ModelLayer& cut = model().layers[layer];
        if (planned && !cut.op->runs_on_host()) {
            run_apart(cut);
            continue;
        }
        if (planned) compute_dense(cut.inputs, trace(cut.inputs));
        run_on_host(layer);
    }
    if (planned) compute_dense(blobs, cuts.empty() ? std::move(all) : trace(blobs), on_device);
}

bool Session::extends_cache(int index) const {
    const ModelLayer& layer = model().layers[index];
    const BlobValue* past = layer.outputs.size() > 1 && layer.op->grows(1) ? find(layer.inputs.back()) : nullptr;
    return past != nullptr && has_gaps(past->mat);
}

// A cache and its mask are longer at every step. With their layer in a small plan of its own, the large plans around it
// keep their shapes, and are not made again.
void Session::run_apart(const ModelLayer& layer) {
    std::vector<int> steady;
    std::copy_if(layer.inputs.begin(), layer.inputs.end(), std::back_inserter(steady), [&](int blob) {
        if (find(blob) != nullptr) return false;
        const std::vector<int> layers = trace({&blob, 1}).layers;
        return std::any_of(layers.begin(), layers.end(), [&](int index) { return model().layers[index].has_weights; });
    });
    if (!steady.empty()) compute_dense(steady, trace(steady));
    compute_dense(layer.outputs, trace(layer.outputs));
}

std::vector<Mat> Session::extract(std::span<const int> blobs, bool raw) {
    compute(blobs, false);
    std::vector<Mat> results;
    results.reserve(blobs.size());
    const bool repeats = std::adjacent_find(wanted_.begin(), wanted_.end()) != wanted_.end();
    for (const int blob : blobs) results.push_back(hand_over(blob, raw, !repeats));
    return results;
}

// The caller may change what it gets, so that is never a value that a later extraction could read.
Mat Session::hand_over(int blob, bool raw, bool may_forget) {
    constexpr std::size_t cheap_to_copy = 16384;
    host_mat(blob);
    BlobValue& value = values_[blob];
    Mat& mat = value.mat;
    if (raw && mat.dims == 3 && mat.n == 1 && is_growing(blob)) {
        if (has_gaps(mat)) return mat;
        // Kept in place of the dense value, whose memory then serves the next cache.
        return value.fed || !model().blobs[blob].consumers.empty() ? with_room(mat) : mat = with_room(mat);
    }
    const bool sole_owner = mat.refcount != nullptr && __atomic_load_n(mat.refcount, __ATOMIC_ACQUIRE) == 1;
    if (sole_owner && !value.fed && !has_gaps(mat) && mat.total() * mat.n > cheap_to_copy &&
        model().blobs[blob].consumers.empty() && may_forget) {
        return std::move(values_.extract(blob).mapped().mat);
    }
    Mat copy = mat.clone();
    if (copy.empty() && !mat.empty()) throw std::bad_alloc();
    return copy;
}

Mat Session::widened(const Mat& mat) const {
    constexpr std::size_t worth_a_plan = 4096, worth_threads = 100000;
    if (mat.elemsize == 4) return mat;
    if (mat.total() * mat.n < worth_a_plan || !plans_on_host()) return converted(mat);
    // A plan has the best kernels, and each of its threads reads what it wrote.
    const Shape shape = Shape::of(mat);
    const auto count = static_cast<int>(shape.count() * shape.batch);
    Builder builder;
    builder.keep(builder.cast(builder.input(graph::View::dense(Shape{count}.as(mat.type)), count), DataType::float32));
    const graph::Graph graph = std::move(builder).finish();
    Mat floats = runtime_->pool().allocate(shape.as(DataType::float32));
    // The plan runs once, so it cannot learn whether waking threads pays.
    Option own = option;
    if (mat.total() * mat.n < worth_threads) own.num_threads = 1;
    runtime_->backend(option)->compile(graph, own)->run({&mat, 1}, {&floats, 1}, nullptr);
    return floats;
}

bool Session::is_growing(int blob) const {
    const int producer = model().blobs[blob].producer;
    if (producer < 0 || !model().layers[producer].op || !plans_on_host()) return false;
    const ModelLayer& layer = model().layers[producer];
    return layer.op->grows(
        static_cast<int>(std::find(layer.outputs.begin(), layer.outputs.end(), blob) - layer.outputs.begin()));
}

bool Session::plans_on_host() const {
    graph::Backend* backend = runtime_->backend(option);
    return backend != nullptr && backend->device_memory() == nullptr;
}

void Session::compute_dense(std::span<const int> blobs, Request request, bool on_device) {
    for (const int blob : blobs) {
        const BlobValue* value = find(blob);
        const int producer = model().blobs[blob].producer;
        if (value != nullptr ? value->view.has_value() : producer >= 0 && model().layers[producer].op) {
            request.dense.push_back(blob);
        }
    }
    if (request.dense.empty()) return;
    std::sort(request.dense.begin(), request.dense.end());
    request.dense.erase(std::unique(request.dense.begin(), request.dense.end()), request.dense.end());

    for (const int layer : request.layers) has_run_[layer] = 1;
    const std::size_t asked = request.dense.size();
    for (const int layer : request.layers) {
        for (const int blob : model().layers[layer].outputs) {
            // A model output that comes along, such as a state or a cache, is likely to be asked for next.
            const bool terminal = model().blobs[blob].consumers.empty();
            if ((!terminal && !is_awaited(blob)) || find(blob) != nullptr) continue;
            if (std::binary_search(request.dense.begin(), request.dense.begin() + asked, blob)) continue;
            (terminal ? request.dense : request.kept).push_back(blob);
        }
    }

    // Those stay on the GPU for a caller who works there.
    if (on_device || fed_from_device_) {
        request.resident.assign(request.dense.begin() + (on_device ? 0 : asked), request.dense.end());
        std::sort(request.resident.begin(), request.resident.end());
    }

    std::vector<graph::StepTime> times;
    std::vector<BlobValue> results;
    try {
        std::shared_ptr<const Program> program;
        do {
            for (Request::Source& source : request.sources) {
                source.grows =
                    source.value != nullptr && !source.value->view && can_grow(source.value->mat) && plans_on_host();
            }
            program = runtime_->program(request, option);
        } while (!program->claim_room(request));
        results = program->run(request, runtime_->pool(), profile != nullptr ? &times : nullptr);
        record(request, *program, times);
    } catch (...) {
        for (const int layer : request.layers) has_run_[layer] = 0;
        throw;
    }
    auto result = results.begin();
    for (const int blob : request.dense) values_[blob] = std::move(*result++);
    for (const int blob : request.kept) values_[blob] = std::move(*result++);
    for (const Request::Source& source : request.sources) release(source.blob);
}

void Session::run_on_host(int index) {
    const ModelLayer& layer = model().layers[index];
    std::vector<Mat> in, out(layer.outputs.size());
    for (const int blob : layer.inputs) in.push_back(host_mat(blob));
    const auto began = std::chrono::steady_clock::now();
    try {
        forward_checked(*layer.op, in, out, option);
    } catch (...) {
        std::vector<Shape> shapes(in.size());
        std::transform(in.begin(), in.end(), shapes.begin(), Shape::of);
        rethrow_for_layer(model(), index, shapes);
    }
    if (profile != nullptr) {
        const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - began;
        profile->push_back({"host " + layer.type, {layer.name}, to_text(Shape::of(out.at(0))), 0, 0, time.count()});
    }
    for (std::size_t i = 0; i < out.size(); ++i) values_.try_emplace(layer.outputs[i], BlobValue{out[i], {}});
    has_run_[index] = 1;
    for (const int blob : layer.inputs) release(blob);
}

void Session::release(int blob) {
    const BlobValue* value = find(blob);
    if (option.lightmode && value != nullptr && !value->fed && !is_awaited(blob)) values_.erase(blob);
}

void Session::record(const Request& request, const Program& program, const std::vector<graph::StepTime>& times) const {
    for (const graph::StepTime& time : times) {
        StepProfile step{time.kernel, {}, {}, 0, time.bytes, time.milliseconds};
        for (const int index : time.nodes) {
            const graph::Node& node = program.graph().nodes[index];
            step.shape = to_text(node.outputs[0]);
            step.macs += node.macs();
            step.bytes += node.bytes();
            for (int layer : node.origins) {
                // The program may have been made for a twin.
                if (layer >= 0 && request.layers.size() == 1 &&
                    model().layers[layer].twin == model().layers[request.layers[0]].twin)
                    layer = request.layers[0];
                if (layer < 0 || (!step.layers.empty() && step.layers.back() == model().layers[layer].name)) continue;
                step.layers.push_back(model().layers[layer].name);
            }
        }
        profile->push_back(std::move(step));
    }
}

// An input that was never fed is the empty tensor, which only some layers take. Layers that merely hand it on take it.
void Session::require_fed(const Request& request) const {
    const Model& graph = model();
    std::unordered_map<int, int> source_of;  // by each blob that will be empty
    for (const auto& [source, value, grows] : request.sources) {
        if (value == nullptr) {
            source_of.emplace(source, source);
        } else if (!value->empty() && value->mat.data == nullptr && value->device.get() == nullptr) {
            fail("{} was fed a shape without data", graph.describe_blob(source));
        }
    }
    if (source_of.empty()) return;
    std::vector<int> layers = request.layers;
    std::sort(layers.begin(), layers.end());
    for (const int index : layers) {
        const ModelLayer& layer = graph.layers[index];
        for (int input = 0; input < std::ssize(layer.inputs); ++input) {
            const auto found = source_of.find(layer.inputs[input]);
            if (found == source_of.end()) continue;
            const int source = found->second;
            if (!layer.op->accepts_empty(input)) throw Error(graph.why_no_value(source));
            if (layer.inputs.size() > 1 || layer.op->runs_on_host()) continue;
            for (const int output : layer.outputs) {
                if (find(output) == nullptr) source_of.emplace(output, source);
            }
        }
    }
    for (const int blob : wanted_) {
        if (source_of.contains(blob)) throw Error(graph.why_no_value(source_of[blob]));
    }
}

}  // namespace dunnock
