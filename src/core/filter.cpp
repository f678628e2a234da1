#include "core/filter.h"

#include <cstring>
#include <vector>

#include "core/convert.h"

namespace dunnock {
namespace {

constexpr int lanes = Filter::panel_width;

template <typename T>
T read(const std::byte* data, std::size_t index) {
    T value;
    std::memcpy(&value, data + index * sizeof(T), sizeof(T));
    return value;
}

float read_value(const std::byte* data, DataType type, std::size_t index) {
    if (type == DataType::int8) return read<std::int8_t>(data, index);
    return type == DataType::float16 ? from_float16(read<std::uint16_t>(data, index)) : read<float>(data, index);
}

// [rows][inputs][taps] to [taps][inputs][16]. The fixed trip count of a full panel lets the compiler vectorise it.
template <typename Cell>
void interleave(const std::byte* source, int rows, std::size_t inputs, std::size_t taps, Cell* panel) {
    const std::size_t row = inputs * taps;
    for (std::size_t input = 0; input < inputs; ++input) {
        for (std::size_t tap = 0; tap < taps; ++tap) {
            Cell* cells = panel + (tap * inputs + input) * lanes;
            const std::size_t column = input * taps + tap;
            if (rows == lanes) {
                for (int lane = 0; lane < lanes; ++lane) cells[lane] = read<Cell>(source, lane * row + column);
            } else {
                for (int lane = 0; lane < rows; ++lane) cells[lane] = read<Cell>(source, lane * row + column);
            }
        }
    }
}

std::size_t int8_position(std::size_t inputs, std::size_t input, std::size_t tap, int lane) {
    return ((tap * divide_up(inputs, 4) + input / 4) * lanes + lane) * 4 + input % 4;
}

}  // namespace

Filter::Filter(const FilterShape& shape, DataType type) : Filter(shape, type, 0, 0) {}

Filter::Filter(const FilterShape& shape, DataType type, int bits, int block)
    : shape_(shape), type_(type), bits_(bits), block_(block) {
    require(shape.groups > 0 && shape.outputs % shape.groups == 0, "{} outputs do not divide into {} groups",
            shape.outputs, shape.groups);
    Shape{shape.outputs, shape.inputs, shape.taps}.count();
    panels_ =
        shape.depthwise() ? divide_up(shape.outputs, lanes) : shape.groups * divide_up(shape.group_outputs(), lanes);
    if (bits != 0) {
        steps_ = static_cast<int>(divide_up(std::int64_t{shape.inputs} * bits, 32));
    } else {
        steps_ = shape.taps * (type == DataType::int8 ? divide_up(shape.inputs, 4) : shape.inputs);
    }
    const std::size_t cell = type == DataType::float16 && !shape.depthwise() ? 2 : 4;
    panel_bytes_ = cell * lanes * steps_;
    cells_ = allocate_bytes(bytes());
}

FilterPtr Filter::of(const FilterShape& shape, const Mat& rows) {
    require(static_cast<std::int64_t>(rows.total()) == Shape{shape.outputs, shape.inputs, shape.taps}.count(),
            "{} weights do not make {} outputs of {} inputs and {} taps", rows.total(), shape.outputs, shape.inputs,
            shape.taps);
    auto filter = std::make_shared<Filter>(shape, rows.type);
    const auto* source = static_cast<const std::byte*>(rows.data);
    for (int panel = 0; panel < filter->panels(); ++panel) {
        filter->set_panel(panel, source);
        source += rows.elemsize * shape.row_length() * filter->rows_in_panel(panel);
    }
    return filter;
}

FilterPtr Filter::of_blocks(const FilterShape& shape, int bits, int block, const Mat& codes, const Mat& scales) {
    const auto row_bytes = static_cast<std::size_t>(divide_up(std::int64_t{shape.inputs} * bits, 8));
    const std::size_t blocks = divide_up(shape.inputs, block);
    require(codes.type == DataType::int8, "block-quantised weights must be int8, not {}", codes.type);
    require(codes.total() == row_bytes * shape.outputs && scales.total() == blocks * shape.outputs,
            "the block-quantised weights do not make {} outputs of {} inputs", shape.outputs, shape.inputs);
    const std::shared_ptr<Filter> filter(new Filter(shape, DataType::float32, bits, block));
    std::memset(filter->cells_.get(), 0, filter->bytes());
    filter->block_scales_ = allocate({filter->panels(), static_cast<std::int64_t>(blocks), lanes});
    filter->block_scales_.fill(0.0F);
    for (std::size_t output = 0; output < static_cast<std::size_t>(shape.outputs); ++output) {
        const std::size_t panel = output / lanes, lane = output % lanes;
        const std::byte* row = static_cast<const std::byte*>(codes.data) + output * row_bytes;
        std::byte* cells = filter->cells_.get() + panel * filter->panel_bytes_ + lane * 4;
        for (std::size_t at = 0; at < row_bytes; at += 4) {
            std::memcpy(cells + at * lanes, row + at, std::min<std::size_t>(4, row_bytes - at));
        }
        for (std::size_t b = 0; b < blocks; ++b) {
            filter->block_scales_[(panel * blocks + b) * lanes + lane] = 1.0F / scales[output * blocks + b];
        }
    }
    return filter;
}

int Filter::rows_in_panel(int panel) const {
    const int outputs = shape_.depthwise() ? shape_.outputs : shape_.group_outputs();
    return std::min(lanes, outputs - panel % group_panels() * lanes);
}

void Filter::set_panel(int panel, const void* rows) {
    const auto* source = static_cast<const std::byte*>(rows);
    std::byte* cells = cells_.get() + panel_bytes_ * panel;
    const int count = rows_in_panel(panel);
    const std::size_t inputs = shape_.inputs, taps = shape_.taps;
    const bool ragged = type_ == DataType::int8 && inputs % 4 != 0;
    if (count < lanes || ragged) std::memset(cells, 0, panel_bytes_);

    if (shape_.depthwise()) {
        for (std::size_t i = 0; i < count * taps; ++i) {
            reinterpret_cast<float*>(cells)[i % taps * lanes + i / taps] = read_value(source, type_, i);
        }
    } else if (type_ == DataType::float16) {
        interleave(source, count, inputs, taps, reinterpret_cast<std::uint16_t*>(cells));
    } else if (type_ == DataType::float32) {
        interleave(source, count, inputs, taps, reinterpret_cast<float*>(cells));
    } else if (taps == 1 && !ragged) {
        interleave(source, count, inputs / 4, 1, reinterpret_cast<std::uint32_t*>(cells));
    } else {
        for (int lane = 0; lane < count; ++lane) {
            for (std::size_t input = 0; input < inputs; ++input) {
                for (std::size_t tap = 0; tap < taps; ++tap) cells[int8_position(inputs, input, tap, lane)] = *source++;
            }
        }
    }
}

const float* Filter::block_scales(int panel) const { return &block_scales_[panel * block_scales_.cstep]; }

void Filter::read_row(int output, std::span<float> values) const {
    const int outputs = shape_.depthwise() ? shape_.outputs : shape_.group_outputs();
    const int index = output / outputs * group_panels() + output % outputs / lanes, lane = output % outputs % lanes;
    const std::byte* cells = panel(index);
    const std::size_t inputs = shape_.inputs, taps = shape_.taps;
    if (bits_ != 0) {
        for (std::size_t input = 0; input < inputs; ++input) {
            const std::size_t word = input * bits_ / 32, shift = input * bits_ % 32;
            std::uint64_t stream = read<std::uint32_t>(cells, word * lanes + lane);
            if (shift + bits_ > 32)
                stream |= std::uint64_t{read<std::uint32_t>(cells, (word + 1) * lanes + lane)} << 32;
            const std::int64_t code = static_cast<std::int64_t>(stream << (64 - shift - bits_)) >> (64 - bits_);
            values[input] = static_cast<float>(code) * block_scales(index)[input / block_ * lanes + lane];
        }
        return;
    }
    const DataType cell = shape_.depthwise() ? DataType::float32 : type_;
    for (std::size_t input = 0; input < inputs; ++input) {
        for (std::size_t tap = 0; tap < taps; ++tap) {
            const std::size_t position = cell == DataType::int8 ? int8_position(inputs, input, tap, lane)
                                                                : (tap * inputs + input) * lanes + lane;
            values[input * taps + tap] = read_value(cells, cell, position);
        }
    }
}

FilterPtr Filter::quantized(std::span<const float> scales) const {
    Mat codes = allocate(Shape{shape_.outputs, shape_.row_length()}.as(DataType::int8));
    std::vector<float> row(shape_.row_length());
    for (int output = 0; output < shape_.outputs; ++output) {
        read_row(output, row);
        std::transform(row.begin(), row.end(), codes.row<std::int8_t>(output),
                       [&](float weight) { return to_int8(weight * scales[output]); });
    }
    return of(shape_, codes);
}

}  // namespace dunnock
