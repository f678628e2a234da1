#include "layer/vision/vision.h"

namespace dunnock {

std::array<float, 4> cubic_weights(float t) {
    constexpr float a = -0.75F;
    const auto within_one = [](float u) { return ((a + 2) * u - (a + 3)) * u * u + 1; };
    const float first = a * t * (t - 1) * (t - 1), second = within_one(t), third = within_one(1 - t);
    return {first, second, third, 1 - first - second - third};
}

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
