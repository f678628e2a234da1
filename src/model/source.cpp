#include "model/source.h"

#include <array>
#include <cerrno>
#include <filesystem>

#include "core/error.h"
#include "core/limits.h"
#include "model/spelling.h"
#include "windows/system.h"

namespace dunnock {

FileReader::FileReader(const char* path) {
    require(path != nullptr, "the path is null");
#ifdef _WIN32
    const std::filesystem::path name(windows::wide_path(path));
#else
    const std::filesystem::path name(path);
#endif
    std::error_code error;
    require(!std::filesystem::is_directory(name, error), "cannot open {}: it is a folder", quote(path));
    if (file_.open(name, std::ios::in | std::ios::binary) == nullptr) {
        const std::string cause = std::generic_category().message(errno);
        fail("cannot open {}: {}", quote(path), cause);
    }
    const std::uintmax_t size = std::filesystem::file_size(name, error);
    if (!error) left_ = size;
}

std::size_t FileReader::read(void* buffer, std::size_t size) const {
    const auto count = static_cast<std::size_t>(file_.sgetn(static_cast<char*>(buffer), std::streamsize(size)));
    if (left_ != unknown_size) left_ -= std::min<std::uint64_t>(count, left_);
    return count;
}

std::string FileReader::head() {
    if (left_ == unknown_size) return {};
    std::string bytes(head_bytes, '\0');
    bytes.resize(file_.sgetn(bytes.data(), std::ssize(bytes)));
    file_.pubseekpos(0);
    return bytes;
}

// ftell's long has 32 bits on Windows.
#ifdef _WIN32
std::int64_t position_in(std::FILE* file) { return _ftelli64(file); }
bool seek(std::FILE* file, std::int64_t offset, int origin) { return _fseeki64(file, offset, origin) == 0; }
#else
std::int64_t position_in(std::FILE* file) { return std::ftell(file); }
bool seek(std::FILE* file, std::int64_t offset, int origin) {
    return std::fseek(file, static_cast<long>(offset), origin) == 0;
}
#endif

std::size_t read_fully(const DataReader& source, void* buffer, std::size_t size) {
    std::size_t done = 0;
    while (done < size) {
        const std::size_t count = source.read(static_cast<char*>(buffer) + done, size - done);
        if (count == 0 || count > size - done) break;
        done += count;
    }
    return done;
}

std::string read_text(const DataReader& source) {
    std::string text;
    std::array<char, 4096> chunk{};
    const auto append = [&](std::string_view part) {
        require(text.size() + part.size() <= limits::graph_bytes, "a graph file is limited to {} bytes",
                limits::graph_bytes);
        text += part;
        return !part.empty() && part.find('\0') == std::string_view::npos;
    };
    const bool sized = source.remaining() != DataReader::unknown_size;
    // Readers written for ncnn give text through `scan`.
    while (!sized && source.scan("%255[^\001]", chunk.data()) == 1 && append(chunk.data())) chunk.fill(0);
    if (!text.empty()) return text;
    // A reader with no size may be memory that ends at its NUL.
    while (append({chunk.data(), read_fully(source, chunk.data(), sized ? chunk.size() : 1)})) {
    }
    return text;
}

const char* recognise(std::string_view head) {
    using namespace std::string_view_literals;
    constexpr const char* wide = "text saved as UTF-16 or UTF-32; save it as UTF-8";
    constexpr const char* page = "a web page; download the raw file";
    constexpr const char* text_graph = "a text graph, which load_param reads";
    static constexpr std::pair<std::string_view, const char*> signatures[] = {
        {"7767517", text_graph},
        {"\357\273\2777767517", text_graph},
        {"\xDD\x85\x76\x00"sv, "a binary graph, which load_param_bin reads"},
        {"\377\3767\0"sv, wide},
        {"\376\377\0007"sv, wide},
        {"7\0007\0"sv, wide},
        {"version https://git-lfs", "a Git LFS pointer; fetch the real file with 'git lfs pull'"},
        {"<!DOCTYPE", page},
        {"<!doctype", page},
        {"<html", page},
        {"PK\3\4", "a zip archive, such as a PyTorch or .pnnx.bin file; pnnx makes the .ncnn.param and .ncnn.bin"},
    };
    for (const auto& signature : signatures) {
        if (head.starts_with(signature.first)) return signature.second;
    }
    return nullptr;
}

}  // namespace dunnock
