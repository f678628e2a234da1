#pragma once

#include <map>
#include <string>

#include "quantize/layers.h"

// ncnn's calibration table. A line is LAYER and the scale of its input, or LAYER_param_K and those of its matrix K.
namespace dunnock::tools {

using Table = std::map<int, Scales>;  // by the layer's index

// The layers that the table has in full. A calibrated layer with no input scale is left out, which is how a table
// keeps it in float. Fails on a record that does not fit the model.
Table read_table(const std::string& path, const edit::EditableModel& model);

std::string table_text(const Table& table, const edit::EditableModel& model);

// Whether a table can have records for the layer. A Gemm's scales always come from its weights.
bool has_records(const edit::EditableLayer& layer);

// The table for the layers of the same names in `to`, where folding has multiplied their filters or is undone.
// Each filter's largest weight keeps its code.
Table carried_over(const Table& table, const edit::EditableModel& from, const edit::EditableModel& to);

}  // namespace dunnock::tools
