#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/editable_model.h"
#include "quantize/histogram.h"
#include "quantize/samples.h"

// The passes over the samples. Layers are given by index, and a quantised model has those of its float one.
// An error is the root mean square of the difference, over that of the float value.
namespace dunnock::tools {

using LayerValues = std::map<int, double>;

struct InputRange {
    float threshold = 0;  // the magnitude for code 127
    int rank = 0;
};

struct Errors {
    LayerValues layers;  // of each alone, on the float model's inputs to it
    std::vector<std::pair<std::string, double>> outputs;
};

class Meter {
public:
    // Keeps references to `model`, which is in float, and to `samples`.
    Meter(const edit::EditableModel& model, const Samples& samples, const Option& option);

    // One run for each sample.
    std::map<int, InputRange> input_ranges(const std::vector<int>& layers, Method method, double percentile) const;
    // Three runs for each of a few dozen samples.
    Errors errors(const edit::EditableModel& quantized) const;
    // The error of the outputs when one layer alone is quantised. A run for each layer, from there on, on a few
    // samples.
    LayerValues sensitivities(const edit::EditableModel& quantized) const;

private:
    std::map<std::string, Mat> float_values(Extractor& run, const std::vector<int>& layers) const;
    Mat output_alone(const Net& quantized, int layer, const std::map<std::string, Mat>& values) const;

    const edit::EditableModel& model_;
    const Samples& samples_;
    Net net_;
    std::vector<std::string> outputs_;
};

}  // namespace dunnock::tools
