#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

namespace dunnock::test {

// The bytes of a binary graph.
inline std::string bytes_of(const std::vector<std::int32_t>& words) {
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::int32_t)};
}

class TemporaryFile {
public:
    TemporaryFile(const std::string& name, const std::string& content)
        : path_(testing::TempDir() + std::to_string(std::random_device()()) + "-" + name) {
        std::ofstream(native(), std::ios::binary) << content;
    }
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile() { std::filesystem::remove(native()); }

    const char* path() const { return path_.c_str(); }  // in UTF-8
    std::filesystem::path native() const { return std::u8string(path_.begin(), path_.end()); }

private:
    std::string path_;
};

}  // namespace dunnock::test
