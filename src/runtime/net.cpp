#include "dunnock/net.h"

#include <cstring>
#include <mutex>

#include "model/source.h"
#include "runtime/builtin_layer.h"
#include "runtime/custom_layer.h"
#include "runtime/runtime.h"

namespace dunnock {
namespace {

// What messages call sources that have no path.
constexpr const char* unnamed_graph = "graph";
constexpr const char* unnamed_weights = "weights";

template <typename T>
T* non_null(T* pointer, const char* what) {
    require(pointer != nullptr, "{} is null", what);
    return pointer;
}

// Each output's record is rank, w, h, (d,) c.
Mat shape_hint(const std::vector<int>& hints, std::size_t output, std::size_t outputs) {
    const std::size_t length = hints.size() / outputs;
    if (length != 4 && length != 5) return {};
    const int* record = &hints[output * length];
    switch (record[0]) {
        case 1: return Mat(record[1], nullptr);
        case 2: return Mat(record[1], record[2], nullptr);
        case 3: return Mat(record[1], record[2], record[length - 1], nullptr);
        case 4: return Mat(record[1], record[2], length == 5 ? record[3] : 1, record[length - 1], nullptr);
        default: return {};
    }
}

ModelFile file_at(const char* path, ModelFile::Content content) {
    return {content, path, [path] { return std::make_unique<FileReader>(path); }};
}

GraphFile read_graph_text(const DataReader& reader, const std::string& source) {
    std::string text;
    try {
        text = read_text(reader);
    } catch (...) {
        rethrow_with(source);
    }
    return read_text_graph(text, source);
}

}  // namespace

class Net::State {
public:
    // `read` gives the GraphFile.
    template <typename Read>
    Status load_graph(Read read) {
        clear();
        return remember("load_param", guarded([&] { adopt(read()); }));
    }

    // `load` calls read_weights.
    template <typename Load>
    Status load_model(Load load) {
        if (!model_) return guarded([&] { fail("load_model needs a graph, but {}", not_ready()); });
        runtime_.reset();
        ready_.reset();
        return remember("load_model", guarded(load));
    }

    // `whole` says that the source should hold nothing else.
    void read_weights(const DataReader& reader, const std::string& source, bool whole, const Option& opt) {
        // Extractors may be using the model, and a layer takes weights only once.
        if (offered_weights_) {
            model_ = build_model(graph_, types);
            if (!layers_.empty()) list_layers();
        }
        WeightStream weights(reader);
        try {
            offer(weights);
        } catch (...) {
            rethrow_with(source);
        }
        const std::uint64_t left = whole ? reader.remaining() : 0;
        if (left != 0 && left != DataReader::unknown_size) {
            log(LogLevel::warning, format("{}: {} bytes are left over after the {} that the graph needs; that is "
                                          "expected only if layers were cut off its end",
                                          source, left, weights.offset()));
        }
        start(opt);
    }

    std::shared_ptr<Runtime> runtime(const Option& opt) {
        const std::lock_guard lock(mutex_);
        if (model_ && !runtime_ && failure_.empty()) start_without_weights(opt);
        return runtime_ ? runtime_ : make_runtime(nullptr, "the Net cannot run: " + not_ready());
    }

    void clear() {
        inputs.clear(), outputs.clear(), input_names.clear(), output_names.clear();
        blobs_.clear(), layers_.clear(), views_.clear();
        runtime_.reset(), ready_.reset(), model_.reset();
        graph_ = {};
        failure_.clear();
        offered_weights_ = false;
    }

    // Few programs ask for these, so they are made on demand.
    const std::vector<Blob>& blobs() {
        const std::lock_guard lock(mutex_);
        if (model_ && blobs_.empty()) guarded([&] { list_blobs(); });
        return blobs_;
    }
    const std::vector<Layer*>& layers() {
        const std::lock_guard lock(mutex_);
        if (model_ && layers_.empty()) guarded([&] { list_layers(); });
        return layers_;
    }

    LayerTypes types;
    std::vector<int> inputs, outputs;
    std::vector<const char*> input_names, output_names;

private:
    std::string not_ready() const { return failure_.empty() ? "load_param was not called" : failure_; }

    Status remember(const char* call, Status status) {
        guarded([&] { failure_ = status == Status::ok ? "" : format("{} failed: {}", call, status.message()); });
        return status;
    }

    void adopt(GraphFile graph) {
        review_graph(graph, types);
        std::shared_ptr<Model> model = build_model(graph, types);
        warn_of_surplus_outputs(*model, graph);
        graph_ = std::move(graph);
        inputs = model->inputs, outputs = model->outputs;
        for (const int blob : inputs) input_names.push_back(graph_.blobs[blob].c_str());
        for (const int blob : outputs) output_names.push_back(graph_.blobs[blob].c_str());
        model_ = std::move(model);
    }

    void offer(WeightStream& weights) {
        offered_weights_ = true;
        load_weights(*model_, weights);
    }

    void start(const Option& opt) {
        for (int index = 0; const ModelLayer& layer : model_->layers) {
            try {
                if (auto* custom = dynamic_cast<CustomOperator*>(layer.op.get())) custom->create_pipeline(opt);
            } catch (...) {
                rethrow_with(model_->describe_layer(index));
            }
            ++index;
        }
        std::shared_ptr<Runtime> runtime = make_runtime(model_);
        start_backend(*runtime, opt);
        runtime_ = std::move(runtime);
        ready_ = model_;
    }

    // As in ncnn, a graph whose layers have no weights runs without load_model.
    void start_without_weights(const Option& opt) {
        const DataReader nothing;
        WeightStream weights(nothing);
        try {
            offer(weights);
        } catch (...) {
            failure_ = "its layers have weights, and load_model was not called";
            return;
        }
        remember("starting it", guarded([&] { start(opt); }));
    }

    void list_blobs() {
        std::vector<Blob> blobs;
        for (const ModelBlob& blob : model_->blobs) {
            blobs.push_back({blob.name, blob.producer, blob.consumers.empty() ? -1 : blob.consumers.back(), {}});
        }
        for (const LayerLine& line : graph_.layers) {
            const std::vector<int> hints = ParamDict(line.params).ints(shape_hints_id);
            for (std::size_t i = 0; i < line.outputs.size(); ++i) {
                blobs[line.outputs[i]].shape = shape_hint(hints, i, line.outputs.size());
            }
        }
        blobs_ = std::move(blobs);
    }

    void list_layers() {
        layers_.clear();
        views_.resize(graph_.layers.size());
        for (int index = 0; std::unique_ptr<Layer> & view : views_) {
            const auto* custom = dynamic_cast<const CustomOperator*>(model_->layers[index].op.get());
            if (custom == nullptr && !view) view = view_layer(graph_.layers[index], ready_, index);
            layers_.push_back(custom != nullptr ? &custom->layer() : view.get());
            ++index;
        }
    }

    GraphFile graph_;
    std::shared_ptr<Model> model_;
    bool offered_weights_ = false;
    std::shared_ptr<const Model> ready_;  // the model, once it can run
    std::shared_ptr<Runtime> runtime_;
    std::string failure_;  // why there is no runtime

    std::vector<Blob> blobs_;
    std::vector<Layer*> layers_;
    std::vector<std::unique_ptr<Layer>> views_;
    std::recursive_mutex mutex_;  // a custom layer may call back while the Net starts
};

Net::Net() : state_(std::make_unique<State>()) {}

Net::~Net() = default;

Status Net::register_custom_layer(const char* type, layer_creator_func creator, layer_destroyer_func destroyer,
                                  void* userdata) {
    return guarded([&] {
        require(type != nullptr && *type != '\0', "the type of a custom layer needs a name");
        state_->types.add({type, -1, creator, destroyer, userdata});
    });
}

Status Net::register_custom_layer(int index, layer_creator_func creator, layer_destroyer_func destroyer,
                                  void* userdata) {
    return guarded([&] { state_->types.add({"", index, creator, destroyer, userdata}); });
}

int Net::custom_layer_to_index(const char* type) const {
    const CustomType* found = type != nullptr && *type != '\0' ? state_->types.find(type, -1) : nullptr;
    return found != nullptr ? found->index : -1;
}

Status Net::load_file(const ModelFile& file) {
    if (file.content == ModelFile::weights) {
        return state_->load_model([&] {
            const std::unique_ptr<OpenFile> reader = file.open();
            if (const char* known = recognise(reader->head())) {
                fail("{}: expected weights, but this is {}", file.name, known);
            }
            state_->read_weights(*reader, file.name, file.whole, opt);
        });
    }
    return state_->load_graph([&] {
        const std::unique_ptr<OpenFile> reader = file.open();
        if (file.content == ModelFile::binary_graph) return read_binary_graph(*reader, file.name);
        GraphFile graph = read_graph_text(*reader, file.name);
        reader->stop_after(graph.bytes);
        return graph;
    });
}

Status Net::load_param(const char* path) { return load_file(file_at(path, ModelFile::text_graph)); }

Status Net::load_param(std::FILE* file) {
    return state_->load_graph([&] {
        const std::int64_t start = position_in(non_null(file, "the file"));
        GraphFile graph = read_graph_text(DataReaderFromStdio(file), unnamed_graph);
        // The weights may follow in the same file.
        if (start >= 0) seek(file, start + static_cast<std::int64_t>(graph.bytes));
        return graph;
    });
}

Status Net::load_param(const DataReader& reader) {
    return state_->load_graph([&] { return read_graph_text(reader, unnamed_graph); });
}

Status Net::load_param_mem(const char* text) { return load_param_mem(text, text != nullptr ? std::strlen(text) : 0); }

Status Net::load_param_mem(const char* text, std::size_t size) {
    return state_->load_graph([&] { return read_text_graph({non_null(text, "the text"), size}, unnamed_graph); });
}

Status Net::load_param_bin(const char* path) { return load_file(file_at(path, ModelFile::binary_graph)); }

Status Net::load_param_bin(std::FILE* file) {
    return state_->load_graph(
        [&] { return read_binary_graph(DataReaderFromStdio(non_null(file, "the file")), unnamed_graph); });
}

Status Net::load_param_bin(const DataReader& reader) {
    return state_->load_graph([&] { return read_binary_graph(reader, unnamed_graph); });
}

Status Net::load_param_bin_mem(const void* memory, std::size_t size) {
    const auto* cursor = static_cast<const unsigned char*>(memory);
    return load_param_bin(DataReaderFromMemory(cursor, memory != nullptr ? size : 0));
}

std::size_t Net::load_param(const unsigned char* memory) {
    const unsigned char* cursor = memory;
    const DataReaderFromMemory reader(cursor, memory != nullptr ? DataReader::unknown_size : 0);
    return load_param_bin(reader) == Status::ok ? cursor - memory : 0;
}

Status Net::load_model(const char* path) { return load_file(file_at(path, ModelFile::weights)); }

Status Net::load_model(std::FILE* file) {
    return state_->load_model(
        [&] { state_->read_weights(DataReaderFromStdio(non_null(file, "the file")), unnamed_weights, false, opt); });
}

Status Net::load_model(const DataReader& reader) {
    return state_->load_model([&] { state_->read_weights(reader, unnamed_weights, false, opt); });
}

Status Net::load_model_mem(const void* memory, std::size_t size) {
    const auto* cursor = static_cast<const unsigned char*>(memory);
    const DataReaderFromMemory reader(cursor, memory != nullptr ? size : 0);
    return state_->load_model([&] { state_->read_weights(reader, unnamed_weights, true, opt); });
}

std::size_t Net::load_model(const unsigned char* memory) {
    const unsigned char* cursor = memory;
    const DataReaderFromMemory reader(cursor, memory != nullptr ? DataReader::unknown_size : 0);
    return load_model(reader) == Status::ok ? cursor - memory : 0;
}

void Net::clear() { state_->clear(); }

Extractor Net::create_extractor() const { return create_extractor(opt); }

Extractor Net::create_extractor(const Option& option) const {
    std::shared_ptr<Runtime> runtime;
    guarded([&] { runtime = state_->runtime(option); });
    return {std::move(runtime), option};
}

const std::vector<int>& Net::input_indexes() const { return state_->inputs; }
const std::vector<int>& Net::output_indexes() const { return state_->outputs; }
const std::vector<const char*>& Net::input_names() const { return state_->input_names; }
const std::vector<const char*>& Net::output_names() const { return state_->output_names; }
const std::vector<Blob>& Net::blobs() const { return state_->blobs(); }
const std::vector<Layer*>& Net::layers() const { return state_->layers(); }

}  // namespace dunnock
