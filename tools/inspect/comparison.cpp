#include "inspect/comparison.h"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "common/console.h"
#include "core/convert.h"
#include "core/shape.h"
#include "inspect/quantised.h"
#include "model/spelling.h"

namespace dunnock::tools {
namespace {

// For each blob of `net`, the one of `base` that stands for the same, or -1.
std::vector<int> pair_blobs(const Net& net, const Net& base) {
    std::unordered_map<std::string, int> by_name;
    for (int blob = 0; blob < std::ssize(base.blobs()); ++blob) by_name.try_emplace(blob_name(base, blob), blob);
    std::vector<int> pairs;
    for (int blob = 0; blob < std::ssize(net.blobs()); ++blob) {
        const auto found = by_name.find(blob_name(net, blob));
        pairs.push_back(found == by_name.end() ? -1 : found->second);
    }
    for (const auto ends : {&Net::input_indexes, &Net::output_indexes}) {
        const std::vector<int>&ours = (net.*ends)(), &theirs = (base.*ends)();
        if (ours.size() != theirs.size()) continue;
        for (std::size_t i = 0; i < ours.size(); ++i) {
            if (pairs[ours[i]] < 0) pairs[ours[i]] = theirs[i];
        }
    }
    return pairs;
}

BlobDifference measure_difference(const Net& net, int blob, const Mat& value, const Mat& base_value) {
    const Blob& about = net.blobs()[blob];
    const Layer& layer = *net.layers()[about.producer];
    BlobDifference difference{blob_name(net, blob), layer.name.empty() ? std::to_string(about.producer) : layer.name,
                              layer.type, value.shape(), base_value.shape()};
    if (Shape::of(value) != Shape::of(base_value) || value.n != base_value.n) {
        difference.error = difference.max_difference = INFINITY;
        return difference;
    }
    const Mat ours = converted(value), theirs = converted(base_value);
    float range = 0, most = 0;
    for (std::size_t i = 0, count = elements(ours).size(); i < count; ++i) {
        const float a = ours[i], b = theirs[i];
        if (std::isfinite(a) && std::isfinite(b)) {
            most = std::max(most, std::abs(a - b));
            range = std::max(range, std::abs(b));
        } else if (a != -INFINITY || b != -INFINITY || about.consumer < 0) {
            difference.non_finite += std::isfinite(a) ? 0 : 1;
            difference.base_non_finite += std::isfinite(b) ? 0 : 1;
        }
    }
    difference.max_difference = most;
    difference.error = range > 0 ? most / range : most;
    return difference;
}

Mat extract_raw(Extractor& extractor, int blob) {
    Mat value;
    check(extractor.extract(blob, value, 1));
    return value;
}

template <typename Test>
const BlobDifference* first_where(const Comparison& comparison, Test test) {
    for (const auto* list : {&comparison.blobs, &comparison.outputs}) {
        if (const auto found = std::find_if(list->begin(), list->end(), test); found != list->end()) return &*found;
    }
    return nullptr;
}

std::string describe_place(const BlobDifference& at) {
    return format("layer {} ({}), blob {}", quote(at.layer), at.type, quote(at.blob));
}

}  // namespace

const BlobDifference* Comparison::first_divergent() const {
    return first_where(*this, [&](const BlobDifference& blob) { return blob.error > tolerance; });
}

const BlobDifference* Comparison::first_non_finite() const {
    return first_where(*this, [](const BlobDifference& blob) { return !blob.is_finite(); });
}

double usual_tolerance(const Net& net, const ModelPaths& paths) {
    if (!quantised_layers(net, paths).empty() || net.opt.precision == Precision::bf16) return 0.1;
    return net.opt.precision == Precision::fp16 ? 0.03 : 1e-3;
}

Comparison compare_nets(const Net& net, const Net& base, const std::vector<Feed>& feeds, double tolerance) {
    const std::vector<int> pairs = pair_blobs(net, base);
    std::vector<Feed> base_feeds;
    for (const auto& [blob, value] : feeds) {
        require(pairs[blob] >= 0, "the base model has no input like {}", quote(blob_name(net, blob)));
        base_feeds.push_back({pairs[blob], value});
    }
    Comparison comparison;
    comparison.tolerance = tolerance;
    Progress progress("comparing", std::ssize(net.layers()));
    // In running order each layer runs once, and a blob is freed when its last reader has.
    Extractor ours = fed_extractor(net, feeds), theirs = fed_extractor(base, base_feeds);
    std::unordered_map<int, Mat> reference_outputs;  // it fuses nothing, and is too slow to run twice
    for (const Layer* layer : net.layers()) {
        progress.advance();
        if (layer->type == "Input") continue;
        for (const int blob : layer->tops) {
            if (pairs[blob] < 0 || (layer->type == "Split" && net.blobs()[blob].consumer >= 0)) continue;
            const Mat value = extract_raw(ours, blob), base_value = extract_raw(theirs, pairs[blob]);
            if (base.opt.backend == Backend::reference && net.blobs()[blob].consumer < 0)
                reference_outputs[blob] = base_value;
            // Codes mean nothing beside floats, without their scale.
            if ((value.type == DataType::int8) != (base_value.type == DataType::int8)) continue;
            comparison.blobs.push_back(measure_difference(net, blob, value, base_value));
        }
    }
    ours = fed_extractor(net, feeds), theirs = fed_extractor(base, base_feeds);
    for (const int blob : net.output_indexes()) {
        if (pairs[blob] < 0) continue;
        const Mat base_value =
            reference_outputs.contains(blob) ? reference_outputs[blob] : extract_raw(theirs, pairs[blob]);
        comparison.outputs.push_back(measure_difference(net, blob, extract_raw(ours, blob), base_value));
    }
    require(!comparison.blobs.empty() || !comparison.outputs.empty(), "the two models have no blob in common");
    return comparison;
}

void print_comparison(const Comparison& comparison, bool every_blob) {
    const BlobDifference *divergent = comparison.first_divergent(), *non_finite = comparison.first_non_finite();
    const auto print_row = [&](const BlobDifference& row, const char* kind) {
        fmt::print("{:<7}{:>9.2e} {:>10.2e}  {} {}, from {} ({}){}\n", kind, row.error, row.max_difference, row.blob,
                   to_text(Shape::of(row.shape)), row.layer, row.type,
                   !row.is_finite()                   ? "  NOT FINITE"
                   : row.error > comparison.tolerance ? "  DIVERGES"
                                                      : "");
    };
    fmt::print("{:>16} {:>10}\n", "error", "difference");
    for (const BlobDifference& row : comparison.blobs) {
        if (every_blob || &row == divergent || &row == non_finite) print_row(row, "blob");
    }
    for (const BlobDifference& row : comparison.outputs) print_row(row, "output");
    fmt::print("\n");
    if (divergent != nullptr && Shape::of(divergent->shape) != Shape::of(divergent->base_shape)) {
        fmt::print("First to diverge: {}, whose shape in the base is {}.\n", describe_place(*divergent),
                   to_text(Shape::of(divergent->base_shape)));
    } else if (divergent != nullptr) {
        fmt::print("First to diverge: {}, by {:.2e} against a tolerance of {:g}.\n", describe_place(*divergent),
                   divergent->error, comparison.tolerance);
    }
    if (non_finite != nullptr) {
        fmt::print("First to go non-finite: {}, in {} values, and in {} of the base's.\n", describe_place(*non_finite),
                   non_finite->non_finite, non_finite->base_non_finite);
    }
    if (comparison.matches()) {
        fmt::print("All {} blobs match within {:g}.\n", comparison.blobs.size(), comparison.tolerance);
    }
}

}  // namespace dunnock::tools
