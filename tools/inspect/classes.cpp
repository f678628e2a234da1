#include "inspect/classes.h"

#include <cmath>
#include <locale>
#include <numeric>

#include "common/console.h"
#include "core/convert.h"
#include "core/shape.h"

namespace dunnock::tools {
namespace {

// Whether each sample has just one axis that is longer than 1.
bool is_score_list(const Mat& tensor) {
    return std::ranges::count_if(Shape::of(tensor), [](int extent) { return extent > 1; }) == 1;
}

std::vector<std::string> read_labels(const std::string& path) {
    const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    std::vector<std::string> lines = read_lines(path);
    for (int number = 1; const std::string& line : lines) {
        std::mbstate_t state{};
        const std::u8string bytes(line.begin(), line.end());
        require(utf8.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()) == std::ssize(bytes),
                "{}:{}: this is not UTF-8; save the file as that", path, number++);
    }
    return lines;
}

// Blank lines are skipped, unless the classes need them. None when the count is wrong either way.
std::vector<std::string> labels_for(std::vector<std::string> lines, std::size_t classes) {
    if (lines.size() != classes) std::erase(lines, "");
    if (lines.size() != classes) lines.clear();
    return lines;
}

std::vector<ClassScore> best_of(const Mat& sample, const RunRequest& request, const std::vector<std::string>& labels) {
    const Mat floats = converted(sample);
    const std::span<const float> scores = elements(floats);
    std::vector<int> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + std::min<std::ptrdiff_t>(request.top > 0 ? request.top : 5, std::ssize(order));
    const auto rank = [&](int index) {
        return std::pair(std::isnan(scores[index]) ? INFINITY : -scores[index], index);
    };
    std::ranges::partial_sort(order, end, {}, rank);
    const float most = scores[order[0]];
    double sum = 0;
    for (const float score : scores) sum += request.softmax ? std::exp(score - most) : 0;
    std::vector<ClassScore> best;
    for (const int index : std::span(order.begin(), end)) {
        const float score = request.softmax ? static_cast<float>(std::exp(scores[index] - most) / sum) : scores[index];
        best.push_back({index, score, labels.empty() ? "" : labels[index]});
    }
    return best;
}

}  // namespace

void rank_classes(const RunRequest& request, const std::vector<Mat>& values, std::vector<RunOutput>& outputs) {
    const bool labelled = !request.labels.empty(), asked = labelled || request.top > 0 || request.softmax;
    const std::vector<std::string> lines = labelled ? read_labels(request.labels) : std::vector<std::string>();
    std::size_t classes = 0;
    bool ranked = false;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!is_score_list(values[i]) || (!asked && !outputs[i].file.empty())) continue;
        classes = values[i].total();
        const std::vector<std::string> labels = labels_for(lines, classes);
        if (labelled && labels.empty()) continue;
        for (int n = 0; n < values[i].n; ++n) outputs[i].top.push_back(best_of(values[i].batch(n), request, labels));
        ranked = true;
    }
    if (ranked || !asked) return;
    require(classes > 0, "--top, --labels and --softmax need an output that is one list of scores, and there is none");
    fail("'{}' has {} labels, but the model has {} classes", request.labels,
         std::ssize(lines) - std::ranges::count(lines, ""), classes);
}

}  // namespace dunnock::tools
