#include "settings.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "engine_flags.h"

namespace dunnock::bench {
namespace {

constexpr const char* footer = R"(benchncnn's arguments work as they are, and each may be left out:
  benchdunnock [loop count] [num threads] [powersave] [gpu device] [cooling down] [param=FILE] [shape=SHAPES]

Examples:
  benchdunnock mobilenet_v2 resnet18 --threads 1
  benchdunnock --param model.param --shape [224,224,3] --profile
  benchdunnock 8 4 0 -1 0 param=model.param shape=[224,224,3])";

std::optional<int> to_int(std::string_view text) {
    int value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// "[w,h,c],[w,h]". A single shape needs no brackets.
std::vector<Mat> parse_shapes(std::string text) {
    const auto mistake = CLI::ValidationError(
        "shape", fmt::format("expected one to four positive extents for each input, innermost first, such as "
                             "[224,224,3] or [224,224,3],[10], but found '{}'",
                             text));
    std::erase(text, ' ');
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    std::vector<Mat> shapes;
    for (const std::string& group : CLI::detail::split(CLI::detail::find_and_replace(text, "],[", ";"), ';')) {
        std::vector<int> e;
        for (const std::string& item : CLI::detail::split(group, ',')) e.push_back(to_int(item).value_or(0));
        if (e.empty() || e.size() > 4 || *std::min_element(e.begin(), e.end()) < 1) throw mistake;
        shapes.push_back(e.size() == 1   ? Mat(e[0], nullptr)
                         : e.size() == 2 ? Mat(e[0], e[1], nullptr)
                         : e.size() == 3 ? Mat(e[0], e[1], e[2], nullptr)
                                         : Mat(e[0], e[1], e[2], e[3], nullptr));
        if (shapes.back().dims == 0) throw CLI::ValidationError("shape", fmt::format("[{}] is too large", group));
    }
    return shapes;
}

// Gives a flag the value that benchncnn's form has for it, through the flag's own checks.
void forward_to(CLI::App& app, const char* flag, const std::string& value) {
    CLI::Option* option = app.get_option(flag);
    if (option->count() > 0) throw CLI::ValidationError(flag, "given twice, once in benchncnn's form");
    option->add_result(value)->run_callback();
}

void apply_number(CLI::App& app, int position, int value, Settings& settings) {
    enum Position { loops, threads, powersave, gpu_device, cooling_down };
    switch (position) {
        case loops: return forward_to(app, "--loops", std::to_string(value));
        case threads: return forward_to(app, "--threads", std::to_string(value));
        case powersave:
            if (value < 0 || value > 2)
                throw CLI::ValidationError("powersave", "it is 0 (all cores), 1 (little) or 2 (big)");
            settings.powersave = value;
            return;
        case gpu_device:
            if (value < 0) return;
            if (settings.option.backend != Backend::cuda) settings.option.backend = Backend::vulkan;
            return forward_to(app, "--device", std::to_string(value));
        case cooling_down: settings.cooling_down = value != 0; return;
        default: throw CLI::ValidationError(std::to_string(value), "benchncnn's form has only five numbers");
    }
}

void apply_words(CLI::App& app, const std::vector<std::string>& words, Settings& settings) {
    int position = 0;
    for (const std::string& word : words) {
        const std::string value = word.substr(word.find('=') + 1);
        if (const auto number = to_int(word)) {
            apply_number(app, position++, *number, settings);
        } else if (word.starts_with("param=")) {
            forward_to(app, "--param", value);
        } else if (word.starts_with("shape=")) {
            forward_to(app, "--shape", value);
        } else if (value != word) {
            throw CLI::ValidationError(word, "the keys are param= and shape=");
        } else {
            settings.models.push_back(word);
        }
    }
    if (!settings.weights.empty() && settings.param.empty()) throw CLI::RequiresError("--weights", "--param");
    if (!settings.weights.empty() && !settings.models.empty()) throw CLI::ExcludesError("--weights", "built-in graphs");
}

}  // namespace

std::optional<int> parse_arguments(int argc, char** argv, Settings& settings) {
    CLI::App app("Times inference on built-in graphs or on your own.", "benchdunnock");
    Option& option = settings.option;
    std::vector<std::string> words;
    app.footer(footer);
    app.add_option("models", words, "Built-in graphs to run (default: all)");
    app.add_flag("--list", settings.list, "List the built-in graphs");
    app.add_option("--param", settings.param, "Run this .param instead")->type_name("FILE");
    app.add_option("--weights", settings.weights, "Its .bin (default: seeded weights)")->type_name("FILE");
    app.add_option_function<std::string>(
           "--shape", [&](const std::string& text) { settings.shapes = parse_shapes(text); },
           "[w,h,c],[w,h],... for the inputs in order (default: the sizes in the graph)")
        ->type_name("SHAPES");
    app.add_option("--batch", settings.batch, "Samples in each run")
        ->check(CLI::Range(1, 1 << 16))
        ->capture_default_str();
    app.add_option("--loops", settings.loops, "Timed runs of each graph")
        ->check(CLI::Range(1, 1 << 24))
        ->capture_default_str();
    add_engine_flags(app, option);
    app.add_flag("--profile", settings.profile, "Also time each step and each kernel");
    app.add_flag("--json", settings.json, "Write the results to stdout as JSON");
    app.add_option("--export", settings.export_folder,
                   "Write the graphs and their seeded weights there, and run nothing")
        ->type_name("DIR");
    try {
        app.parse(argc, argv);
        apply_words(app, words, settings);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    return std::nullopt;
}

}  // namespace dunnock::bench
