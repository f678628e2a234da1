#include "quantize/measure.h"

#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

#include "core/shape.h"
#include "model/spelling.h"
#include "quantize/layers.h"

namespace dunnock::tools {
namespace {

constexpr int kErrorSamples = 16, kSensitivitySamples = 4;

class RelativeError {
public:
    void add(const Mat& found, const Mat& wanted) {
        const std::span<const float> x = elements(found), y = elements(wanted);
        // A layer that picks by value may give another count.
        if (x.size() != y.size()) difference_ = INFINITY;
        if (x.size() != y.size() || wanted.type != DataType::float32) return;
        double difference = 0, power = 0;
#pragma omp simd reduction(+ : difference, power)
        for (std::size_t i = 0; i < x.size(); ++i) {
            const double gap = x[i] - y[i], value = y[i];
            difference += gap * gap;
            power += value * value;
        }
        difference_ += difference;
        power_ += power;
    }

    double value() const {
        const double error = difference_ == 0 ? 0 : std::sqrt(difference_ / power_);
        return std::isnan(error) ? INFINITY : error;
    }

private:
    double difference_ = 0, power_ = 0;
};

void load_edited(Net& net, const edit::EditableModel& model, const Option& option) {
    net.opt = option;
    check(net.load_param_mem(edit::graph_text(model).c_str()));
    std::ostringstream stream;
    edit::write_weights(model, stream);
    const std::string weights = std::move(stream).str();
    check(net.load_model_mem(weights.data(), weights.size()));
}

// The model's outputs. A list of detections cannot be compared item by item, so what it is made from stands in.
std::vector<std::string> comparable_outputs(const edit::EditableModel& model) {
    std::set<int> unread, lists;
    std::set<int> compared;
    for (const edit::EditableLayer& layer : model.layers) {
        for (const int blob : layer.inputs) unread.erase(blob);
        if (std::ranges::any_of(layer.inputs, [&](int blob) { return lists.contains(blob); })) {
            lists.insert(layer.outputs.begin(), layer.outputs.end());
        } else if (layer.type.ends_with("DetectionOutput") || layer.type == "Proposal") {
            lists.insert(layer.outputs.begin(), layer.outputs.end());
            compared.insert(layer.inputs.begin(), layer.inputs.end());
        } else if (layer.type != "Input") {
            unread.insert(layer.outputs.begin(), layer.outputs.end());
        }
    }
    compared.merge(unread);
    std::vector<std::string> names;
    names.reserve(compared.size());
    for (const int blob : compared) names.push_back(model.blobs[blob]);
    return names;
}

std::vector<int> quantized_layers(const edit::EditableModel& model) {
    std::vector<int> layers;
    for (int index = 0; index < std::ssize(model.layers); ++index) {
        if (is_quantized(model.layers[index])) layers.push_back(index);
    }
    return layers;
}

std::vector<Mat> extract_all(Extractor& run, const std::vector<std::string>& names) {
    std::vector<Mat> values;
    check(run.extract(names, values));
    return values;
}

}  // namespace

Meter::Meter(const edit::EditableModel& model, const Samples& samples, const Option& option)
    : model_(model), samples_(samples), outputs_(comparable_outputs(model)) {
    load_edited(net_, model, option);
}

std::map<int, InputRange> Meter::input_ranges(const std::vector<int>& layers, Method method, double percentile) const {
    if (layers.empty()) return {};
    // The outputs of a Split share the histogram of its input.
    std::vector<int> origin(model_.blobs.size());
    std::iota(origin.begin(), origin.end(), 0);
    for (const edit::EditableLayer& layer : model_.layers) {
        if (layer.type != "Split") continue;
        for (const int blob : layer.outputs) origin[blob] = origin[layer.inputs[0]];
    }
    std::vector<std::string> names;
    std::map<int, int> places;
    for (const int layer : layers) {
        const int blob = origin[model_.layers[layer].inputs[0]];
        if (places.emplace(blob, names.size()).second) names.push_back(model_.blobs[blob]);
    }

    const int count = static_cast<int>(names.size());
    std::vector<Histogram> histograms(count);
    std::vector<InputRange> ranges(count);
    samples_.for_each("calibrating", samples_.size(), {&net_}, [&](std::vector<Extractor>& runs) {
        const std::vector<Mat> values = extract_all(runs[0], names);
        int first_bad = count;
#pragma omp parallel for schedule(dynamic) num_threads(net_.opt.num_threads) reduction(min : first_bad)
        for (int i = 0; i < count; ++i) {
            ranges[i].rank = values[i].dims;
            if (!histograms[i].add(elements(values[i]))) first_bad = std::min(first_bad, i);
        }
        if (first_bad < count) fail("the blob {} holds infinity or NaN", quote(names[first_bad]));
    });
    for (int i = 0; i < count; ++i) ranges[i].threshold = histograms[i].threshold(method, percentile);
    std::map<int, InputRange> result;
    for (const int layer : layers) result[layer] = ranges[places[origin[model_.layers[layer].inputs[0]]]];
    return result;
}

std::map<std::string, Mat> Meter::float_values(Extractor& run, const std::vector<int>& layers) const {
    std::set<std::string> wanted(outputs_.begin(), outputs_.end());
    for (const int index : layers) {
        const edit::EditableLayer& layer = model_.layers[index];
        wanted.insert(model_.blobs[layer.outputs[0]]);
        for (const int blob : layer.inputs) wanted.insert(model_.blobs[blob]);
    }
    const std::vector<std::string> names(wanted.begin(), wanted.end());
    const std::vector<Mat> values = extract_all(run, names);
    std::map<std::string, Mat> named;
    for (std::size_t i = 0; i < names.size(); ++i) named[names[i]] = values[i];
    return named;
}

Mat Meter::output_alone(const Net& quantized, int layer, const std::map<std::string, Mat>& values) const {
    Extractor run = quantized.create_extractor();
    for (const int blob : model_.layers[layer].inputs) {
        const std::string& name = model_.blobs[blob];
        if (!values.at(name).empty()) check(run.input(name.c_str(), values.at(name)));
    }
    return extract_all(run, {model_.blobs[model_.layers[layer].outputs[0]]})[0];
}

Errors Meter::errors(const edit::EditableModel& quantized) const {
    Net net;
    load_edited(net, quantized, net_.opt);
    const std::vector<int> layers = quantized_layers(quantized);
    std::map<int, RelativeError> of_layers;
    std::vector<RelativeError> of_outputs(outputs_.size());
    samples_.for_each("measuring", kErrorSamples, {&net_, &net}, [&](std::vector<Extractor>& runs) {
        const std::map<std::string, Mat> values = float_values(runs[0], layers);
        for (const int layer : layers) {
            of_layers[layer].add(output_alone(net, layer, values),
                                 values.at(model_.blobs[model_.layers[layer].outputs[0]]));
        }
        const std::vector<Mat> outputs = extract_all(runs[1], outputs_);
        for (std::size_t i = 0; i < outputs.size(); ++i) of_outputs[i].add(outputs[i], values.at(outputs_[i]));
    });
    Errors errors;
    for (const auto& [layer, error] : of_layers) errors.layers[layer] = error.value();
    for (std::size_t i = 0; i < outputs_.size(); ++i) errors.outputs.emplace_back(outputs_[i], of_outputs[i].value());
    return errors;
}

LayerValues Meter::sensitivities(const edit::EditableModel& quantized) const {
    Net net;
    load_edited(net, quantized, net_.opt);
    const std::vector<int> layers = quantized_layers(quantized);
    std::map<int, std::vector<RelativeError>> errors;
    samples_.for_each("ranking layers", kSensitivitySamples, {&net_}, [&](std::vector<Extractor>& runs) {
        runs[0].set_light_mode(false);
        const std::map<std::string, Mat> values = float_values(runs[0], layers);
        for (const int layer : layers) {
            Extractor run = runs[0];
            check(run.input(model_.blobs[model_.layers[layer].outputs[0]].c_str(), output_alone(net, layer, values)));
            const std::vector<Mat> outputs = extract_all(run, outputs_);
            errors[layer].resize(outputs.size());
            for (std::size_t i = 0; i < outputs.size(); ++i) errors[layer][i].add(outputs[i], values.at(outputs_[i]));
        }
    });
    LayerValues result;
    for (const auto& [layer, list] : errors) {
        double squares = 0;
        for (const RelativeError& error : list) squares += error.value() * error.value();
        result[layer] = std::sqrt(squares / static_cast<double>(list.size()));
    }
    return result;
}

}  // namespace dunnock::tools
