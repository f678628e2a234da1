#include "layer/cpu/steps/chain.h"

#include <utility>

namespace dunnock::cpu {
namespace {

using graph::Link;
using graph::Op;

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
    // A load that overlaps the store of a short row's end waits for it. So short rows are not changed in place, and
    // those in the buffers start on whole vectors.
    const bool would_wait = out.data == operands[0].data && rows > 1 && columns < kernels.lanes;
    const bool writes_directly = out_type == DataType::float32 && out.stride == 1 && !links.empty() && !would_wait;
    const bool quantizes =
        out_type == DataType::int8 && out.stride == 1 && !links.empty() && links.back().function.op == Op::quantize;
    const std::span<const Link> passes = links.first(links.size() - (quantizes ? 1 : 0));
    const Index most_columns = std::min(columns, piece_floats), pitch = round_up<Index>(most_columns, panel_width);
    const Index most_rows = piece_floats / pitch;
    for (Index row = 0; row < rows; row += most_rows) {
        for (Index column = 0; column < columns; column += most_columns) {
            const auto height = static_cast<int>(std::min(most_rows, rows - row));
            const auto width = static_cast<int>(std::min(most_columns, columns - column));
            const auto floats = [&](int input, DataType type, float* buffer) -> Block<const float> {
                const Block<const void> block = moved(operands[input], type, row, column);
                if (type == DataType::float32 && (block.stride == 1 || (block.stride == 0 && input > 0))) {
                    return {static_cast<const float*>(block.data), block.pitch, block.stride};
                }
                kernels.widen(type, block, {buffer, pitch}, height, width);
                return {buffer, pitch};
            };
            const Block<void> target = moved(out, out_type, row, column);
            const Block<const float> start = floats(0, start_type, start_buffer);
            Block<const float> x = start;
            const auto operand_of = [&](const Link& link) -> Block<const float> {
                if (link.operand == Link::constant) return {&link.function.y, 0, 0};
                return link.operand == Link::start
                           ? start
                           : floats(link.operand, node.inputs[link.operand].type, operand_buffer);
            };
            for (auto link = passes.begin(); link != passes.end(); ++link) {
                const Block<const float> y = operand_of(*link);
                // The buffer holds one operand at a time.
                const bool is_affine = link->function.op == Op::mul && link + 1 != passes.end() &&
                                       link[1].function.op == Op::add && y.data != operand_buffer;
                if (is_affine) ++link;
                const Block<float> result = writes_directly && link + 1 == passes.end()
                                                ? Block<float>{static_cast<float*>(target.data), target.pitch}
                                                : Block<float>{running, pitch};
                is_affine ? kernels.affine(x, y, operand_of(*link), result, height, width)
                          : kernels.map(link->function.op, x, y, link->function.z, result, height, width);
                x = {result.data, result.pitch};
            }
            if (quantizes) {
                kernels.quantize(x, operand_of(links.back()), {static_cast<std::int8_t*>(target.data), target.pitch},
                                 height, width);
            } else if (out_type == DataType::bfloat16 && out.stride == 1 && kernels.bfloat16.is_stored) {
                kernels.bfloat16.encode(x, {static_cast<std::uint16_t*>(target.data), target.pitch}, height, width);
            } else if (!writes_directly) {
                kernels.narrow(out_type, x, target, height, width);
            }
        }
    }
}

double chain_cycles(std::span<const Link> links) { return 3.0 * static_cast<double>(links.size()); }

}  // namespace dunnock::cpu
