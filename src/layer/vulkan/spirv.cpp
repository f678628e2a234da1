#include "layer/vulkan/spirv.h"

#include <map>

namespace dunnock::vulkan {
namespace {

// From the SPIR-V specification.
constexpr std::size_t header_words = 5;
enum Opcode { type_array = 28, type_struct = 30, type_pointer = 32, constant = 43, variable = 59 };
enum Annotation { decorate = 71, member_decorate = 72 };
enum Decoration { array_stride = 6, binding = 33, offset = 35 };
constexpr std::uint32_t uniform_storage = 2;

// Calls `visit(opcode, operands)`.
template <typename Word, typename Visit>
void for_each_instruction(std::span<Word> code, Visit visit) {
    for (std::size_t at = header_words; at < code.size(); at += code[at] >> 16)
        visit(code[at] & 0xffff, code.subspan(at + 1, (code[at] >> 16) - 1));
}

}  // namespace

// Decorations come before types, and a type's parts before it, so one pass does.
std::vector<std::uint32_t> uniform_layout(Spirv code) {
    using Id = std::uint32_t;
    std::map<std::pair<Id, std::size_t>, std::uint32_t> offsets;
    std::map<Id, std::uint32_t> strides, values;
    std::map<Id, std::vector<std::uint32_t>> layouts;  // a scalar has none
    std::vector<std::uint32_t> block;
    const auto add = [&](Id whole, Id part, std::uint32_t bytes) {
        for (const std::uint32_t word : layouts.try_emplace(part, 1, 0).first->second)
            layouts[whole].push_back(bytes / 4 + word);
    };
    for_each_instruction(code, [&](std::uint32_t opcode, Spirv words) {
        if (opcode == decorate && words[1] == array_stride) strides[words[0]] = words[2];
        if (opcode == member_decorate && words[2] == offset) offsets[{words[0], words[1]}] = words[3];
        if (opcode == constant) values[words[1]] = words[2];
        for (std::uint32_t i = 0; opcode == type_array && i < values[words[2]]; ++i)
            add(words[0], words[1], i * strides[words[0]]);
        for (std::size_t i = 1; opcode == type_struct && i < words.size(); ++i)
            add(words[0], words[i], offsets[{words[0], i - 1}]);
        if (opcode == type_pointer && words[1] == uniform_storage) add(words[0], words[2], 0);
        if (opcode == variable && words[2] == uniform_storage) block = layouts[words[0]];
    });
    return block;
}

std::vector<std::uint32_t> with_bindings(Spirv code, std::span<const std::uint8_t> bindings) {
    std::vector<std::uint32_t> copy(code.begin(), code.end());
    for_each_instruction(std::span(copy), [&](std::uint32_t opcode, std::span<std::uint32_t> words) {
        if (opcode == decorate && words[1] == binding) words[2] = bindings[words[2]];
    });
    return copy;
}

}  // namespace dunnock::vulkan
