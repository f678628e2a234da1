#pragma once

#include <string>

#include "dunnock/cpu.h"

namespace dunnock {

struct Topology {
    struct Cores {
        CpuSet logical;
        int physical = 0;
    };

    Cores all, little, big;
};

// Sorts `cores` by what `folder` says of them, as Linux's /sys/devices/system/cpu does. Cores that it omits are big.
Topology read_topology(const std::string& folder, const CpuSet& cores);

}  // namespace dunnock
