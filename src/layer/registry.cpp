#include "layer/registry.h"

namespace dunnock {

const Registry& Registry::builtin() {
    static const Registry registry = [] {
        Registry all;
        add_linear_layers(all);
        add_sequence_layers(all);
        add_pointwise_layers(all);
        add_statistics_layers(all);
        add_shape_layers(all);
        add_vision_layers(all);
        return all;
    }();
    return registry;
}

void Registry::insert(const char* type, Factory factory) { factories_.emplace(type, std::move(factory)); }

std::unique_ptr<Operator> Registry::create(std::string_view type) const {
    const auto found = factories_.find(type);
    return found == factories_.end() ? nullptr : found->second();
}

}  // namespace dunnock
