#pragma once

#include <nlohmann/json.hpp>

#include "dunnock/extractor.h"

namespace dunnock::bench {

inline nlohmann::ordered_json step_json(const StepProfile& step) {
    return {{"kernel", step.kernel}, {"layers", step.layers}, {"shape", step.shape},
            {"macs", step.macs},     {"bytes", step.bytes},   {"median_ms", step.milliseconds}};
}

}  // namespace dunnock::bench
