#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dunnock::tools {

// How the magnitude that becomes code 127 is chosen. Larger ones are clipped.
enum class Method { mse, kl, percentile, minmax };

// The magnitudes of a blob's non-zero values, in fixed memory. Its range doubles as larger values arrive, which merges
// bins exactly: so the samples are read once, and their order does not matter.
class Histogram {
public:
    // False if a value is not finite.
    [[nodiscard]] bool add(std::span<const float> values);
    // 0 when every value was 0.
    float threshold(Method method, double percentile) const;

private:
    void widen();
    int used_bins() const;
    double percentile_bins(double percentile) const;
    double least_error_bins() const;
    double least_divergence_bins() const;

    static constexpr int kBins = 4096;
    std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(kBins);
    float peak_ = 0;
    double width_ = 0;  // of a bin: a power of two
};

}  // namespace dunnock::tools
