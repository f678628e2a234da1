#pragma once

#include <span>

#include "layer/cpu/pace.h"
#include "layer/cpu/step.h"

namespace dunnock::cpu {

// Runs steps in order in one OpenMP region.
//
// A region cannot end until each of its threads has had a core, which on a busy machine can take longer than the run.
// After such a wait the caller works alone for some runs, and for twice as many each time that it happens again.
class Team {
public:
    // `seconds`, unless it is empty, receives the time of each step.
    void run(const Steps& steps, const Frame& frame, int threads, Pace& pace, std::span<double> seconds);

private:
    int runs_alone_ = 0, next_runs_alone_ = 0;
};

}  // namespace dunnock::cpu
