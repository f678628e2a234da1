#include "layer/parameters.h"

#include "core/error.h"

namespace dunnock {

int load_bounded(const ParamDict& params, int id, const char* name, int fallback, int lowest, int highest) {
    const int value = params.get(id, fallback);
    if (value >= lowest && value <= highest) return value;
    fail("{} (id {}) is {}, but must be {}", name, id, value,
         format(highest == INT_MAX ? "at least {}" : "from {} to {}", lowest, highest));
}

}  // namespace dunnock
