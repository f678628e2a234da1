#include "layer/statistics/statistics.h"

namespace dunnock {

Moments moments_of(const float* first, std::span<const int> members, bool centred) {
    const auto count = static_cast<double>(members.size());
    double sum = 0, squares = 0;
    for (const int member : members) sum += first[member];
    const double mean = centred ? sum / count : 0;
    for (const int member : members) squares += (first[member] - mean) * (first[member] - mean);
    return {mean, squares / count};
}

void add_statistics_layers(Registry& registry) {
    add_reduction_layers(registry);
    add_norm_layers(registry);
    add_lrn_layer(registry);
    add_spectrogram_layers(registry);
}

}  // namespace dunnock
