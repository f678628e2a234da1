#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Weights as integer codes. A scale multiplies a value to give its code.
namespace dunnock::tools {

// A smaller magnitude counts as zero, so that the product of two scales stays finite.
constexpr float kNegligible = 1e-16F;

// The largest magnitude. It is not finite if any value is not.
float peak_of(std::span<const float> values);

// One code for each value. The values divide into equal runs, one for each scale.
std::vector<std::int8_t> int8_codes(std::span<const float> values, std::span<const float> scales);

struct Blocks {
    std::vector<std::int8_t> bytes;  // each row is a bit stream that starts on a byte
    std::vector<float> scales;       // for each block of each row
};

// Each block of `block` values in a row gets the scale, out of a few, that leaves the least squared error.
Blocks block_codes(std::span<const float> values, int rows, int bits, int block);

}  // namespace dunnock::tools
