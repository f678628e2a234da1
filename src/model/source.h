#pragma once

#include <fstream>
#include <string>
#include <string_view>

#include "dunnock/datareader.h"

namespace dunnock {

// A file, a pipe or a device, by its UTF-8 path.
class FileReader final : public DataReader {
public:
    explicit FileReader(const char* path);

    std::size_t read(void* buffer, std::size_t size) const override;
    std::uint64_t remaining() const override { return left_; }
    // The first bytes of a regular file, which stay unread.
    std::string head();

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
