#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "dunnock/export.h"

namespace dunnock {

// A source of bytes. Derive from it to load from an archive or from encrypted files; `read` alone is enough.
class DUNNOCK_API DataReader {
public:
    static constexpr std::uint64_t unknown_size = UINT64_MAX;

    virtual ~DataReader() = default;

    // Reads one item of text as scanf does, and returns 1 for success.
    virtual int scan(const char* format, void* item) const;
    // Returns the number of bytes read, which is 0 only at the end.
    virtual std::size_t read(void* buffer, std::size_t size) const;
    // Lends the next `size` bytes until the load returns, and returns `size`; or returns 0 and consumes nothing.
    virtual std::size_t reference(std::size_t size, const void** buffer) const;
    // The bytes left. When it is known, an array that is too large is refused before any memory is reserved for it.
    virtual std::uint64_t remaining() const { return unknown_size; }
};

class DUNNOCK_API DataReaderFromStdio : public DataReader {
public:
    explicit DataReaderFromStdio(std::FILE* file) : file_(file) {}

    int scan(const char* format, void* item) const override;
    std::size_t read(void* buffer, std::size_t size) const override;
    std::uint64_t remaining() const override;

private:
    std::FILE* file_;
};

// Advances `memory`, which may have any alignment. Without a size, nothing can tell that the data is cut short.
class DUNNOCK_API DataReaderFromMemory : public DataReader {
public:
    explicit DataReaderFromMemory(const unsigned char*& memory, std::uint64_t size = unknown_size)
        : memory_(memory), left_(size) {}

    int scan(const char* format, void* item) const override;
    std::size_t read(void* buffer, std::size_t size) const override;
    std::size_t reference(std::size_t size, const void** buffer) const override;
    std::uint64_t remaining() const override { return left_; }

private:
    const unsigned char* advance(std::size_t size) const;

    const unsigned char*& memory_;
    mutable std::uint64_t left_;
};

}  // namespace dunnock
