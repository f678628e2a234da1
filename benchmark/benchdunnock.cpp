#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/error.h"
#include "model/source.h"
#include "models/architectures.h"
#include "models/seeded_weights.h"
#include "models/shapes.h"
#include "models/values.h"
#include "report.h"

namespace dunnock::bench {
namespace {

std::vector<NamedGraph> chosen_graphs(const Settings& settings) {
    std::vector<NamedGraph> builtin = builtin_graphs(), chosen;
    for (const std::string& name : settings.models) {
        const auto found =
            std::find_if(builtin.begin(), builtin.end(), [&](const auto& graph) { return graph.name == name; });
        require(found != builtin.end(), "no built-in graph is named '{}'; see --list, or give a file with --param",
                name);
        chosen.push_back(*found);
    }
    if (!settings.param.empty()) chosen.push_back({settings.param, "", read_text(FileReader(settings.param.c_str()))});
    return chosen.empty() ? builtin : chosen;
}

void write_file(const std::filesystem::path& path, const DataReader& source) {
    std::ofstream file(path, std::ios::binary);
    std::vector<char> chunk(1 << 20);
    while (const std::size_t size = source.read(chunk.data(), chunk.size())) {
        file.write(chunk.data(), static_cast<std::streamsize>(size));
    }
    require(static_cast<bool>(file.flush()), "cannot write {}", path.string());
}

void export_graph(const NamedGraph& graph, const std::filesystem::path& folder) {
    std::filesystem::path path = folder / std::filesystem::path(graph.name).filename();
    // A user's folder may hold the trained weights of the very same graph.
    for (const char* extension : {".param", ".bin"}) {
        require(!exists(path.replace_extension(extension)), "{} exists already, so it was left as it is",
                path.string());
    }
    check(Net().load_param_mem(graph.text.data(), graph.text.size()));
    create_directories(folder);
    write_file(path, SeededWeights(graph.text));
    const auto* text = reinterpret_cast<const unsigned char*>(graph.text.data());
    write_file(path.replace_extension(".param"), DataReaderFromMemory(text, graph.text.size()));
}

std::vector<Mat> input_shapes(const Net& net, const std::string& text, std::vector<Mat> given) {
    if (given.empty()) given = declared_shapes(net, read_text_graph(text, "the graph"));
    std::string names;
    for (const char* name : net.input_names()) names += format("{}'{}'", names.empty() ? "" : ", ", name);
    require(given.size() == net.input_indexes().size(), "expected one shape for each input ({}), but found {}", names,
            given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
        require(given[i].dims > 0,
                "the graph gives no size for input '{}'; add --shape [w,h,c], with one group for each input",
                net.input_names()[i]);
    }
    return given;
}

Workload load_workload(Net& net, const NamedGraph& graph, const Settings& settings) {
    net.opt = settings.option;
    check(net.load_param_mem(graph.text.data(), graph.text.size()));
    std::vector<Feed> inputs;
    for (const Mat& shape : input_shapes(net, graph.text, settings.shapes)) {
        inputs.push_back({net.input_indexes()[inputs.size()], seeded_input(shape, settings.batch)});
    }
    check(settings.weights.empty() ? net.load_model(SeededWeights(graph.text))
                                   : net.load_model(settings.weights.c_str()));
    return {net, std::move(inputs)};
}

Result measure(const NamedGraph& graph, const Settings& settings) {
    Result result;
    result.name = graph.name;
    try {
        Net net;
        const Workload workload = load_workload(net, graph, settings);
        if (settings.cooling_down) std::this_thread::sleep_for(std::chrono::seconds(10));
        if (!workload.warm_up()) log(LogLevel::warning, graph.name + " gives NaN or infinity, which may skew its time");
        result.timing = workload.time(settings.loops);
        if (settings.profile) result.steps = workload.profile(settings.loops);
    } catch (const std::exception& error) {
        result.error = error.what();
    }
    return result;
}

int run(const Settings& settings) {
    const std::vector<NamedGraph> graphs = chosen_graphs(settings);
    if (settings.list) {
        for (const NamedGraph& graph : graphs) fmt::print("{:<22}{}\n", graph.name, graph.description);
        return 0;
    }
    if (!settings.export_folder.empty()) {
        for (const NamedGraph& graph : graphs) export_graph(graph, settings.export_folder);
        return 0;
    }
    if (const Status bound = settings.powersave != 0 ? set_cpu_powersave(settings.powersave) : Status(); bound != 0)
        fmt::print(stderr, "benchdunnock: {}\n", bound.message());
    print_header(settings);
    std::vector<Result> results;
    for (const NamedGraph& graph : graphs) print_result(results.emplace_back(measure(graph, settings)));
    if (settings.json) print_json(settings, results);
    return std::all_of(results.begin(), results.end(), [](const Result& result) { return result.error.empty(); }) ? 0
                                                                                                                  : 1;
}

// An error is printed once, where its status is checked.
void print_warning(LogLevel level, const char* message) {
    if (level == LogLevel::warning) fmt::print(stderr, "benchdunnock: {}\n", message);
}

}  // namespace
}  // namespace dunnock::bench

int main(int argc, char** argv) try {
    dunnock::bench::Settings settings;
    if (const auto status = parse_arguments(argc, argv, settings)) return *status;
    dunnock::set_log_handler(dunnock::bench::print_warning);
    return dunnock::bench::run(settings);
} catch (const std::exception& error) {
    fmt::print(stderr, "benchdunnock: {}\n", error.what());
    return 1;
}
