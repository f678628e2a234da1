#include "cases.h"

#include <cstring>

#include "core/shape.h"
#include "model/source.h"

namespace dunnock {
namespace {

template <typename T = std::uint32_t>
T read_word(const DataReader& file) {
    T value{};
    require(read_fully(file, &value, sizeof value) == sizeof value, "the file ends inside a case");
    return value;
}

std::string read_bytes(const DataReader& file) {
    const std::uint32_t length = read_word(file);
    require(length <= file.remaining(), "the file ends inside a case");
    std::string bytes(length, '\0');
    read_fully(file, bytes.data(), length);
    return bytes;
}

Mat read_mat(const DataReader& file) {
    constexpr std::array types{DataType::float32, DataType::int32, DataType::int8};
    const std::uint32_t type = read_word(file), rank = read_word(file);
    require(type < types.size() && rank <= 4, "a tensor has type {} and rank {}", type, rank);
    std::vector<int> extents(rank);
    for (int& extent : extents) extent = read_word<int>(file);
    const std::string data = read_bytes(file);
    if (data.empty()) return {};
    const Shape shape = Shape(extents).as(types[type]);
    require(data.size() == shape.count() * size_of(shape.type), "{} bytes do not fill {}", data.size(), shape);
    Mat mat = allocate(shape);
    std::memcpy(mat.data, data.data(), data.size());
    return mat;
}

std::vector<NamedMat> read_tensors(const DataReader& file) {
    std::vector<NamedMat> tensors;
    for (std::uint32_t left = read_word(file); left > 0; --left) tensors.push_back({read_bytes(file), read_mat(file)});
    return tensors;
}

}  // namespace

Case read_case(const DataReader& file) {
    return {read_bytes(file),       read_bytes(file),   read_bytes(file),
            read_word<float>(file), read_tensors(file), read_tensors(file)};
}

}  // namespace dunnock
