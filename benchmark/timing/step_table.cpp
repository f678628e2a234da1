#include "timing/step_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace dunnock::bench {
namespace {

// The work of one step or of several.
struct Total {
    std::string kernel;
    int steps = 0;
    double milliseconds = 0, macs = 0, bytes = 0;

    Total& add(const StepProfile& step) {
        ++steps;
        milliseconds += step.milliseconds;
        macs += static_cast<double>(step.macs);
        bytes += static_cast<double>(step.bytes);
        return *this;
    }
    double billions_a_second(double amount) const { return milliseconds > 0 ? amount / milliseconds / 1e6 : 0; }
};

// Slowest first.
std::vector<Total> totals_by_kernel(const std::vector<StepProfile>& steps) {
    std::map<std::string, Total> by_name;
    for (const StepProfile& step : steps) by_name.try_emplace(step.kernel, Total{step.kernel}).first->second.add(step);
    std::vector<Total> totals;
    totals.reserve(by_name.size());
    for (const auto& [name, total] : by_name) totals.push_back(total);
    std::sort(totals.begin(), totals.end(),
              [](const Total& a, const Total& b) { return a.milliseconds > b.milliseconds; });
    return totals;
}

}  // namespace

void print_steps(std::FILE* file, const std::vector<StepProfile>& steps, const std::vector<double>& of_peak) {
    Total all{"total"};
    std::size_t kernel_width = 6, shape_width = 5;
    for (const StepProfile& step : steps) {
        all.add(step);
        kernel_width = std::max(kernel_width, step.kernel.size());
        shape_width = std::max(shape_width, step.shape.size());
    }
    const auto heading = [&](const char* first) {
        return fmt::format("\n{:>5}  {:<{}} {:>10} {:>6} {:>7} {:>6}", first, "kernel", kernel_width, "us", "share",
                           "GMAC/s", "GB/s");
    };
    const auto row = [&](int first, const Total& total) {
        return fmt::format("{:>5}  {:<{}} {:>10.1f} {:>5.1f}% {:>7.1f} {:>6.1f}", first, total.kernel, kernel_width,
                           1000 * total.milliseconds,
                           all.milliseconds > 0 ? 100 * total.milliseconds / all.milliseconds : 0,
                           total.billions_a_second(total.macs), total.billions_a_second(total.bytes));
    };

    fmt::print(file, "{}{}  {:<{}}  layers\n", heading("step"), of_peak.empty() ? "" : " of peak", "shape",
               shape_width);
    for (int index = 0; const StepProfile& step : steps) {
        const std::string share = of_peak.empty() ? "" : fmt::format(" {:>6.0f}%", 100 * of_peak[index]);
        fmt::print(file, "{}{}  {:<{}}  {}\n", row(index++, Total{step.kernel}.add(step)), share, step.shape,
                   shape_width, fmt::join(step.layers, " + "));
    }
    fmt::print(file, "{}\n", heading("steps"));
    for (const Total& total : totals_by_kernel(steps)) fmt::print(file, "{}\n", row(total.steps, total));
    fmt::print(file, "{}\n\n", row(all.steps, all));
}

}  // namespace dunnock::bench
