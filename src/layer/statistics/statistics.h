#pragma once

#include "layer/indexing.h"
#include "layer/registry.h"

namespace dunnock {

void add_reduction_layers(Registry& registry);
void add_norm_layers(Registry& registry);
void add_lrn_layer(Registry& registry);
void add_spectrogram_layers(Registry& registry);

struct Moments {
    double mean, variance;
};

// Of the elements first[members[k]]. When not centred, the mean is taken to be 0.
Moments moments_of(const float* first, std::span<const int> members, bool centred = true);

}  // namespace dunnock
