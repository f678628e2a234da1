#pragma once

#include <fstream>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "dunnock/datareader.h"

namespace dunnock {

// A file that Dunnock opened itself, and can look into.
class OpenFile : public DataReader {
public:
    static constexpr std::size_t head_bytes = 32;

    // The first bytes of a regular file, which stay unread.
    virtual std::string head() = 0;
    // Gives back what was read beyond the first `bytes`, if the caller can go on reading the file.
    virtual void stop_after(std::size_t /*bytes*/) {}
};

// A file to load. It is opened within the load, so that the Net remembers a failure to open it.
class ModelFile {
public:
    enum Content { text_graph, binary_graph, weights };

    Content content;
    const char* name;  // for messages
    std::function<std::unique_ptr<OpenFile>()> open;
    bool whole = true;  // nothing else should follow the content
};

// A file, a pipe or a device, by its UTF-8 path.
class FileReader final : public OpenFile {
public:
    explicit FileReader(const char* path);

    std::size_t read(void* buffer, std::size_t size) const override;
    std::uint64_t remaining() const override { return left_; }
    std::string head() override;

private:
    mutable std::filebuf file_;
    mutable std::uint64_t left_ = unknown_size;
};

// As ftell, which gives -1 for a pipe, and fseek.
std::int64_t position_in(std::FILE* file);
bool seek(std::FILE* file, std::int64_t offset, int origin = SEEK_SET);

// Calls `read` until it has `size` bytes or the source ends, and returns how many it has.
std::size_t read_fully(const DataReader& source, void* buffer, std::size_t size);

// Reads to the end, or until it has passed a NUL, so that weights after a text graph are not all read as well.
std::string read_text(const DataReader& source);

// What a file that starts like this is, when it is one that people pass by mistake, and what to do; otherwise null.
const char* recognise(std::string_view head);

}  // namespace dunnock
