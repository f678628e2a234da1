#include "model/graph_file.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "dunnock/layer.h"
#include "dunnock/layer_type.h"

namespace dunnock {
namespace {

#define DUNNOCK_NAME(name) #name,
constexpr std::array type_names{DUNNOCK_LAYER_TYPES(DUNNOCK_NAME)};
#undef DUNNOCK_NAME

}  // namespace

const char* layer_type_name(int index) {
    return index >= 0 && index < std::ssize(type_names) ? type_names[index] : nullptr;
}

int layer_to_index(const char* type) {
    if (type == nullptr) return -1;
    const auto found = std::find(type_names.begin(), type_names.end(), std::string_view(type));
    return found == type_names.end() ? -1 : static_cast<int>(found - type_names.begin());
}

std::string GraphFile::locate(const LayerLine& layer) const {
    return layer.line > 0 ? format("{}:{}", source, layer.line) : source;
}

}  // namespace dunnock
