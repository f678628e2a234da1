#include "common/files.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "common/console.h"
#include "model/source.h"
#include "model/spelling.h"

namespace dunnock::tools {

ModelPaths find_model(const std::string& path) {
    const auto less = [&](std::string_view end) { return path.substr(0, path.size() - end.size()); };
    for (const std::string_view end : {".param.bin", ".param"}) {
        if (has_extension(path, end)) return {path, less(end) + ".bin"};
    }
    if (has_extension(path, ".bin")) return {less(".bin") + ".param", path};
    std::error_code ignored;
    if (std::filesystem::exists(path + ".param", ignored)) return {path + ".param", path + ".bin"};
    return {path, std::filesystem::path(path).replace_extension(".bin").string()};
}

void load_graph(Net& net, const ModelPaths& paths) {
    const char* path = paths.param.c_str();
    check(has_extension(paths.param, ".param.bin") ? net.load_param_bin(path) : net.load_param(path));
}

void load_net(Net& net, const ModelPaths& paths) {
    load_graph(net, paths);
    std::error_code ignored;
    if (!std::filesystem::exists(paths.bin, ignored) && net.load_model_mem("", 0) == Status::ok) return;
    check(net.load_model(paths.bin.c_str()));
}

std::string read_file(const std::string& path) {
    const FileReader file(path.c_str());
    std::string bytes;
    // One more than the size, so that the first read finds the end.
    std::size_t chunk = file.remaining() == DataReader::unknown_size ? 1 << 16 : file.remaining() + 1;
    for (std::size_t size = 0; size == bytes.size(); chunk = size) {
        bytes.resize(size + chunk);
        size += read_fully(file, bytes.data() + size, chunk);
        if (size < bytes.size()) return bytes.erase(size);
    }
    return bytes;
}

std::vector<std::string> read_lines(const std::string& path) {
    const std::string bytes = read_file(path);
    require(bytes.find('\0') == std::string::npos, "{} is binary, or text saved as UTF-16; save it as UTF-8",
            quote(path));
    std::string_view text = bytes;
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::vector<std::string> lines;
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(line.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
        line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
        lines.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    }
    return lines;
}

bool has_extension(const std::string& path, std::string_view extension) {
    return path.size() >= extension.size() &&
           std::equal(extension.rbegin(), extension.rend(), path.rbegin(),
                      [](char wanted, unsigned char found) { return wanted == std::tolower(found); });
}

}  // namespace dunnock::tools
