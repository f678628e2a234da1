#include "model/weight_stream.h"

#include <cstring>

#include "core/limits.h"
#include "model/source.h"

namespace dunnock {

void WeightStream::fail_short(std::uint64_t needed, std::uint64_t end) const {
    fail(
        "it needs {} bytes of weights at offset {}, but they end at {}: the file is truncated or does not belong to "
        "this graph{}",
        needed, offset_, end,
        met_codebook_ ? "; an unusual storage tag on the way suggests that an earlier layer's sizes are wrong" : "");
}

void WeightStream::expect(std::int64_t count, DataType type) const {
    require(count >= 1 && count <= limits::elements, "it asks for {} weights, but an array has from 1 to {}", count,
            limits::elements);
    const std::uint64_t bytes = size_of(type) * static_cast<std::uint64_t>(count);
    if (offset_ + bytes > size_) fail_short(bytes, size_);
}

void WeightStream::read(void* buffer, std::size_t bytes) {
    const std::size_t count = read_fully(source_, buffer, bytes);
    if (count != bytes) fail_short(bytes, offset_ + count);
    offset_ += bytes;
}

const std::byte* WeightStream::borrow(std::size_t bytes) {
    const void* lent = nullptr;
    if (source_.reference(bytes, &lent) == bytes) {
        offset_ += bytes;
        return static_cast<const std::byte*>(lent);
    }
    if (bytes > buffer_size_) {
        buffer_ = allocate_bytes(bytes);
        buffer_size_ = bytes;
    }
    read(buffer_.get(), bytes);
    return buffer_.get();
}

void WeightStream::skip_padding() {
    std::uint32_t padding = 0;
    read(&padding, -offset_ % sizeof padding);
}

std::optional<DataType> WeightStream::tag() {
    std::uint32_t word = 0;
    read(&word, sizeof word);
    switch (word) {
        case float32_tag:
        case other_float32_tag: return DataType::float32;
        case float16_tag: return DataType::float16;
        case int8_tag: return DataType::int8;
        default: return std::nullopt;
    }
}

Mat WeightStream::array(std::int64_t count, DataType type) {
    expect(count, type);
    Mat values = allocate(Shape{count}.as(type));
    read(values.data, values.total() * values.elemsize);
    skip_padding();
    return values;
}

Mat WeightStream::codebook(std::int64_t count) {
    met_codebook_ = true;
    const Mat table = raw(256), indices = array(count, DataType::int8);
    Mat values = allocate({count});
    const std::span<const std::uint8_t> codes = elements<std::uint8_t>(indices);
    std::transform(codes.begin(), codes.end(), elements(values).begin(), [&](std::size_t i) { return table[i]; });
    return values;
}

Mat WeightStream::stored(std::int64_t count) {
    const std::optional<DataType> type = tag();
    return type ? array(count, *type) : codebook(count);
}

Mat WeightStream::packed(std::int64_t count) {
    expect(count, DataType::int8);
    std::uint32_t first = 0;
    read(&first, sizeof first);
    if (first == int8_tag) return array(count, DataType::int8);
    Mat codes = allocate(Shape{count}.as(DataType::int8));
    const std::size_t known = std::min(sizeof first, codes.total());
    std::memcpy(codes.data, &first, known);
    read(static_cast<std::byte*>(codes.data) + known, codes.total() - known);
    skip_padding();
    return codes;
}

FilterPtr WeightStream::filter(const FilterShape& shape) {
    // Large enough to hide the cost of a read, small enough to be still in cache when it is packed.
    constexpr std::size_t chunk_bytes = 128 << 10;
    const std::int64_t count = Shape{shape.outputs, shape.inputs, shape.taps}.count();
    const std::optional<DataType> type = tag();
    if (!type) return Filter::of(shape, codebook(count));
    expect(count, *type);

    auto filter = std::make_shared<Filter>(shape, *type);
    const auto bytes_of = [&](int panel) { return size_of(*type) * shape.row_length() * filter->rows_in_panel(panel); };
    for (int panel = 0; panel < filter->panels();) {
        int end = panel + 1;
        std::size_t bytes = bytes_of(panel);
        while (end < filter->panels() && bytes + bytes_of(end) <= chunk_bytes) bytes += bytes_of(end++);
        for (const std::byte* rows = borrow(bytes); panel < end; rows += bytes_of(panel++)) {
            filter->set_panel(panel, rows);
        }
    }
    skip_padding();
    return filter;
}

}  // namespace dunnock
