#pragma once

#include "common/inputs.h"

// `dunnock run`.
namespace dunnock::tools {

struct RunRequest {
    ModelPaths model;
    Option option;
    InputRequest inputs;
    std::vector<std::string> outputs;  // as for assign_files
    std::vector<float> range;          // as in Postprocess
    int tile = 0, overlap = 16;
    int top = 0;  // 0 for five, from those outputs that are one list of scores and go to no file
    bool softmax = false;
    std::string labels;
};

struct ClassScore {
    int index;
    float score;
    std::string label;
};

struct RunOutput {
    std::string name, file;
    Mat shape;
    struct Statistics {
        double min, max, mean;  // NaN if any value is
    };
    std::optional<Statistics> statistics;      // unless it was written as an image
    std::vector<std::vector<ClassScore>> top;  // for each sample
};

// Writes the files.
std::vector<RunOutput> run_model(const RunRequest& request);
void print_outputs(const std::vector<RunOutput>& outputs);

}  // namespace dunnock::tools
