#include "quantize/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "quantize/codes.h"

namespace dunnock::tools {
namespace {

constexpr int kLevels = 128;  // the magnitudes of int8 codes

// Item i is the sum of term(bin) over the bins below i.
template <typename Term>
std::vector<double> running_sums(int bins, Term term) {
    std::vector<double> sums(bins + 1);
    for (int bin = 0; bin < bins; ++bin) sums[bin + 1] = sums[bin] + term(bin);
    return sums;
}

// The count of bins, from kLevels to `bins`, whose cost is least.
template <typename Cost>
int cheapest_cut(int bins, Cost cost) {
    int best = bins;
    double least = cost(bins);
    for (int cut = bins - 2; cut >= kLevels; cut -= 2) {
        if (const double candidate = cost(cut); candidate < least) {
            least = candidate;
            best = cut;
        }
    }
    return best;
}

}  // namespace

bool Histogram::add(std::span<const float> values) {
    const float peak = peak_of(values);
    if (!std::isfinite(peak)) return false;
    if (peak < kNegligible) return true;
    peak_ = std::max(peak_, peak);
    if (width_ == 0) width_ = std::ldexp(2.0, std::ilogb(peak)) / kBins;
    while (peak >= width_ * kBins) widen();

    // Zeros are exact at any scale. They are common, so they go to spare bins in turn and do not queue up on one.
    constexpr int chunk = 256;
    constexpr std::size_t most_in_32_bits = std::size_t{1} << 31;
    const auto per_unit = static_cast<float>(1 / width_);
    for (; !values.empty(); values = values.subspan(std::min(values.size(), most_in_32_bits))) {
        std::array<std::uint32_t, kBins + chunk> counts{};
        std::array<int, chunk> bins{};
        const std::size_t size = std::min(values.size(), most_in_32_bits);
        for (std::size_t first = 0; first < size; first += chunk) {
            const int count = static_cast<int>(std::min<std::size_t>(chunk, size - first));
#pragma omp simd
            for (int i = 0; i < count; ++i) {
                const float x = std::abs(values[first + i]);
                bins[i] = static_cast<int>(x * per_unit) + (x == 0 ? kBins + i : 0);
            }
            for (int i = 0; i < count; ++i) ++counts[bins[i]];
        }
        for (int bin = 0; bin < kBins; ++bin) counts_[bin] += counts[bin];
    }
    return true;
}

void Histogram::widen() {
    for (std::size_t bin = 0; bin < kBins / 2; ++bin) counts_[bin] = counts_[2 * bin] + counts_[2 * bin + 1];
    std::fill(counts_.begin() + kBins / 2, counts_.end(), 0);
    width_ *= 2;
}

float Histogram::threshold(Method method, double percentile) const {
    if (peak_ == 0 || method == Method::minmax) return peak_;
    const double bins = method == Method::mse  ? least_error_bins()
                        : method == Method::kl ? least_divergence_bins()
                                               : percentile_bins(percentile);
    return std::min(peak_, static_cast<float>(bins * width_));
}

int Histogram::used_bins() const { return static_cast<int>(peak_ / width_) + 1; }

double Histogram::percentile_bins(double percentile) const {
    const auto below = running_sums(used_bins(), [&](int bin) { return static_cast<double>(counts_[bin]); });
    return static_cast<double>(std::lower_bound(below.begin() + 1, below.end(), below.back() * percentile / 100) -
                               below.begin());
}

// Weighs the squared error of rounding the values below a cut against that of clipping those above it.
double Histogram::least_error_bins() const {
    const int bins = used_bins();
    const auto moment = [&](int power) {
        return running_sums(bins,
                            [&](int bin) { return static_cast<double>(counts_[bin]) * std::pow(bin + 0.5, power); });
    };
    const auto count = moment(0), sum = moment(1), squares = moment(2);
    return cheapest_cut(bins, [&](int cut) {
        const auto above = [&](const std::vector<double>& sums) { return sums[bins] - sums[cut]; };
        const double step = cut / 127.0;
        // Values under half a step become 0, and lose only themselves.
        const int lost = static_cast<int>(step / 2);
        const double rounding = squares[lost] + (count[cut] - count[lost]) * step * step / 12;
        return rounding + above(squares) - 2.0 * cut * above(sum) + 1.0 * cut * cut * above(count);
    });
}

// P is the bins below a cut, with the rest added to the last. Q is those bins alone, with each level's count spread
// evenly over its occupied bins. Q is constant over a level, so KL(P, Q) takes one term for each.
double Histogram::least_divergence_bins() const {
    const int bins = used_bins();
    const auto n_log_n = [](double n) { return n > 0 ? n * std::log(n) : 0; };
    const auto count = running_sums(bins, [&](int bin) { return static_cast<double>(counts_[bin]); });
    const auto occupied = running_sums(bins, [&](int bin) { return counts_[bin] != 0; });
    const auto entropy = running_sums(bins, [&](int bin) { return n_log_n(static_cast<double>(counts_[bin])); });
    return cheapest_cut(bins, [&](int cut) -> double {
        constexpr double floor = 1e-4;  // for a level that only clipped values reach
        const double tail = count[bins] - count[cut];
        if (count[cut] < tail) return INFINITY;
        double sum = entropy[cut - 1] + n_log_n(static_cast<double>(counts_[cut - 1]) + tail);
        for (int level = 0; level < kLevels; ++level) {
            const int first = level * cut / kLevels, end = (level + 1) * cut / kLevels;
            const double inside = count[end] - count[first], mass = inside + (end == cut ? tail : 0);
            const bool only_tail = end == cut && tail > 0 && counts_[cut - 1] == 0;
            const double spread = occupied[end] - occupied[first] + (only_tail ? 1 : 0);
            if (mass > 0) sum -= mass * std::log(inside > 0 ? inside / spread : floor);
        }
        return sum / count[bins] + std::log(count[cut] / count[bins]);
    });
}

}  // namespace dunnock::tools
