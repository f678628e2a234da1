#include "timing/workload.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "core/shape.h"

namespace dunnock::bench {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void check(const Status& status) { require(status == Status::ok, "{}", status.message()); }

Extractor fed_extractor(const Net& net, const std::vector<Feed>& feeds) {
    Extractor extractor = net.create_extractor();
    for (const auto& [blob, value] : feeds) check(extractor.input(blob, value));
    return extractor;
}

std::vector<Mat> Workload::run(std::vector<StepProfile>* steps) const {
    Extractor extractor = fed_extractor(net_, inputs_);
    extractor.set_profile(steps);
    std::vector<Mat> outputs(net_.output_indexes().size());
    for (std::size_t i = 0; i < outputs.size(); ++i) check(extractor.extract(net_.output_indexes()[i], outputs[i]));
    return outputs;
}

bool Workload::warm_up() const {
    const auto start = Clock::now();
    const std::vector<Mat> outputs = run();
    // benchncnn's eight runs, unless the model is so slow that fewer are enough.
    for (int i = 1; i < 8 && milliseconds_since(start) < 1000; ++i) run();
    return std::all_of(outputs.begin(), outputs.end(), [](const Mat& output) {
        const auto values = elements(output);
        return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
    });
}

Timing Workload::time(int loops, const std::function<void()>& after_each) const {
    std::vector<double> times(loops);
    for (double& time : times) {
        const auto start = Clock::now();
        run();
        time = milliseconds_since(start);
        after_each();
    }
    const auto [min, max] = std::minmax_element(times.begin(), times.end());
    return {*min, *max, std::accumulate(times.begin(), times.end(), 0.0) / loops, median_of(times)};
}

std::vector<StepProfile> Workload::profile(int loops, const std::function<void()>& after_each) const {
    std::vector<StepProfile> steps;
    std::vector<std::vector<double>> times;
    for (int loop = 0; loop < loops; ++loop) {
        steps.clear();
        run(&steps);
        times.resize(steps.size());
        for (std::size_t i = 0; i < steps.size(); ++i) times[i].push_back(steps[i].milliseconds);
        after_each();
    }
    for (std::size_t i = 0; i < steps.size(); ++i) steps[i].milliseconds = median_of(times[i]);
    return steps;
}

}  // namespace dunnock::bench
