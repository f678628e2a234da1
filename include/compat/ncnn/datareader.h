#pragma once

#include "dunnock/datareader.h"
#include "platform.h"

namespace ncnn {

class DataReader : public dunnock::DataReader {};

namespace dunnock_detail {

// One of Dunnock's readers, as an ncnn::DataReader.
template <typename Reader>
class DataReaderOver : public DataReader {
public:
    explicit DataReaderOver(const Reader& reader) : reader_(reader) {}

    int scan(const char* format, void* item) const override { return reader_.scan(format, item); }
    size_t read(void* buffer, size_t size) const override { return reader_.read(buffer, size); }
    size_t reference(size_t size, const void** buffer) const override { return reader_.reference(size, buffer); }
    uint64_t remaining() const override { return reader_.remaining(); }

private:
    Reader reader_;
};

}  // namespace dunnock_detail

class DataReaderFromStdio : public dunnock_detail::DataReaderOver<dunnock::DataReaderFromStdio> {
public:
    explicit DataReaderFromStdio(FILE* file) : DataReaderOver(dunnock::DataReaderFromStdio(file)) {}
};

class DataReaderFromMemory : public dunnock_detail::DataReaderOver<dunnock::DataReaderFromMemory> {
public:
    explicit DataReaderFromMemory(const unsigned char*& memory)
        : DataReaderOver(dunnock::DataReaderFromMemory(memory)) {}
};

}  // namespace ncnn
