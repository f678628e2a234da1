#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "dunnock/net.h"

namespace dunnock::bench {

// Throws the message of a failure.
void check(const Status& status);

struct Feed {
    int blob;
    Mat value;
};

Extractor fed_extractor(const Net& net, const std::vector<Feed>& feeds);

struct Timing {
    double min = 0, max = 0, average = 0, median = 0;  // milliseconds
};

// A loaded model, which must outlive this, with its inputs. Failures are thrown.
class Workload {
public:
    Workload(const Net& net, std::vector<Feed> inputs) : net_(net), inputs_(std::move(inputs)) {}

    // One run is as in benchncnn: make an Extractor, feed every input, extract every output.
    std::vector<Mat> run(std::vector<StepProfile>* steps = nullptr) const;
    // Returns whether the outputs are all finite.
    bool warm_up() const;
    Timing time(
        int loops, const std::function<void()>& after_each = [] {}) const;
    // Each step with its median time over `loops` runs.
    std::vector<StepProfile> profile(
        int loops, const std::function<void()>& after_each = [] {}) const;

private:
    const Net& net_;
    std::vector<Feed> inputs_;
};

}  // namespace dunnock::bench
