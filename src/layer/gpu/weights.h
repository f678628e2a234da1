#pragma once

#include <map>
#include <mutex>

#include "layer/gpu/contexts.h"

namespace dunnock::gpu {

// What holds the codes of a block-quantised filter.
inline int code_type(const Filter& filter) { return filter.block_bits() <= 4 ? type_int4 : type_int8; }

// Shared::Form::rows: [outputs][taps][inputs, padded to a chunk]. Block codes are followed by [outputs][blocks]
// factors.
struct RowLayout {
    RowLayout(const Filter& filter, int type);

    std::size_t tap_length, row_bytes, scales_at, bytes;
    int blocks;
};

// Shared::Form::depthwise: float32 [taps][channels, padded to 4].
inline std::size_t depthwise_bytes(const FilterShape& shape) {
    return sizeof(float) * shape.taps * round_up<std::size_t>(shape.outputs, 4);
}

// Shared::Form::gates: float32 [inputs][units][gates, padded to 4].
inline std::size_t gate_bytes(const FilterShape& shape, int gates) {
    return sizeof(float) * 4 * shape.inputs * (shape.outputs / gates);
}

// Each form is derived and uploaded on first use, and lasts while any plan holds it.
class SharedBuffers {
public:
    std::shared_ptr<const Buffer> get(const Shared& data, Context& context, int threads);

private:
    struct Entry {
        Shared source;  // so that no other data can take its address
        std::shared_ptr<const Buffer> buffer;
    };

    std::mutex mutex_;
    std::map<std::tuple<const void*, int, std::size_t>, std::weak_ptr<const Entry>> entries_;
    std::size_t next_sweep_ = 0;
};

}  // namespace dunnock::gpu
