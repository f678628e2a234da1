#pragma once

#include <span>

#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Runs the steps in order in one OpenMP region. `seconds`, unless it is empty, receives the time of each.
void run_steps(const Steps& steps, const Frame& frame, int threads, std::span<double> seconds);

}  // namespace dunnock::cpu
