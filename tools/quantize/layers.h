#pragma once

#include <string>
#include <vector>

#include "model/editable_model.h"

// The quantised form of each type of layer.
namespace dunnock::tools {

enum class Scheme {
    none,
    calibrated,  // convolutions and InnerProduct, whose input has a stored scale
    dynamic,     // recurrent layers, Gemm and attention, which measure their inputs as they run
    lookup,      // Embed
};

// A scale multiplies a value to give its code.
struct Scales {
    std::vector<std::vector<float>> weights;  // for each matrix, one for each equal run of its values
    float input = 0;                          // of a calibrated layer
};

// `none` also for a layer of these types that stores no weights.
Scheme scheme_of(const edit::EditableLayer& layer);
bool is_quantized(const edit::EditableLayer& layer);

// The largest magnitude under each weight scale. Fails if one is not finite.
std::vector<std::vector<float>> weight_peaks(const edit::EditableLayer& layer);
// Scales that clip no weight.
std::vector<std::vector<float>> weight_scales(const edit::EditableLayer& layer);

// Why the layer must stay in float, or nothing.
std::string int8_obstacle(const edit::EditableLayer& layer);
std::string block_obstacle(const edit::EditableLayer& layer);

void store_int8(edit::EditableLayer& layer, const Scales& scales);
void store_blocks(edit::EditableLayer& layer, int bits, int block);

// Makes each int8 convolution give codes, if only int8 convolutions of one input scale read it.
// The blobs named in `keep` stay in float.
void hand_codes_on(edit::EditableModel& model, const std::vector<std::string>& keep);

}  // namespace dunnock::tools
