#include "dunnock/datareader.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "model/source.h"

namespace dunnock {

int DataReader::scan(const char* /*format*/, void* /*item*/) const { return 0; }

std::size_t DataReader::read(void* /*buffer*/, std::size_t /*size*/) const { return 0; }

std::size_t DataReader::reference(std::size_t /*size*/, const void** /*buffer*/) const { return 0; }

int DataReaderFromStdio::scan(const char* format, void* item) const { return std::fscanf(file_, format, item); }

std::size_t DataReaderFromStdio::read(void* buffer, std::size_t size) const {
    return std::fread(buffer, 1, size, file_);
}

std::uint64_t DataReaderFromStdio::remaining() const {
    const std::int64_t here = position_in(file_);
    if (here < 0 || !seek(file_, 0, SEEK_END)) return unknown_size;
    const std::int64_t end = position_in(file_);
    return seek(file_, here) && end >= here ? end - here : unknown_size;
}

const unsigned char* DataReaderFromMemory::advance(std::size_t size) const {
    if (left_ != unknown_size) left_ -= size;
    memory_ += size;
    return memory_ - size;
}

int DataReaderFromMemory::scan(const char* format, void* item) const {
    // sscanf needs a final NUL, and measures all that lies before it on every call.
    constexpr std::uint64_t longest_item = 4096;
    const unsigned char* end = memory_;
    for (std::uint64_t room = std::min(left_, longest_item); room > 0 && *end != 0; --room) ++end;
    int consumed = 0;
    const int items =
        std::sscanf(std::string(memory_, end).c_str(), (std::string(format) + "%n").c_str(), item, &consumed);
    advance(consumed);
    return consumed > 0 ? items : 0;
}

std::size_t DataReaderFromMemory::read(void* buffer, std::size_t size) const {
    size = static_cast<std::size_t>(std::min<std::uint64_t>(size, left_));
    if (size > 0) std::memcpy(buffer, advance(size), size);
    return size;
}

std::size_t DataReaderFromMemory::reference(std::size_t size, const void** buffer) const {
    if (size > left_) return 0;
    *buffer = advance(size);
    return size;
}

}  // namespace dunnock
