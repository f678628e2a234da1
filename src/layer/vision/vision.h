#pragma once

#include "layer/indexing.h"
#include "layer/registry.h"

namespace dunnock {

void add_interp_layer(Registry& registry);
void add_sampling_layers(Registry& registry);
void add_region_layers(Registry& registry);
void add_global_layers(Registry& registry);
void add_ssd_layers(Registry& registry);
void add_yolo_layers(Registry& registry);
void add_proposal_layer(Registry& registry);

}  // namespace dunnock
