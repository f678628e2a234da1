#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dunnock::cpu {

struct Kernels;

// The instruction sets that this build has kernels for and this processor runs, the plainest first.
std::vector<std::string> available_tiers();

// Back ends started from now on use no tier above this one. An empty name restores DUNNOCK_CPU_TIER, or else no cap.
void set_tier_cap(std::string_view name);

// The best tier under the cap. Fails when the cap names none.
const Kernels& best_kernels();

}  // namespace dunnock::cpu
