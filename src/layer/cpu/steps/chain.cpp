#include "layer/cpu/steps/chain.h"

#include <utility>

namespace dunnock::cpu {
namespace {

using graph::Link;

constexpr Index piece_floats = 2048;

template <typename T>
Block<T> moved(Block<T> block, DataType type, Index row, Index column) {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    const Index bytes = (row * block.pitch + column * block.stride) * static_cast<Index>(size_of(type));
    return {static_cast<Byte*>(block.data) + bytes, block.pitch, block.stride};
}

}  // namespace

void run_chain(const Kernels& kernels, const Node& node, std::span<const Link> links, DataType start_type,
               const Operands& operands, Block<void> out, Index rows, Index columns) {
    const auto is_flat = [&](const auto& block) { return block.pitch == block.stride * columns; };
    const auto has_flat_operand = [&](const Link& link) {
        return link.operand <= 0 || is_flat(operands[link.operand]);
    };
    if (is_flat(out) && is_flat(operands[0]) && std::all_of(links.begin(), links.end(), has_flat_operand)) {
        columns *= std::exchange(rows, 1);
    }

    const DataType out_type = node.outputs[0].type;
    // A conversion from or to dense floats needs no buffer.
    if (links.empty() && out.stride == 1 && out_type == DataType::float32) {
        return kernels.widen(start_type, operands[0], {static_cast<float*>(out.data), out.pitch},
                             static_cast<int>(rows), static_cast<int>(columns));
    }
    if (links.empty() && operands[0].stride == 1 && start_type == DataType::float32) {
        return kernels.narrow(out_type, {static_cast<const float*>(operands[0].data), operands[0].pitch}, out,
                              static_cast<int>(rows), static_cast<int>(columns));
    }

    alignas(cache_line) float start_buffer[piece_floats], operand_buffer[piece_floats], running[piece_floats];
    const bool writes_directly = out_type == DataType::float32 && out.stride == 1 && !links.empty();
    const Index most_columns = std::min(columns, piece_floats), most_rows = piece_floats / most_columns;
    for (Index row = 0; row < rows; row += most_rows) {
        for (Index column = 0; column < columns; column += most_columns) {
            const auto height = static_cast<int>(std::min(most_rows, rows - row));
            const auto width = static_cast<int>(std::min(most_columns, columns - column));
            const auto floats = [&](int input, DataType type, float* buffer) -> Block<const float> {
                const Block<const void> block = moved(operands[input], type, row, column);
                if (type == DataType::float32 && (block.stride == 1 || (block.stride == 0 && input > 0))) {
                    return {static_cast<const float*>(block.data), block.pitch, block.stride};
                }
                kernels.widen(type, block, {buffer, width}, height, width);
                return {buffer, width};
            };
            const Block<void> target = moved(out, out_type, row, column);
            const Block<const float> start = floats(0, start_type, start_buffer);
            Block<const float> x = start;
            for (const Link& link : links) {
                const Block<const float> y = link.operand == Link::constant ? Block<const float>{&link.function.y, 0, 0}
                                             : link.operand == Link::start
                                                 ? start
                                                 : floats(link.operand, node.inputs[link.operand].type, operand_buffer);
                const Block<float> result = writes_directly && &link == &links.back()
                                                ? Block<float>{static_cast<float*>(target.data), target.pitch}
                                                : Block<float>{running, width};
                kernels.map(link.function.op, x, y, link.function.z, result, height, width);
                x = {result.data, result.pitch};
            }
            if (!writes_directly) kernels.narrow(out_type, x, target, height, width);
        }
    }
}

double chain_cycles(std::span<const Link> links) { return 3.0 * static_cast<double>(links.size()); }

}  // namespace dunnock::cpu
