#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "dunnock/net.h"
#include "timing/workload.h"

// Failures are thrown.
namespace dunnock::tools {

struct ModelPaths {
    std::string param, bin;
};

// The pair that `path` names: its .param, its .bin, or what the two names share. Neither need exist.
ModelPaths find_model(const std::string& path);

using bench::check;

// Loads a text or binary graph, and the weights. A model that has none needs no .bin.
void load_graph(Net& net, const ModelPaths& paths);
void load_net(Net& net, const ModelPaths& paths);

std::string read_file(const std::string& path);
// Every line of a text file, less its byte-order mark, line ends and outer spaces. Blank ones stay, empty.
std::vector<std::string> read_lines(const std::string& path);

// Whether `path` ends so, in any case. `extension` is in lower case, with its dot.
bool has_extension(const std::string& path, std::string_view extension);

// A file that appears whole at `commit`, or not at all. Make it before the long work, so that a mistake shows early.
// A device or a pipe is written to as it is.
class OutputFile {
public:
    // Refuses a path that is one of `inputs`, under any name, or that of another OutputFile.
    OutputFile(const std::string& path, const std::vector<std::string>& inputs);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    const std::string& path() const { return path_; }
    std::FILE* stream() { return file_; }
    void write(const void* data, std::size_t size);
    void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }
    // With several files, write them all and then commit each.
    void commit();

private:
    void discard();

    std::string path_, target_, temporary_;
    std::FILE* file_ = nullptr;
};

}  // namespace dunnock::tools
