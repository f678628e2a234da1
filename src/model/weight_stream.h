#pragma once

#include <optional>

#include "dunnock/datareader.h"
#include "model/weight_reader.h"

namespace dunnock {

// The arrays of a .bin, read once from front to back.
class WeightStream final : public WeightReader {
public:
    static constexpr std::uint32_t float32_tag = 0, other_float32_tag = 0x0002C056;
    static constexpr std::uint32_t float16_tag = 0x01306B47, int8_tag = 0x000D4B38;

    explicit WeightStream(const DataReader& source) : source_(source), size_(source.remaining()) {}

    Mat raw(std::int64_t count) override { return array(count, DataType::float32); }
    Mat stored(std::int64_t count) override;
    // ncnn's releases store these bare. Files from its source of mid-2026 have the int8 tag before them.
    Mat packed(std::int64_t count) override;
    // Holds only a few panels of the file's order at a time.
    FilterPtr filter(const FilterShape& shape) override;

    std::uint64_t offset() const { return offset_; }

private:
    // The type that the next tag names, or none for a codebook.
    std::optional<DataType> tag();
    Mat array(std::int64_t count, DataType type);
    Mat codebook(std::int64_t count);

    // Fails unless the source may hold that many more values.
    void expect(std::int64_t count, DataType type) const;
    void read(void* buffer, std::size_t bytes);
    // The next bytes, which last until the next call.
    const std::byte* borrow(std::size_t bytes);
    void skip_padding();
    [[noreturn]] void fail_short(std::uint64_t needed, std::uint64_t end) const;

    const DataReader& source_;
    std::uint64_t size_, offset_ = 0;
    bool met_codebook_ = false;
    Bytes buffer_;
    std::size_t buffer_size_ = 0;
};

}  // namespace dunnock
