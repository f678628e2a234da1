#pragma once

#include <string>

#include "common/files.h"
#include "model/editable_model.h"

// A model as source code. Each function takes a model as it was read, whose blobs have the numbers that a Net gives.
namespace dunnock::edit {

// The types that ncnn has no number for, in the order that numbers them.
std::vector<std::string> custom_types(const EditableModel& model);
constexpr int first_custom_index = 256;

// The .param.bin. Fails if a built-in layer would refuse it.
std::string binary_graph(const EditableModel& model);

// The start of every identifier in the headers, from any text.
std::string identifier_prefix(const std::string& name);
// A header for C and C++ with the number of each layer, blob and custom type.
std::string id_header(const EditableModel& model, const std::string& prefix);
// A header for C and C++ with the binary graph and the weights as arrays.
void write_memory_header(std::string_view graph, std::string_view weights, const std::string& prefix,
                         tools::OutputFile& out);

// The bytes of the model's .bin. They are checked against its layers unless a custom one may own some.
std::string read_checked_weights(const EditableModel& model, const std::string& path);

}  // namespace dunnock::edit
