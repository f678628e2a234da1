#include "inspect/geometry.h"

#include <numeric>

#include "common/console.h"
#include "core/shape.h"

namespace dunnock::tools {
namespace {

// Every usual stride divides the step.
constexpr int smallest_probe = 256, probe_step = 384;

int side_of(const Mat& mat, int axis) { return axis == 0 ? mat.w : mat.h; }

}  // namespace

int Geometry::Axis::scaled(std::int64_t length) const { return static_cast<int>(length * growth / probe_step); }

std::optional<Forecast> Geometry::forecast(int w, int h) const {
    Option unplanned = net_->opt;
    unplanned.backend = Backend::reference;
    Extractor extractor = net_->create_extractor(unplanned);
    Forecast result;
    if (extractor.input(input_, Mat(w, h, channels_, nullptr)) != Status::ok ||
        extractor.forecast(result) != Status::ok || result.shapes[output_].dims != 3) {
        return std::nullopt;
    }
    return result;
}

int Geometry::output_length(int axis, int length) const {
    const auto result = axis == 0 ? forecast(length, probe_) : forecast(probe_, length);
    return result ? side_of(result->shapes[output_], axis) : 0;
}

std::size_t Geometry::bytes_for(int w, int h) const {
    return forecast(probe_, probe_).value_or(Forecast()).bytes / probe_ / probe_ * w * h;
}

std::optional<Geometry> Geometry::of(const Net& net, int input, int output, int channels) {
    Geometry geometry(net, input, output, channels);
    int& probe = geometry.probe_ = smallest_probe;
    std::optional<Forecast> small;
    while (!(small = geometry.forecast(probe, probe)) && probe < smallest_probe + 64) ++probe;
    const auto large = geometry.forecast(probe + probe_step, probe + probe_step);
    if (!small || !large) return std::nullopt;

    for (int index = 0; Axis & axis : geometry.axes_) {
        const auto growth = [&](int blob) {
            return side_of(large->shapes[blob], index) - side_of(small->shapes[blob], index);
        };
        axis.growth = growth(output);
        if (axis.growth <= 0) return std::nullopt;
        axis.lost = std::max(0, probe - side_of(small->shapes[output], index) * probe_step / axis.growth);
        for (int blob = 0; blob < std::ssize(net.blobs()); ++blob) {
            if (growth(blob) > 0) axis.period = std::lcm(axis.period, probe_step / std::gcd(probe_step, growth(blob)));
        }
        ++index;
    }
    const auto grows = [&](int blob) { return large->shapes[blob].total() != small->shapes[blob].total(); };
    for (const Layer* layer : net.layers()) {
        const bool reduces = std::ranges::any_of(layer->bottoms, grows) && std::ranges::none_of(layer->tops, grows);
        if (geometry.global_layer.empty() && (reduces || layer->type == "InstanceNorm" || layer->type == "GroupNorm")) {
            geometry.global_layer = format("'{}' ({})", layer->name, layer->type);
        }
    }
    return geometry;
}

std::vector<TileSpan> Geometry::cut(int index, int length, int tile, int overlap, bool fill) const {
    const Axis& axis = axes_[index];
    const int before = fill ? axis.lost / 2 : 0;
    int padded = length + (fill ? axis.lost : 0);
    const int total = fill ? std::max(1, axis.scaled(length)) : output_length(index, length);
    for (const int limit = padded + probe_step; fill && padded < limit && output_length(index, padded) < total;)
        ++padded;
    require(total > 0 && output_length(index, padded) >= total, "the model does not take a picture with a side of {}",
            length);
    if (tile == 0 || tile >= padded) return {{-before, padded, 0, total, 0}};

    // Tiles start at multiples of the period, so each sees what the whole picture would at that place.
    const int shared = std::max(axis.lost, 2 * overlap);
    if (tile < shared + axis.period) {
        throw UsageError(
            format("--tile must be at least {} for this model with an --overlap of {}", shared + axis.period, overlap));
    }
    const int count = divide_up(padded - shared, (tile - shared) / axis.period * axis.period);
    const int step = round_up(divide_up(padded - shared, count), axis.period);
    const int last_start = (padded - shared - step) / axis.period * axis.period;
    const int size = padded - last_start, produced = output_length(index, size);
    require(produced > 0, "the model does not take tiles with a side of {}; try a larger --tile", size);
    std::vector<TileSpan> spans;
    for (int start = 0, first = 0; first < total;) {
        const int next = std::min(start + step, last_start), origin = axis.scaled(start);
        // Neighbours meet in the middle of what both produce.
        const int end = next == start ? total : std::min(total, std::midpoint(axis.scaled(next), origin + produced));
        require(origin <= first && end <= origin + produced, "this model's tiles would not join up");
        spans.push_back({start - before, size, first, end - first, first - origin});
        start = next, first = end;
    }
    return spans;
}

}  // namespace dunnock::tools
