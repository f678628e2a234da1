#include "layer/gpu/weights.h"

#include <cstring>

#include "core/convert.h"

namespace dunnock::gpu {
namespace {

// Calls `place(output, values)` with each output's [inputs][taps] values.
template <typename Place>
void for_each_row(const Filter& filter, int threads, Place place) {
    const FilterShape& shape = filter.shape();
    const std::size_t length = shape.row_length();
    const int shares = filter.bytes() < 1 << 18 ? 1 : std::min(threads, shape.outputs);
    std::vector<float> rows(length * shares);
#pragma omp parallel for num_threads(shares)
    for (int share = 0; share < shares; ++share) {
        const std::span values(&rows[share * length], length);
        for (std::int64_t i = std::int64_t{shape.outputs} * share / shares;
             i < std::int64_t{shape.outputs} * (share + 1) / shares; ++i) {
            filter.read_row(static_cast<int>(i), values);
            place(static_cast<std::size_t>(i), values);
        }
    }
}

// Each row is one stream of bits, in words that are a panel's width apart.
void place_codes(const Filter& filter, int type, std::byte* memory) {
    const RowLayout layout(filter, type);
    const int bits = filter.block_bits(), lanes = Filter::panel_width;
    for (std::size_t output = 0; output < static_cast<std::size_t>(filter.shape().outputs); ++output) {
        const auto panel = static_cast<int>(output / lanes);
        const auto* word = reinterpret_cast<const std::uint32_t*>(filter.panel(panel)) + output % lanes;
        std::byte* row = memory + output * layout.row_bytes;
        std::uint64_t stream = 0;
        for (int input = 0, held = 0, taken = 0; input < filter.shape().inputs;
             ++input, held -= bits, stream >>= bits) {
            if (held < bits) stream |= std::uint64_t{word[std::size_t{lanes} * taken++]} << held, held += 32;
            const auto code = static_cast<std::byte>(static_cast<std::int64_t>(stream << (64 - bits)) >> (64 - bits));
            if (type == type_int8) row[input] = code;
            if (type == type_int4) row[input / 2] |= (code & std::byte{15}) << (input % 2 * 4);
        }
        auto* scales = reinterpret_cast<float*>(memory + layout.scales_at) + output * layout.blocks;
        for (std::size_t block = 0; block < static_cast<std::size_t>(layout.blocks); ++block)
            scales[block] = filter.block_scales(panel)[block * lanes + output % lanes];
    }
}

std::vector<std::byte> derive(const Shared& data, int threads) {
    const Filter& filter = *data.filter;
    const FilterShape& shape = filter.shape();
    const std::size_t inputs = shape.inputs, taps = shape.taps;
    std::vector<std::byte> memory(data.form == Shared::Form::rows    ? RowLayout(filter, data.type).bytes
                                  : data.form == Shared::Form::gates ? gate_bytes(shape, data.gates)
                                                                     : depthwise_bytes(shape));
    auto* floats = reinterpret_cast<float*>(memory.data());
    if (data.form == Shared::Form::depthwise) {
        const std::size_t channels = round_up(shape.outputs, 4);
        for_each_row(filter, threads, [&](std::size_t output, std::span<const float> values) {
            for (std::size_t tap = 0; tap < taps; ++tap) floats[tap * channels + output] = values[tap];
        });
    } else if (data.form == Shared::Form::gates) {
        const std::size_t units = shape.outputs / data.gates;
        for_each_row(filter, threads, [&](std::size_t output, std::span<const float> values) {
            for (std::size_t k = 0; k < inputs; ++k)
                floats[(k * units + output % units) * 4 + output / units] = values[k];
        });
    } else if (filter.block_bits() != 0) {
        place_codes(filter, data.type, memory.data());
    } else {
        const RowLayout layout(filter, data.type);
        for_each_row(filter, threads, [&](std::size_t output, std::span<const float> values) {
            for (std::size_t tap = 0; tap < taps; ++tap) {
                for (std::size_t input = 0; input < inputs; ++input) {
                    store_element(&memory[output * layout.row_bytes], static_cast<DataType>(data.type),
                                  static_cast<std::ptrdiff_t>(tap * layout.tap_length + input),
                                  values[input * taps + tap]);
                }
            }
        });
    }
    return memory;
}

}  // namespace

RowLayout::RowLayout(const Filter& filter, int type)
    : tap_length(round_up<std::size_t>(filter.shape().inputs, chunk_length(type))),
      row_bytes(tap_length / chunk_length(type) * chunk_bytes * filter.shape().taps),
      scales_at(row_bytes * filter.shape().outputs),
      blocks(filter.block_bits() != 0 ? divide_up(filter.shape().inputs, filter.block_length()) : 0) {
    bytes = scales_at + sizeof(float) * blocks * filter.shape().outputs;
    require(bytes / sizeof(float) <= INT32_MAX, "weights that take {} bytes on the device are past its limit", bytes);
}

std::shared_ptr<const Buffer> SharedBuffers::get(const Shared& data, Context& context, int threads) {
    const bool constant = data.form == Shared::Form::constant;
    const std::size_t constant_bytes = constant ? data.constant.total() * data.constant.n * data.constant.elemsize : 0;
    const void* source = constant ? data.constant.data : static_cast<const void*>(data.filter.get());
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= next_sweep_) {
        std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
        next_sweep_ = 2 * entries_.size() + 64;
    }
    std::weak_ptr<const Entry>& known = entries_[{source, data.type, constant_bytes}];
    std::shared_ptr<const Entry> entry = known.lock();
    if (!entry) {
        const std::vector<std::byte> derived = constant ? std::vector<std::byte>() : derive(data, threads);
        const auto buffer =
            constant ? context.upload(source, constant_bytes) : context.upload(derived.data(), derived.size());
        known = entry = std::make_shared<const Entry>(Entry{data, buffer});
    }
    return {entry, entry->buffer.get()};
}

}  // namespace dunnock::gpu
