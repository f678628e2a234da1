#pragma once

#include <string>
#include <vector>

#include "dunnock/net.h"
#include "models/architectures.h"
#include "settings.h"

namespace dunnock::bench {

// Throws the message of a failure.
void check(const Status& status);

struct Timing {
    double min = 0, max = 0, average = 0, median = 0;  // milliseconds
};

// A loaded model with its inputs. Failures are thrown.
class Workload {
public:
    Workload(const NamedGraph& graph, const Settings& settings);

    // One run is as in benchncnn: make an Extractor, feed every input, extract every output.
    std::vector<Mat> run(std::vector<StepProfile>* steps = nullptr) const;
    // Returns whether the outputs are all finite.
    bool warm_up() const;
    Timing time(int loops) const;
    // Each step with its median time over `loops` runs.
    std::vector<StepProfile> profile(int loops) const;

private:
    Net net_;
    std::vector<Mat> inputs_;
};

}  // namespace dunnock::bench
