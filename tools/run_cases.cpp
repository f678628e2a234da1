// Runs conformance cases with no Python, for emulators and GPU machines.
#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>

#include "cases.h"
#include "dunnock/dunnock.h"
#include "mismatch.h"
#include "model/source.h"

namespace dunnock {
namespace {

namespace fs = std::filesystem;

struct Settings {
    Option option;
    std::vector<std::string> targets;
    int every = 1, shown = 3;
};

struct Tally {
    int passed = 0, failed = 0;
};

void check(const Status& status) { require(status == Status::ok, "{}", status.message()); }

std::vector<Mat> run(const Case& test, const Option& option) {
    Net net;
    net.opt = option;
    check(net.load_param_mem(test.param.data(), test.param.size()));
    check(net.load_model_mem(test.weights.data(), test.weights.size()));
    Extractor extractor = net.create_extractor();
    for (const NamedMat& input : test.inputs) check(extractor.input(input.name.c_str(), input.mat));
    std::vector<Mat> results;
    for (const NamedMat& output : test.outputs) check(extractor.extract(output.name.c_str(), results.emplace_back()));
    return results;
}

// An int8 output may be one step off where a value fell on a rounding tie, which is rare.
bool only_ties_differ(const std::string& layer, const Mat& got, const Mat& right) {
    static const std::set<std::string> quantising{"Convolution", "ConvolutionDepthWise", "Quantize", "Requantize"};
    if (!quantising.contains(layer) || Shape::of(got) != Shape::of(right)) return false;
    std::size_t differing = 0;
    for (std::size_t i = 0; i < right.total(); ++i) {
        const float gap = std::abs(got[i] - right[i]);
        if (right[i] != std::round(right[i]) || (gap != 0 && gap != 1)) return false;
        differing += gap != 0 ? 1 : 0;
    }
    return differing <= 1 + right.total() / 1000;
}

// Reduced precision is judged on the whole tensor, since single elements may cancel to near zero.
std::string excess_error(const Mat& got, const Mat& right, Precision precision) {
    if (Shape::of(got) != Shape::of(right)) return mismatch(got, right, 0);
    double difference = 0, size = 0;
    for (std::size_t i = 0; i < right.total(); ++i) {
        difference += std::pow(double{got[i]} - right[i], 2);
        size += std::pow(double{right[i]}, 2);
    }
    const double error = std::sqrt(difference / std::max(size, 1e-24));
    return error <= (precision == Precision::fp16 ? 1e-2 : 5e-2) ? "" : format("has relative error {}", error);
}

std::string fault_of(const Case& test, const Option& option) try {
    const std::vector<Mat> results = run(test, option);
    for (std::size_t i = 0; i < results.size(); ++i) {
        const Mat got = converted(results[i]), right = converted(test.outputs[i].mat);
        const bool exact = option.precision == Precision::fp32;
        if (exact && only_ties_differ(test.layer, got, right)) continue;
        const std::string why =
            exact ? mismatch(got, right, test.tolerance) : excess_error(got, right, option.precision);
        if (!why.empty()) return test.outputs[i].name + " " + why;
    }
    return {};
} catch (const Error& error) {
    return error.what();
}

std::string describe(const Case& test) {
    std::string text = test.param.substr(0, test.param.find_last_not_of("\r\n") + 1);
    text = text.substr(text.rfind('\n') + 1) + "\n     on";
    for (const NamedMat& input : test.inputs) text += " " + to_text(Shape::of(input.mat));
    return text;
}

void run_file(const fs::path& path, const Settings& settings, Tally& total) try {
    const FileReader file(path.string().c_str());
    Tally tally;
    std::string details;
    for (int index = 0; file.remaining() > 0; ++index) {
        const Case test = read_case(file);
        if (index % settings.every != 0) continue;
        const std::string fault = fault_of(test, settings.option);
        ++(fault.empty() ? tally.passed : tally.failed);
        if (!fault.empty() && tally.failed <= settings.shown)
            details += format("  #{} {}: {}\n", index, describe(test), fault);
    }
    if (tally.failed > 0) {
        std::cout << format("{}: {} of {} fail\n", path.stem().string(), tally.failed, tally.passed + tally.failed)
                  << details << std::flush;
    }
    total.passed += tally.passed, total.failed += tally.failed;
} catch (...) {
    rethrow_with(path.string());
}

// Each target is a file, a folder, or a layer type that narrows the folders.
std::set<fs::path> find_files(const std::vector<std::string>& targets) {
    std::set<fs::path> named, listed;
    std::vector<std::string> layers;
    for (const std::string& target : targets) {
        if (fs::is_directory(target)) {
            for (const fs::directory_entry& entry : fs::directory_iterator(target)) {
                if (entry.path().extension() == ".cases") listed.insert(entry.path());
            }
        } else if (fs::exists(target)) {
            named.insert(target);
        } else {
            layers.push_back(target);
        }
    }
    if (layers.empty()) named.merge(listed);
    for (const std::string& layer : layers) {
        const auto matches = [&](const fs::path& path) { return path.stem() == layer; };
        require(std::any_of(listed.begin(), listed.end(), matches),
                "'{}' is not a file or a folder, and no folder given has cases for a layer of that name", layer);
        std::copy_if(listed.begin(), listed.end(), std::inserter(named, named.end()), matches);
    }
    return named;
}

template <typename Enum>
void add_choice(CLI::App& app, const char* flag, Enum& value, std::initializer_list<Enum> choices, const char* help) {
    std::map<std::string, Enum> by_name;
    for (const Enum choice : choices) by_name[name_of(choice)] = choice;
    app.add_option_function<std::string>(
           flag, [&value, by_name](const std::string& name) { value = by_name.at(name); }, help)
        ->check(CLI::IsMember(by_name))
        ->default_str(name_of(value));
}

int run_cases(int argc, char** argv) {
    Settings settings;
    CLI::App app("Runs .cases files, and exits with 1 unless every case passes.");
    app.add_option("targets", settings.targets, "Files, folders, and layer types to pick from the folders")->required();
    add_choice(app, "--backend", settings.option.backend,
               {Backend::automatic, Backend::reference, Backend::cpu, Backend::vulkan, Backend::cuda}, "Where to run");
    add_choice(app, "--precision", settings.option.precision, {Precision::fp32, Precision::fp16, Precision::bf16},
               "The lowest precision allowed");
    app.add_option("--threads", settings.option.num_threads, "Threads")
        ->check(CLI::Range(1, 256))
        ->capture_default_str();
    app.add_option("--device", settings.option.device_index, "Which GPU")->capture_default_str();
    app.add_option("--every", settings.every, "Run one case in this many")->check(CLI::Range(1, INT32_MAX));
    app.add_option("--show", settings.shown, "Failures to print for each file")->capture_default_str();
    CLI11_PARSE(app, argc, argv);

    set_log_handler([](LogLevel /*level*/, const char* /*message*/) {});
    Tally total;
    for (const fs::path& path : find_files(settings.targets)) run_file(path, settings, total);
    std::cout << format("conformance: {} passed, {} failed\n", total.passed, total.failed);
    return total.failed > 0 || total.passed == 0 ? 1 : 0;
}

}  // namespace
}  // namespace dunnock

int main(int argc, char** argv) try { return dunnock::run_cases(argc, argv); } catch (const std::exception& error) {
    std::cerr << "run_cases: " << error.what() << '\n';
    return 2;
}
