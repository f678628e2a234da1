#include "quantize/quantize.h"

#include <algorithm>

#include "common/console.h"
#include "model/layer_arrays.h"
#include "model/model_files.h"
#include "model/spelling.h"
#include "optimize/layer_kinds.h"
#include "optimize/optimize.h"
#include "quantize/measure.h"
#include "quantize/table.h"

namespace dunnock::tools {
namespace {

using edit::EditableLayer;
using edit::EditableModel;

void check_model(const EditableModel& model, const QuantizeSettings& settings) {
    for (const EditableLayer& layer : model.layers) {
        if (is_quantized(layer)) fail("{} is already quantised; start from the float model", edit::describe(layer));
    }
    for (const std::string& name : settings.float_layers) {
        const auto matches = [&](const EditableLayer& layer) {
            return layer.name == name && scheme_of(layer) != Scheme::none;
        };
        require(std::ranges::any_of(model.layers, matches),
                "--float: the model has no layer {} that could be quantised", quote(name));
    }
}

// Decides on each layer of a folded model. It holds that model in float, and shares its arrays with the quantised one.
class Quantizer {
public:
    Quantizer(const QuantizeSettings& settings, const Samples& samples, EditableModel model)
        : settings_(settings), source_(std::move(model)) {
        if (samples.size() != 0) meter_.emplace(source_, samples, settings.option);
        for (int index = 0; index < std::ssize(source_.layers); ++index) {
            const EditableLayer& layer = source_.layers[index];
            if (scheme_of(layer) != Scheme::none) layers_[index] = {layer.name, layer.type, obstacle(layer), {}, {}};
        }
    }

    const EditableModel& source() const { return source_; }
    const Table& table() const { return table_; }

    void take_scales(const Table& table) {
        for (const int index : chosen()) {
            if (table.contains(index)) {
                table_[index] = table.at(index);
            } else if (has_records(source_.layers[index])) {
                keep_float(index, "the table leaves it out");
            }
        }
    }

    void calibrate() {
        std::vector<int> layers = chosen();
        std::erase_if(layers, [&](int index) { return scheme_of(source_.layers[index]) != Scheme::calibrated; });
        if (!meter_) {
            for (const int index : layers) keep_float(index, "it needs --samples or --table");
            return;
        }
        for (const auto& [index, range] : meter_->input_ranges(layers, settings_.method, settings_.percentile)) {
            if (range.threshold == 0) {
                keep_float(index, "its input is 0 in every sample");
            } else if (edit::is_convolution(source_.layers[index]) && range.rank != 3) {
                keep_float(index, "its input is not an image, which ncnn misreads in int8");
            } else {
                table_[index].input = 127 / range.threshold;
            }
        }
    }

    EditableModel finish(QuantizeReport& report) {
        model_ = source_;
        store_weights();
        if (settings_.float_worst > 0) keep_worst_in_float();
        if (meter_) {
            const Errors errors = meter_->errors(model_);
            for (const auto& [index, error] : errors.layers) layers_[index].error = error;
            report.output_errors = errors.outputs;
        }
        // This changes no result: a layer's codes are the same whichever side makes them.
        hand_codes_on(model_, settings_.kept_blobs);
        for (const auto& entry : layers_) report.layers.push_back(entry.second);
        return std::move(model_);
    }

private:
    bool takes_blocks(const EditableLayer& layer) const {
        return settings_.bits != 0 && scheme_of(layer) != Scheme::lookup;
    }

    std::string obstacle(const EditableLayer& layer) const {
        if (std::ranges::count(settings_.float_layers, layer.name) != 0) return "--float names it";
        return takes_blocks(layer) ? block_obstacle(layer) : int8_obstacle(layer);
    }

    std::vector<int> chosen() const {
        std::vector<int> indices;
        for (const auto& [index, layer] : layers_) {
            if (layer.reason.empty()) indices.push_back(index);
        }
        return indices;
    }

    void keep_float(int index, const char* reason) {
        layers_[index].reason = reason;
        table_.erase(index);
    }

    void store_weights() {
        require(!layers_.empty(), "the model has no layer that could be quantised");
        const std::vector<int> indices = chosen();
        const LayerReport& first = layers_.begin()->second;
        require(!indices.empty(), "no layer can be quantised; for the first, {}: {}", quote(first.name), first.reason);
        Progress progress("quantising", std::ssize(indices));
        for (const int index : indices) {
            EditableLayer& layer = model_.layers[index];
            if (takes_blocks(layer)) {
                store_blocks(layer, settings_.bits, settings_.block);
            } else {
                Scales& scales = table_[index];
                if (scales.weights.empty()) scales.weights = weight_scales(layer);
                store_int8(layer, scales);
            }
            // Only the measurements and the table need the float weights again.
            if (!meter_ && !has_records(layer)) source_.layers[index].arrays.clear();
            progress.advance();
        }
    }

    void keep_worst_in_float() {
        std::vector<int> order = chosen();
        require(settings_.float_worst < std::ssize(order),
                "--float-worst {} would leave none of the {} layers quantised", settings_.float_worst, order.size());
        const LayerValues sensitivities = meter_->sensitivities(model_);
        for (const auto& [index, value] : sensitivities) layers_[index].sensitivity = value;
        std::ranges::stable_sort(order, [&](int a, int b) { return sensitivities.at(a) > sensitivities.at(b); });
        for (const int index : std::span(order).first(settings_.float_worst)) {
            keep_float(index, "it is among the most sensitive");
            model_.layers[index] = source_.layers[index];
        }
    }

    const QuantizeSettings& settings_;
    EditableModel source_, model_;
    std::optional<Meter> meter_;
    std::map<int, LayerReport> layers_;
    Table table_;
};

}  // namespace

QuantizeReport quantize_files(const QuantizeSettings& settings) {
    const Samples samples(settings.samples, settings.preprocess, settings.model);
    std::vector<std::string> inputs = samples.files();
    inputs.insert(inputs.end(), {settings.model.param, settings.model.bin, settings.table});
    edit::ModelOutput output(settings.output, inputs);
    std::optional<OutputFile> table_file;
    if (!settings.table_output.empty()) table_file.emplace(settings.table_output, inputs);

    EditableModel folded = edit::read_model(settings.model);
    check_model(folded, settings);
    QuantizeReport report{{}, {}, samples.size(), edit::weight_bytes(folded), 0, output.weights_path()};
    // A table describes the model as it was given, so that ncnn's tools agree on what it means.
    const EditableModel given = table_file || !settings.table.empty() ? folded : EditableModel();
    const Table table = settings.table.empty() ? Table() : read_table(settings.table, given);
    // A BatchNorm or an activation between two layers would stop them from handing codes on.
    if (settings.bits == 0) edit::simplify(folded, settings.kept_blobs);

    Quantizer quantizer(settings, samples, std::move(folded));
    if (settings.table.empty()) {
        quantizer.calibrate();
    } else {
        quantizer.take_scales(carried_over(table, given, quantizer.source()));
    }
    const EditableModel result = quantizer.finish(report);
    report.bytes_after = edit::weight_bytes(result);
    if (table_file) table_file->write(table_text(carried_over(quantizer.table(), quantizer.source(), given), given));
    output.commit(result);
    if (table_file) table_file->commit();
    return report;
}

}  // namespace dunnock::tools
