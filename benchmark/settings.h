#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dunnock/mat.h"
#include "dunnock/option.h"

namespace dunnock::bench {

struct Settings {
    Option option;
    int loops = 4;
    int batch = 1;
    int powersave = 0;
    bool cooling_down = false;
    std::vector<std::string> models;  // built-in ones; all of them when there is no `param` either
    std::string param, weights;
    std::vector<Mat> shapes;  // without data; one for each input, or none to take the graph's own
    bool list = false, json = false, profile = false;
    std::string export_folder;
};

// Returns an exit status when there is nothing to run: after --help, or after reporting a mistake.
std::optional<int> parse_arguments(int argc, char** argv, Settings& settings);

}  // namespace dunnock::bench
