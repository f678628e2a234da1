#include "inspect/peaks.h"

#include <algorithm>
#include <chrono>

#include "common/files.h"
#include "core/error.h"
#include "models/seeded_weights.h"
#include "models/values.h"

namespace dunnock::tools {
namespace {

// The rate of one layer from blob x to blob y: the upper quartile of its runs, since a short one may be mistimed.
double best_rate(const std::string& layer, const Mat& shape, const Option& option, std::int64_t StepProfile::*work) {
    using Clock = std::chrono::steady_clock;
    const std::string graph = "7767517\n2 2\nInput in 0 1 x\n" + layer + "\n";
    Net net;
    net.opt = option;
    net.opt.use_winograd_convolution = false;
    check(net.load_param_mem(graph.c_str()));
    check(net.load_model(bench::SeededWeights(graph)));
    Mat input;
    input.create_like(shape);
    if (input.empty()) throw std::bad_alloc();
    input.fill(0.7F);
    const bench::Workload workload(net, {{0, input}});
    std::vector<double> rates;
    const auto end = Clock::now() + std::chrono::milliseconds(work == &StepProfile::macs ? 50 : 10);
    for (int run = 0; run < 3 || Clock::now() < end; ++run) {
        std::vector<StepProfile> steps;
        workload.run(&steps);
        double& rate = rates.emplace_back();  // a GPU has steps for its copies too
        for (const StepProfile& step : steps) {
            if (step.milliseconds > 0) rate = std::max(rate, static_cast<double>(step.*work) / step.milliseconds);
        }
    }
    std::ranges::sort(rates);
    return rates[rates.size() * 3 / 4];
}

}  // namespace

double Peaks::mac_rate(bool int8) {
    const auto [rate, is_new] = macs.try_emplace(int8 ? "int8" : "float");
    if (!is_new) return rate->second;
    // A deep convolution, with enough pixels to keep every thread or a GPU busy.
    const bool gpu = option_.backend != Backend::cpu;
    const Mat image(gpu ? 130 : 26, gpu ? 130 : 2 + 12 * option_.num_threads, 128, nullptr);
    const std::string layer = format("Convolution peak 1 1 x y 0=128 1=3 6={} 8={}", 128 * 128 * 9, int8 ? 1 : 0);
    return rate->second = best_rate(layer, image, option_, &StepProfile::macs);
}

double Peaks::byte_rate(std::int64_t step_bytes) {
    // The probe is no larger than the step, unless it would be too short to time.
    std::int64_t size = 256 << 10;
    while (size * 4 <= step_bytes && size < 64 << 20) size *= 4;
    const auto [rate, is_new] = bytes.try_emplace(size);
    if (!is_new) return rate->second;
    const auto rate_of = [&](const char* layer, std::int64_t input_bytes) {
        const Mat input(32, 32, static_cast<int>(input_bytes / (32 * 32 * sizeof(float))), nullptr);
        return best_rate(layer, input, option_, &StepProfile::bytes);
    };
    return rate->second =
               std::max(rate_of("ReLU copy 1 1 x y", size / 2), rate_of("Pooling read 1 1 x y 0=1 4=1", size));
}

double Peaks::share(const StepProfile& step, bool int8) {
    const auto share_of = [&](std::int64_t work, double rate) {
        return rate > 0 && step.milliseconds > 0 ? static_cast<double>(work) / step.milliseconds / rate : 0;
    };
    return std::max(step.macs > 0 ? share_of(step.macs, mac_rate(int8)) : 0,
                    step.bytes > 0 ? share_of(step.bytes, byte_rate(step.bytes)) : 0);
}

}  // namespace dunnock::tools
