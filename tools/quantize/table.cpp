#include "quantize/table.h"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <sstream>

#include "common/files.h"
#include "core/error.h"
#include "model/layer_arrays.h"
#include "model/spelling.h"
#include "quantize/codes.h"

namespace dunnock::tools {
namespace {

constexpr int kSharedName = -1;
using LayerNames = std::map<std::string, int>;

LayerNames names_with_records(const edit::EditableModel& model) {
    LayerNames names;
    for (int index = 0; index < std::ssize(model.layers); ++index) {
        if (!has_records(model.layers[index])) continue;
        if (const auto [place, added] = names.emplace(model.layers[index].name, index); !added) {
            place->second = kSharedName;
        }
    }
    return names;
}

int layer_named(const LayerNames& names, const std::string& name) {
    const auto found = names.find(name);
    require(found != names.end(), "the model has no layer {} that takes scales", quote(name));
    require(found->second != kSharedName, "several layers are named {}, so a table cannot tell them apart",
            quote(name));
    return found->second;
}

std::string weights_key(const std::string& layer, std::size_t matrix) { return format("{}_param_{}", layer, matrix); }

// `peaks` has the largest weight under each scale. ncnn2table gives a filter of zeros an infinite one.
std::vector<float> read_scales(std::istream& words, const std::vector<float>& peaks) {
    std::vector<float> scales;
    for (std::string word; words >> word;) {
        const std::optional<double> number = parse_real(word);
        require(number.has_value(), "{} is not a number such as 12.5", quote(word));
        scales.push_back(static_cast<float>(*number));
    }
    require(scales.size() == peaks.size(), "it has {} scales, but the layer takes {}", scales.size(), peaks.size());
    for (std::size_t i = 0; i < scales.size(); ++i) {
        if (peaks[i] < kNegligible) scales[i] = 1;
        require(std::isfinite(scales[i]) && scales[i] > 0, "scale {} is {}, but must be finite and above 0", i + 1,
                scales[i]);
    }
    return scales;
}

void read_record(const std::string& key, std::istream& words, const edit::EditableModel& model, const LayerNames& names,
                 Table& table) {
    const std::size_t mark = key.rfind("_param_");
    if (names.contains(key) || mark == std::string::npos) {
        const int layer = layer_named(names, key);
        require(scheme_of(model.layers[layer]) == Scheme::calibrated, "{} takes no input scale",
                edit::describe(model.layers[layer]));
        table[layer].input = read_scales(words, {1})[0];
        return;
    }
    const int layer = layer_named(names, key.substr(0, mark));
    const auto peaks = weight_peaks(model.layers[layer]);
    const int matrix = parse_int(key.substr(key.rfind('_') + 1)).value_or(-1);
    require(matrix >= 0 && matrix < std::ssize(peaks) && key == weights_key(model.layers[layer].name, matrix),
            "{} has no such matrix", edit::describe(model.layers[layer]));
    table[layer].weights.resize(peaks.size());
    table[layer].weights[matrix] = read_scales(words, peaks[matrix]);
}

// With the digits that tell one float from the next, and no exponent.
std::string record(const std::string& key, std::span<const float> scales) {
    std::string line = key;
    for (const float scale : scales) {
        line += fmt::format(" {:.{}f}", scale, std::max(1, 8 - static_cast<int>(std::floor(std::log10(scale)))));
    }
    return line + '\n';
}

}  // namespace

bool has_records(const edit::EditableLayer& layer) { return scheme_of(layer) != Scheme::none && layer.type != "Gemm"; }

Table read_table(const std::string& path, const edit::EditableModel& model) {
    const LayerNames names = names_with_records(model);
    Table table;
    std::set<std::string> seen;
    int number = 0;
    for (const std::string& line : read_lines(path)) {
        ++number;
        std::istringstream words(line);
        std::string key;
        if (!(words >> key) || (key.starts_with('#') && !names.contains(key.substr(0, key.rfind("_param_"))))) continue;
        try {
            require(seen.insert(key).second, "an earlier line has the same key");
            read_record(key, words, model, names, table);
        } catch (...) {
            rethrow_with(format("{}, line {}, record {}", quote(path), number, quote(key)));
        }
    }
    require(!table.empty(), "{} has no records", quote(path));
    std::erase_if(table, [&](const auto& entry) {
        return scheme_of(model.layers[entry.first]) == Scheme::calibrated && entry.second.input == 0;
    });
    for (const auto& [layer, scales] : table) {
        const auto missing = std::ranges::find_if(scales.weights, [](const auto& list) { return list.empty(); });
        require(!scales.weights.empty() && missing == scales.weights.end(), "{} lacks the record {}", quote(path),
                quote(weights_key(model.layers[layer].name, missing - scales.weights.begin())));
    }
    return table;
}

std::string table_text(const Table& table, const edit::EditableModel& model) {
    std::string weights, inputs;
    for (const auto& [layer, scales] : table) {
        const std::string& name = model.layers[layer].name;
        for (std::size_t i = 0; i < scales.weights.size(); ++i)
            weights += record(weights_key(name, i), scales.weights[i]);
        if (scales.input != 0) inputs += record(name, {&scales.input, 1});
    }
    return weights + inputs;
}

Table carried_over(const Table& table, const edit::EditableModel& from, const edit::EditableModel& to) {
    const LayerNames names = names_with_records(to);
    Table result;
    for (const auto& [index, scales] : table) {
        const edit::EditableLayer& source = from.layers[index];
        if (!has_records(source)) continue;
        const int layer = layer_named(names, source.name);
        std::vector<float>& list = (result[layer] = scales).weights[0];
        if (scheme_of(source) != Scheme::calibrated) continue;
        const std::vector<float> before = weight_peaks(source)[0], after = weight_peaks(to.layers[layer])[0];
        for (std::size_t i = 0; i < list.size(); ++i) {
            list[i] = after[i] < kNegligible    ? 1
                      : before[i] < kNegligible ? 31 / after[i]
                                                : list[i] * (before[i] / after[i]);
        }
    }
    return result;
}

}  // namespace dunnock::tools
