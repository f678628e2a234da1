#include "model/graph_file.h"
#include "support/files.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

const std::string clean =
    "7767517\n3 3\nInput in 0 1 x\nClip c 1 1 x h 0=-1.5 -23310=2,0,6\nReshape r 1 1 h y 6=\"*(0w,0h)\"\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

std::string text_refusal(const std::string& text) {
    try {
        read_text_graph(text, "m.param");
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

TEST(TextGraph, FilesAsPeopleSaveThemReadAlike) {
    for (const std::string& text : {
             clean,
             "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"),
             replaced(clean, "\n", "\r"),
             replaced(clean, " ", " \t"),
             "\n" + replaced(clean, "\n", " \n\n"),
             clean.substr(0, clean.size() - 1),
             replaced(clean, "3 3", "3 1"),
             replaced(clean, "3 3", "3 2000000000"),
             replaced(clean, "\n", " "),
             replaced(clean, " ", "\n"),
             replaced(clean, " -23310=2,0,6", "\n  10=0,6,"),
             replaced(clean, "\"", ""),
             replaced(clean, "0=-1.5", "0=9 0=-1.5"),
             clean + "Exported on Monday\n",
             clean + std::string(3, '\0'),
         }) {
        SCOPED_TRACE(text);
        const GraphFile graph = read_text_graph(text, "m.param");
        ASSERT_EQ(graph.layers.size(), 3U);
        EXPECT_EQ(graph.blobs, (std::vector<std::string>{"x", "h", "y"}));
        EXPECT_EQ(graph.layers[1].params.get(0, 0.F), -1.5F);
        EXPECT_EQ(graph.layers[1].params.floats(10), (std::vector<float>{0, 6}));
        EXPECT_EQ(graph.layers[2].params.get(6, std::string()), "*(0w,0h)");
        EXPECT_EQ(graph.layers[2].inputs, std::vector<int>{1});
    }
}

TEST(TextGraph, TakesAnyNameAndAnyQuotedString) {
    const std::string name = format("{}{}", std::string(1000, 'n'), "/\xE6\xA8\xA1=1");
    const GraphFile graph = read_text_graph(
        "7767517 1 2\nT " + name + " 1 1 123 " + name + " 0=\" a, b\" 1=\"\" 2=\"fourteen_bytes\" -23303=0", "");
    EXPECT_EQ(graph.blobs, (std::vector<std::string>{"123", name}));
    const ParamDict& params = graph.layers[0].params;
    EXPECT_EQ(params.get(0, std::string()), " a, b");
    EXPECT_EQ(params.get(1, std::string("unset")), "");
    EXPECT_EQ(params.get(2, std::string()), "fourteen_bytes");
    EXPECT_FALSE(params.has(3));
}

TEST(TextGraph, AnInputIsTheFirstBlobOfItsName) {
    const GraphFile graph = read_text_graph("7767517 3 3\nInput i 0 1 x\nReLU a 1 1 x x\nReLU b 1 1 x y\n", "");
    EXPECT_EQ(graph.layers[1].outputs, std::vector<int>{1});
    EXPECT_EQ(graph.layers[2].inputs, std::vector<int>{0});
}

TEST(TextGraph, AMistakeIsNamedWithItsLine) {
    expect_mentions(text_refusal(replaced(clean, "x h 0", "x 0")), {"m.param:4", "'c'", "names 1 blobs"});
    expect_mentions(text_refusal(replaced(clean, "0 1 x", "0 2 x")), {"m.param:3", "2 outputs"});
    expect_mentions(text_refusal(replaced(clean, "x h", "x h g")), {"m.param:4", "'g'"});
    expect_mentions(text_refusal(replaced(clean, "h y", "h y z")), {"m.param:5", "'z'"});
    expect_mentions(text_refusal(replaced(clean, "h y", "h y 0 = 4")), {"m.param:5", "0=1"});
    expect_mentions(text_refusal(replaced(clean, "Clip c", "Clip")), {"m.param:4", "number of outputs", "'x'"});
    expect_mentions(text_refusal(replaced(clean, "0=-1.5", "32=1")), {"m.param:4", "32"});
    expect_mentions(text_refusal(replaced(clean, "2,0,6", "2000000000,0,6")), {"m.param:4", "array 10", "2 items"});
    expect_mentions(text_refusal(replaced(clean, ")\"", ")")), {"m.param:5", "closing quote"});
    expect_mentions(text_refusal(replaced(replaced(clean, "c 1", "c -1"), "\n", "\r\n")), {"m.param:4", "-1"});
    expect_mentions(text_refusal(replaced(clean, "3 3", "4 3")), {"4 layers", "after 3", "truncated"});
    expect_mentions(text_refusal(replaced(clean, "3 3", "2000000000 3")), {"m.param:2", "number of layers"});
}

TEST(TextGraph, AnotherKindOfFileIsNamed) {
    std::string wide = "\xFF\xFE";
    for (const char c : clean) wide += {c, '\0'};
    expect_mentions(text_refusal(wide), {"m.param", "UTF-16"});
    expect_mentions(text_refusal(wide.substr(2)), {"UTF-16"});
    expect_mentions(text_refusal("\xFE\xFF" + wide.substr(3, 1) + wide.substr(2)), {"UTF-16"});
    expect_mentions(text_refusal(bytes_of({7767517, 1, 1})), {"load_param_bin"});
    expect_mentions(text_refusal(bytes_of({0x01306B47, 77})), {"load_model"});
    expect_mentions(text_refusal(bytes_of({0, 77})), {"load_model"});
    expect_mentions(text_refusal("\n\n<!DOCTYPE html>"), {"web page"});
    expect_mentions(text_refusal("version https://git-lfs.github.com/spec/v1"), {"LFS"});
    expect_mentions(text_refusal("77675170\n"), {"starts with", "'77675170'"});
    expect_mentions(text_refusal(""), {"empty"});
}

}  // namespace
}  // namespace dunnock::test
