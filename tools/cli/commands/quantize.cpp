#include "quantize/quantize.h"

#include <fmt/core.h>

#include "cli/flags.h"
#include "common/console.h"

namespace dunnock::tools {
namespace {

std::string stored_form(const LayerReport& layer, const QuantizeSettings& settings) {
    if (!layer.reason.empty()) return "float";
    return settings.bits == 0 || layer.type == "Embed" ? "int8" : fmt::format("{}-bit", settings.bits);
}

Json describe_quantized(const QuantizeReport& report, const QuantizeSettings& settings) {
    Json layers = Json::array(), outputs = Json::array();
    for (const LayerReport& layer : report.layers) {
        Json entry{{"name", layer.name}, {"type", layer.type}, {"stored", stored_form(layer, settings)}};
        if (!layer.reason.empty()) entry["reason"] = layer.reason;
        if (layer.error) entry["error"] = *layer.error;
        if (layer.sensitivity) entry["sensitivity"] = *layer.sensitivity;
        layers.push_back(entry);
    }
    for (const auto& [name, error] : report.output_errors) outputs.push_back({{"name", name}, {"error", error}});
    return {
        {"param", settings.output},  {"bin", report.weights_path},
        {"samples", report.samples}, {"weight_bytes", {{"before", report.bytes_before}, {"after", report.bytes_after}}},
        {"layers", layers},          {"outputs", outputs}};
}

void print_quantized(const QuantizeReport& report, const QuantizeSettings& settings) {
    std::size_t width = 5;
    for (const LayerReport& layer : report.layers) width = std::max(width, layer.name.size());
    const auto print_row = [&](const std::string& name, const std::string& type, const std::string& stored,
                               const std::string& error, const std::string& sensitivity, const std::string& note) {
        const std::string row = fmt::format("{:<{}}  {:<20}  {:<6} {:>7} {:>{}} {}", name, width, type, stored, error,
                                            sensitivity, settings.float_worst > 0 ? 12 : 1, note);
        fmt::print("{}\n", row.substr(0, row.find_last_not_of(' ') + 1));
    };
    const auto percent = [](std::optional<double> error) { return error ? fmt::format("{:.2f}%", 100 * *error) : ""; };
    print_row("layer", "type", "stored", report.samples > 0 ? "error" : "",
              settings.float_worst > 0 ? "sensitivity" : "", "");
    for (const LayerReport& layer : report.layers) {
        print_row(layer.name, layer.type, stored_form(layer, settings), percent(layer.error),
                  percent(layer.sensitivity), layer.reason);
    }
    fmt::print("\n");
    if (report.samples > 0) fmt::print("samples: {}\n", report.samples);
    for (const auto& [name, error] : report.output_errors) fmt::print("error of {}: {}\n", name, percent(error));
    fmt::print("weight bytes: {} -> {}\nwrote {} and {}\n", report.bytes_before, report.bytes_after, settings.output,
               report.weights_path);
}

}  // namespace

void add_quantize(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("quantize", "Make an int8 model, or one with 4, 6 or 8-bit block weights");
    const auto settings = std::make_shared<QuantizeSettings>();
    const auto json = std::make_shared<bool>();
    add_model_flags(command, settings->model);
    command.add_option("-o,--output", settings->output, "The new .param; its .bin goes beside it")
        ->required()
        ->type_name("FILE");
    const auto repeatable = [&](const char* flag, std::vector<std::string>& list, const char* type, const char* help) {
        return command.add_option(flag, list, help)->allow_extra_args(false)->type_name(type);
    };
    CLI::Option* samples = repeatable("--samples", settings->samples, "PATH",
                                      "A folder of images or .npy arrays, or a list of them; once for each input");
    CLI::Option* table =
        command.add_option("--table", settings->table, "Take the scales from a table in ncnn's format")
            ->type_name("FILE");
    CLI::Option* table_output =
        command.add_option("--write-table", settings->table_output, "Save the scales as such a table")
            ->type_name("FILE");

    static const std::map<std::string, Method> methods{
        {"mse", Method::mse}, {"kl", Method::kl}, {"percentile", Method::percentile}, {"minmax", Method::minmax}};
    CLI::Option* method =
        command
            .add_option_function<std::string>(
                "--method", [settings](const std::string& name) { settings->method = methods.at(name); },
                "How the samples set each input's range (default: mse)")
            ->transform(CLI::IsMember(methods, CLI::ignore_case))
            ->needs(samples)
            ->excludes(table);
    CLI::Option* percentile =
        command.add_option("--percentile", settings->percentile, "The share that --method percentile leaves unclipped")
            ->check(CLI::Range(50.0, 100.0))
            ->capture_default_str();
    command.add_option("--float-worst", settings->float_worst, "Leave this many of the most sensitive layers in float")
        ->check(CLI::NonNegativeNumber)
        ->needs(samples);
    repeatable("--float", settings->float_layers, "LAYER", "Leave this layer in float; may be repeated");
    repeatable("--keep", settings->kept_blobs, "BLOB", "An inner blob that you feed or extract; may be repeated");
    CLI::Option* bits = command.add_option("--bits", settings->bits, "Block weights for Gemm and attention, not int8")
                            ->check(CLI::IsMember({4, 6, 8}))
                            ->excludes(table, table_output, method);
    command.add_option("--block", settings->block, "The weights that share a scale")
        ->check(CLI::IsMember({32, 64, 128}))
        ->capture_default_str()
        ->needs(bits);
    add_threads_flag(command, settings->option);
    add_json_flag(command, *json);
    add_preprocess_flags(command, settings->preprocess);
    command.footer(
        "Convolutions and InnerProduct need --samples or --table. Other layers need neither.\n"
        "With --samples, the error of each layer and output is reported.\n\n"
        "Examples:\n"
        "  dunnock quantize net.param -o int8.param --samples photos --size 224 --norm 1/255\n"
        "  dunnock quantize net.param -o int8.param --table net.table\n"
        "  dunnock quantize decoder.param -o small.param --bits 4");
    command.callback([settings, json, percentile] {
        if (*percentile && settings->method != Method::percentile) {
            throw UsageError("--percentile needs --method percentile");
        }
        const QuantizeReport report = quantize_files(*settings);
        *json ? print_json(describe_quantized(report, *settings)) : print_quantized(report, *settings);
    });
}

}  // namespace dunnock::tools
