#include <fstream>
#include <set>
#include <sstream>

#include "layer/registry.h"
#include "model/graph_file.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

using Names = std::multiset<std::string>;

std::vector<std::string> lines_of(const std::string& page) {
    std::ifstream file(DUNNOCK_SOURCE_DIR "/docs/" + page);
    EXPECT_TRUE(file) << page;
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
}

// The loader handles Input itself.
Names built_in_types() {
    Names types{"Input"};
    for (const auto& entry : Registry::builtin().types()) types.insert(entry.first);
    return types;
}

// Each type of a page, as the link to its heading.
Names links_to(const std::string& page) {
    Names links;
    for (const std::string& line : lines_of(page)) {
        if (!line.starts_with("### ")) continue;
        std::string anchor;
        for (const char c : line.substr(4)) {
            if (c != ',' && c != '.') anchor += c == ' ' ? '-' : static_cast<char>(std::tolower(c));
        }
        std::istringstream names(line.substr(4));
        for (std::string name; std::getline(names >> std::ws, name, ',');)
            links.insert(format("[{}]({}#{})", name, page, anchor));
    }
    return links;
}

Names documented_links() {
    Names links = links_to("layers-matrix.md");
    links.merge(links_to("layers-tensor.md"));
    return links;
}

TEST(LayerDocs, GiveEachBuiltInTypeOneHeading) {
    Names documented;
    for (const std::string& link : documented_links()) documented.insert(link.substr(1, link.find(']') - 1));
    EXPECT_EQ(documented, built_in_types());
}

TEST(LayerDocs, IndexLinksEachTypeToItsHeading) {
    Names indexed;
    for (const std::string& line : lines_of("layers.md")) {
        if (line.starts_with("- [")) indexed.insert(line.substr(2, line.find(')') - 1));
    }
    EXPECT_EQ(indexed, documented_links());
}

TEST(LayerDocs, EveryNumberedTypeIsBuiltIn) {
    const Names types = built_in_types();
    int count = 0;
    for (; layer_type_name(count) != nullptr; ++count) EXPECT_TRUE(types.contains(layer_type_name(count))) << count;
    EXPECT_EQ(count, 110);
}

}  // namespace
}  // namespace dunnock::test
