#include "layer/vision/vision.h"

namespace dunnock {

void add_vision_layers(Registry& registry) {
    add_interp_layer(registry);
    add_sampling_layers(registry);
    add_region_layers(registry);
    add_global_layers(registry);
    add_ssd_layers(registry);
    add_yolo_layers(registry);
    add_proposal_layer(registry);
}

}  // namespace dunnock
