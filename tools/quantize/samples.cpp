#include "quantize/samples.h"

#include <algorithm>
#include <filesystem>

#include "common/console.h"
#include "common/inputs.h"
#include "model/spelling.h"

namespace dunnock::tools {
namespace {

std::vector<std::string> files_under(const std::string& folder) {
    std::vector<std::string> files, strays;
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
        // Such as thumbnails, and the ._photo.jpg that macOS leaves beside photo.jpg.
        if (entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (!entry->is_directory()) {
            (is_input_file(entry->path().string()) ? files : strays).push_back(entry->path().string());
        }
    }
    require(!files.empty(), "the folder {} has no .png, .jpg, .jpeg or .npy file", quote(folder));
    if (!strays.empty()) {
        warn(format("skipping {} of the files in {}, such as {}: not .png, .jpg, .jpeg or .npy", strays.size(),
                    quote(folder), quote(strays[0])));
    }
    std::ranges::sort(files);
    return files;
}

std::vector<std::string> files_of(const std::string& source) {
    require(std::filesystem::exists(source), "there is no folder or file {}", quote(source));
    if (std::filesystem::is_directory(source)) return files_under(source);
    if (is_input_file(source)) return {source};
    std::vector<std::string> files = read_lines(source);
    std::erase(files, "");
    require(!files.empty(), "the list {} is empty", quote(source));
    return files;
}

}  // namespace

Samples::Samples(const std::vector<std::string>& sources, Preprocess preprocess, const ModelPaths& model)
    : preprocess_(std::move(preprocess)) {
    if (sources.empty()) return;
    Net graph;
    load_graph(graph, model);
    inputs_.assign(graph.input_names().begin(), graph.input_names().end());
    shapes_ = declared_shapes(graph, model);
    require(sources.size() <= inputs_.size(), "--samples is given {} times, but the model's inputs number {}",
            sources.size(), inputs_.size());
    for (const std::string& source : sources) {
        files_.push_back(files_of(source));
        require(files_.back().size() == files_[0].size(),
                "each input needs as many samples, but {} has {} and {} has {}", quote(sources[0]), files_[0].size(),
                quote(source), files_.back().size());
    }
}

std::vector<std::string> Samples::files() const {
    std::vector<std::string> all;
    for (const auto& list : files_) all.insert(all.end(), list.begin(), list.end());
    return all;
}

void Samples::for_each(const std::string& title, int limit, const std::vector<const Net*>& nets,
                       const std::function<void(std::vector<Extractor>&)>& use) const {
    const std::int64_t count = std::min(limit, size());
    Progress progress(title, count);
    for (std::int64_t turn = 0; turn < count; ++turn, progress.advance()) {
        const std::int64_t sample = turn * size() / count;
        std::vector<Extractor> runs;
        runs.reserve(nets.size());
        for (const Net* net : nets) runs.push_back(net->create_extractor());
        for (std::size_t input = 0; input < files_.size(); ++input) {
            const Mat value = load_input(files_[input][sample], preprocess_, shapes_[input]);
            for (Extractor& run : runs) check(run.input(inputs_[input].c_str(), value));
        }
        try {
            use(runs);
        } catch (...) {
            rethrow_with(format("on the sample {}", quote(files_[0][sample])));
        }
    }
}

}  // namespace dunnock::tools
