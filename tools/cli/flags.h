#pragma once

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "common/inputs.h"
#include "dunnock/option.h"

// What the subcommands share of the command line. Each target must last until the subcommand's callback has run.
// The files in commands/ are compiled as one unit, so their private names must differ.
namespace dunnock::tools {

using Json = nlohmann::ordered_json;

// The positional MODEL and --bin. The weights are the .bin beside the .param unless --bin names others.
void add_model_flags(CLI::App& command, ModelPaths& paths);
// --mean, --norm, --size and --pixel.
void add_preprocess_flags(CLI::App& command, Preprocess& preprocess);
// The positional INPUT files, and those four.
CLI::Option* add_input_flags(CLI::App& command, InputRequest& request);
// --shape.
CLI::Option* add_shape_flag(CLI::App& command, InputRequest& request);
// --threads.
void add_threads_flag(CLI::App& command, Option& option);
// --backend, --precision, --device and --threads.
void add_engine_flags(CLI::App& command, Option& option);
// --json.
void add_json_flag(CLI::App& command, bool& json);

Json shape_json(const Mat& mat);
std::string json_text(const Json& json);
void print_json(const Json& json);

}  // namespace dunnock::tools
