#include "common/npy.h"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <map>

#include "core/convert.h"
#include "core/shape.h"
#include "model/spelling.h"

namespace dunnock::tools {
namespace {

constexpr std::string_view npy_mark = "\x93NUMPY";

struct Half {
    std::uint16_t bits;
    explicit operator double() const { return from_float16(bits); }
};

struct NpyHeader {
    std::string_view dtype;  // such as <f4
    bool fortran_order = false;
    std::vector<int> extents;
};

// What follows the key in the header's Python dictionary.
std::string_view value_at(std::string_view header, const char* key) {
    const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    require(start != std::string_view::npos, "the .npy header has no {}", key);
    return header.substr(start);
}

NpyHeader take_npy_header(std::string_view& bytes) {
    const std::size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
    std::uint32_t size = 0;
    if (bytes.size() >= start) std::memcpy(&size, &bytes[8], start - 8);
    require(bytes.size() >= start + size, "the .npy header is cut short");
    const std::string_view text = bytes.substr(start, size);
    bytes.remove_prefix(start + size);

    NpyHeader header;
    const std::string_view dtype = value_at(text, "descr");
    require(dtype[0] != '[', "the array has named fields; save an array of plain numbers");
    header.dtype = dtype.substr(1, dtype.find(dtype[0], 1) - 1);
    header.fortran_order = value_at(text, "fortran_order").starts_with("True");
    std::string_view shape = value_at(text, "shape");
    shape = shape.substr(0, shape.find(')'));
    for (std::size_t at = 0; (at = shape.find_first_not_of("(, L", at)) != std::string_view::npos;) {
        const std::size_t end = shape.find_first_of(", L", at);
        header.extents.push_back(parse_int(shape.substr(at, end - at)).value_or(0));
        require(header.extents.back() > 0, "an array of shape {}) is empty or too large", shape);
        at = end;
    }
    if (header.extents.empty()) header.extents = {1};
    return header;
}

// The place in C order of each element in turn, for an array in Fortran order.
class FortranPlaces {
public:
    explicit FortranPlaces(const std::vector<int>& extents) : extents_(extents), index_(extents.size()) {}

    std::size_t next() {
        std::size_t place = 0;
        for (std::size_t axis = 0; axis < index_.size(); ++axis) place = place * extents_[axis] + index_[axis];
        for (std::size_t axis = 0; axis < index_.size() && ++index_[axis] == extents_[axis]; ++axis) index_[axis] = 0;
        return place;
    }

private:
    const std::vector<int>& extents_;
    std::vector<int> index_;
};

template <typename Stored>
Mat read_npy_values(const NpyHeader& header, std::string_view bytes, const Shape& flat) {
    const std::size_t count = flat.count();
    require(bytes.size() >= count * sizeof(Stored), "the array is cut short: it has {} of {} bytes", bytes.size(),
            count * sizeof(Stored));
    Mat values = allocate(flat);
    FortranPlaces places(header.extents);
    const bool big_endian = header.dtype[0] == '>';
    for (std::size_t i = 0; i < count; ++i) {
        std::array<char, sizeof(Stored)> item;
        std::memcpy(item.data(), &bytes[i * item.size()], item.size());
        if (big_endian) std::reverse(item.begin(), item.end());
        Stored stored;
        std::memcpy(&stored, item.data(), item.size());
        const auto value = static_cast<double>(stored);
        const std::size_t place = header.fortran_order ? places.next() : i;
        if (flat.type == DataType::float32) {
            values[place] = static_cast<float>(value);
        } else {
            require(value == std::trunc(value) && std::abs(value) <= INT32_MAX,
                    "this input takes 32-bit token ids, but the array holds {}", value);
            elements<int>(values)[place] = static_cast<int>(value);
        }
    }
    return values;
}

}  // namespace

std::optional<NpyArray> decode_npy(std::string_view bytes, DataType type) {
    if (!bytes.starts_with(npy_mark)) return std::nullopt;
    static const std::map<std::string_view, decltype(&read_npy_values<float>)> readers{
        {"f2", read_npy_values<Half>},          {"f4", read_npy_values<float>},
        {"f8", read_npy_values<double>},        {"b1", read_npy_values<std::uint8_t>},
        {"i1", read_npy_values<std::int8_t>},   {"i2", read_npy_values<std::int16_t>},
        {"i4", read_npy_values<std::int32_t>},  {"i8", read_npy_values<std::int64_t>},
        {"u1", read_npy_values<std::uint8_t>},  {"u2", read_npy_values<std::uint16_t>},
        {"u4", read_npy_values<std::uint32_t>}, {"u8", read_npy_values<std::uint64_t>}};
    const NpyHeader header = take_npy_header(bytes);
    const auto reader = header.dtype.empty() ? readers.end() : readers.find(header.dtype.substr(1));
    require(reader != readers.end(), "the dtype {} is not supported; save floats, integers or booleans",
            quote(header.dtype));
    const Shape flat = Shape{Shape(header.extents).count()}.as(type);
    return NpyArray{header.extents, reader->second(header, bytes, flat)};
}

void write_npy(const Mat& mat, OutputFile& file) {
    const Shape shape = Shape::of(mat);
    std::vector<int> extents(shape.begin(), shape.end());
    if (mat.empty() || mat.n > 1) extents.insert(extents.begin(), mat.empty() ? 0 : mat.n);
    std::string header = fmt::format("{{'descr': '<{}4', 'fortran_order': False, 'shape': ({},), }}",
                                     mat.type == DataType::int32 ? 'i' : 'f', fmt::join(extents, ", "));
    // The values start at a multiple of 64 bytes.
    header.resize(round_up(header.size() + 11, 64) - 11, ' ');
    const std::array<char, 4> version_and_size{1, 0, static_cast<char>(header.size() + 1), 0};
    file.write(std::string(npy_mark).append(version_and_size.data(), 4) + header + '\n');
    file.write(mat.data, elements(mat).size_bytes());
}

}  // namespace dunnock::tools
