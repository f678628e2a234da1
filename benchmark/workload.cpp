#include "workload.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "core/shape.h"
#include "model/graph_file.h"
#include "models/seeded_weights.h"
#include "models/values.h"

namespace dunnock::bench {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// From the sizes on the blob's Input layer, or else from its shape hint.
Mat declared_shape(const GraphFile& graph, const Blob& blob) {
    const ParamDict& params = graph.layers[blob.producer].params;
    const int w = params.get(0, 0), h = params.get(1, 0), d = params.get(11, 0), c = params.get(2, 0);
    const Mat shape = d != 0   ? Mat(w, h, d, c, nullptr)
                      : c != 0 ? Mat(w, h, c, nullptr)
                      : h != 0 ? Mat(w, h, nullptr)
                               : Mat(w, nullptr);
    require(shape.total() > 0 || blob.shape.total() > 0,
            "the graph gives no size for input '{}'; add --shape [w,h,c], with one group for each input", blob.name);
    return shape.total() > 0 ? shape : blob.shape;
}

std::vector<Mat> input_shapes(const Net& net, const std::string& text, std::vector<Mat> given) {
    const std::size_t count = net.input_indexes().size();
    if (given.empty()) {
        const GraphFile graph = read_text_graph(text, "the graph");
        for (const int blob : net.input_indexes()) given.push_back(declared_shape(graph, net.blobs()[blob]));
    }
    std::string names;
    for (const char* name : net.input_names()) names += format("{}'{}'", names.empty() ? "" : ", ", name);
    require(given.size() == count, "expected one shape for each input ({}), but found {}", names, given.size());
    return given;
}

}  // namespace

void check(const Status& status) { require(status == Status::ok, "{}", status.message()); }

Workload::Workload(const NamedGraph& graph, const Settings& settings) {
    net_.opt = settings.option;
    check(net_.load_param_mem(graph.text.data(), graph.text.size()));
    for (const Mat& shape : input_shapes(net_, graph.text, settings.shapes)) {
        inputs_.push_back(seeded_input(shape, settings.batch));
    }
    check(settings.weights.empty() ? net_.load_model(SeededWeights(graph.text))
                                   : net_.load_model(settings.weights.c_str()));
}

std::vector<Mat> Workload::run(std::vector<StepProfile>* steps) const {
    Extractor extractor = net_.create_extractor();
    extractor.set_profile(steps);
    for (std::size_t i = 0; i < inputs_.size(); ++i) check(extractor.input(net_.input_indexes()[i], inputs_[i]));
    std::vector<Mat> outputs(net_.output_indexes().size());
    for (std::size_t i = 0; i < outputs.size(); ++i) check(extractor.extract(net_.output_indexes()[i], outputs[i]));
    return outputs;
}

bool Workload::warm_up() const {
    const auto start = Clock::now();
    const std::vector<Mat> outputs = run();
    // benchncnn's eight runs, unless the model is so slow that fewer are enough.
    for (int i = 1; i < 8 && milliseconds_since(start) < 1000; ++i) run();
    return std::all_of(outputs.begin(), outputs.end(), [](const Mat& output) {
        const auto values = elements(output);
        return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
    });
}

Timing Workload::time(int loops) const {
    std::vector<double> times(loops);
    for (double& time : times) {
        const auto start = Clock::now();
        run();
        time = milliseconds_since(start);
    }
    const auto [min, max] = std::minmax_element(times.begin(), times.end());
    return {*min, *max, std::accumulate(times.begin(), times.end(), 0.0) / loops, median_of(times)};
}

std::vector<StepProfile> Workload::profile(int loops) const {
    std::vector<StepProfile> steps;
    std::vector<std::vector<double>> times;
    for (int loop = 0; loop < loops; ++loop) {
        steps.clear();
        run(&steps);
        times.resize(steps.size());
        for (std::size_t i = 0; i < steps.size(); ++i) times[i].push_back(steps[i].milliseconds);
    }
    for (std::size_t i = 0; i < steps.size(); ++i) steps[i].milliseconds = median_of(times[i]);
    return steps;
}

}  // namespace dunnock::bench
