#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/preprocess.h"
#include "quantize/histogram.h"

namespace dunnock::tools {

struct QuantizeSettings {
    ModelPaths model;
    std::string output, table, table_output;
    std::vector<std::string> samples;  // for each input
    Preprocess preprocess;
    Option option;
    Method method = Method::mse;
    double percentile = 99.99;
    std::vector<std::string> float_layers, kept_blobs;
    int float_worst = 0;
    int bits = 0, block = 32;  // 0 bits for int8
};

struct LayerReport {
    std::string name, type;
    std::string reason;  // that it stays in float; none if it is quantised
    std::optional<double> error, sensitivity;
};

struct QuantizeReport {
    std::vector<LayerReport> layers;
    std::vector<std::pair<std::string, double>> output_errors;
    int samples = 0;
    std::int64_t bytes_before = 0, bytes_after = 0;
    std::string weights_path;
};

// Reads the model, and writes the quantised one and any table.
QuantizeReport quantize_files(const QuantizeSettings& settings);

}  // namespace dunnock::tools
