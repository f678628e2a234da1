#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <unordered_map>

#include "common/console.h"
#include "embed/embed.h"

namespace dunnock::edit {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_letter_or_digit(char c) { return is_letter(c) || (c >= '0' && c <= '9'); }

std::string with_underscores(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](char c) { return !is_letter_or_digit(c); }, '_');
    return name;
}

// Nothing in the result can end the comment, splice a line or make a trigraph.
std::string comment(const std::string& text) {
    std::string result = " /* ";
    for (const unsigned char c : text) {
        const bool plain = c > ' ' && c < 0x7f && std::strchr("*\\?", c) == nullptr;
        result += plain ? std::string(1, static_cast<char>(c))
                        : std::string{'\\', 'x', "0123456789abcdef"[c / 16], "0123456789abcdef"[c % 16]};
    }
    return result + " */";
}

struct Constant {
    std::string identifier, remark;
    int value;
};

// A name that needs no change has first claim to its identifier. The others take a suffix if theirs is taken.
void add_constants(std::vector<Constant>& constants, const std::string& kind, const std::vector<std::string>& names,
                   int first_value = 0) {
    std::vector<std::string> chosen(names.size());
    std::unordered_map<std::string, int> last_suffix;  // of each identifier that is taken
    for (const bool unchanged_only : {true, false}) {
        for (std::size_t i = 0; i < names.size(); ++i) {
            const std::string plain = with_underscores(names[i]);
            if (!chosen[i].empty() || (unchanged_only && plain != names[i])) continue;
            if (last_suffix.try_emplace(plain, 1).second) chosen[i] = plain;
        }
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string plain = with_underscores(names[i]);
        while (chosen[i].empty()) {
            const std::string candidate = format("{}_{}", plain, ++last_suffix[plain]);
            if (last_suffix.try_emplace(candidate, 1).second) chosen[i] = candidate;
        }
        constants.push_back(
            {kind + chosen[i], chosen[i] == names[i] ? "" : comment(names[i]), first_value + static_cast<int>(i)});
    }
}

std::string opening(const std::string& guard) {
    return format("/* Written by dunnock embed. */\n#ifndef DUNNOCK_EMBED_{}\n#define DUNNOCK_EMBED_{}\n\n", guard,
                  guard);
}

// Decimal, since it is the shortest form that every compiler takes at any length.
std::string as_items(std::string_view bytes) {
    struct Item {
        std::array<char, 4> text;
        std::uint32_t length;
    };
    static const std::array<Item, 256> items = [] {
        std::array<Item, 256> table{};
        for (int byte = 0; Item & item : table) {
            char* end = std::to_chars(item.text.data(), &item.text.back(), byte++).ptr;
            *end = ',';
            item.length = end + 1 - item.text.data();
        }
        return table;
    }();
    constexpr std::size_t row = 32;
    std::string text(bytes.size() * 4 + bytes.size() / row + 1, '\0');
    char* next = text.data();
    for (std::size_t start = 0; start < bytes.size(); start += row) {
        for (const unsigned char byte : bytes.substr(start, row)) {
            const Item item = items[byte];
            std::memcpy(next, item.text.data(), item.text.size());
            next += item.length;
        }
        *next++ = '\n';
    }
    text.resize(next - text.data());
    return text;
}

void write_array(const std::string& name, std::string_view bytes, tools::OutputFile& out) {
    constexpr std::size_t chunk = 1 << 16;
    tools::Progress progress("embed", std::ssize(bytes));
    out.write(format("alignas(4) static const unsigned char {}[] = {\n", name));
    if (bytes.empty()) out.write("0 /* an array cannot be empty */\n");
    for (std::size_t start = 0; start < bytes.size(); start += chunk) {
        out.write(as_items(bytes.substr(start, chunk)));
        progress.advance(std::ssize(bytes.substr(start, chunk)));
    }
    out.write(format("};\nstatic const size_t {}_size = {};\n\n", name, bytes.size()));
}

}  // namespace

std::string identifier_prefix(const std::string& name) {
    return (!name.empty() && is_letter(name[0]) ? "" : "model_") + with_underscores(name);
}

std::string id_header(const EditableModel& model, const std::string& prefix) {
    std::vector<std::string> layers(model.layers.size());
    std::transform(model.layers.begin(), model.layers.end(), layers.begin(),
                   [](const auto& layer) { return layer.name; });
    std::vector<Constant> constants;
    add_constants(constants, "LAYER_", layers);
    add_constants(constants, "BLOB_", model.blobs);
    add_constants(constants, "TYPEINDEX_", custom_types(model), first_custom_index);

    const std::string scope = prefix + "_param_id";
    std::string cpp, c;
    for (const auto& [identifier, remark, value] : constants) {
        cpp += format("const int {} = {};{}\n", identifier, value, remark);
        c += format("    {}_{} = {},{}\n", scope, identifier, value, remark);
    }
    return opening(prefix + "_ID_H") +
           format("#ifdef __cplusplus\nnamespace {} {\n{}}\n#else\nenum {\n{}};\n#endif\n\n#endif\n", scope, cpp, c);
}

void write_memory_header(std::string_view graph, std::string_view weights, const std::string& prefix,
                         tools::OutputFile& out) {
    out.write(opening(prefix + "_MEM_H") +
              "#include <stddef.h>\n#ifndef __cplusplus\n#include <stdalign.h>\n#endif\n\n");
    write_array(prefix + "_param_bin", graph, out);
    write_array(prefix + "_bin", weights, out);
    out.write("#endif\n");
}

}  // namespace dunnock::edit
