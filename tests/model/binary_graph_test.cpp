#include <bit>

#include "model/graph_file.h"
#include "support/files.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

constexpr int end = -233;

// Input, Clip to [0, 2.5], and a Reshape with the string "0w,1" and an array that it ignores.
const std::vector<std::int32_t> graph{7767517,
                                      3,
                                      3,  //
                                      LayerType::Input,
                                      0,
                                      1,
                                      0,
                                      end,  //
                                      LayerType::Clip,
                                      1,
                                      1,
                                      0,
                                      1,
                                      0,
                                      0,
                                      1,
                                      std::bit_cast<int>(2.5F),
                                      end,  //
                                      LayerType::Reshape,
                                      1,
                                      1,
                                      1,
                                      2,
                                      -23406,
                                      4,
                                      0x312C7730,
                                      -23320,
                                      2,
                                      5,
                                      6,
                                      end};

std::string refusal(const std::string& bytes) { return Net().load_param_bin_mem(bytes.data(), bytes.size()).message(); }

std::string with_word(std::size_t index, std::int32_t word) {
    std::vector<std::int32_t> words = graph;
    words[index] = word;
    return bytes_of(words);
}

TEST(BinaryGraph, RunsByBlobIndexFromUnalignedMemory) {
    const std::string memory = "." + bytes_of(graph);
    Net net;
    EXPECT_EQ(net.load_param(reinterpret_cast<const unsigned char*>(memory.data()) + 1), memory.size() - 1);
    EXPECT_EQ(net.output_indexes(), std::vector<int>{2});
    expect_close(run(net, {mat({3}, {-1, 1, 9})})[0], mat({1, 3}, {0, 1, 2.5F}), 0);
    expect_mentions(net.create_extractor().input("x", Mat(1)).message(), {"binary graph", "index"});
}

TEST(BinaryGraph, EveryTruncationIsAnError) {
    const std::string bytes = bytes_of(graph);
    for (std::size_t size = 0; size < bytes.size(); ++size)
        expect_mentions(refusal(bytes.substr(0, size)), {"truncated"});
}

TEST(BinaryGraph, ImpossibleWordsAreErrors) {
    expect_mentions(refusal(with_word(1, INT32_MAX)), {"number of layers"});
    expect_mentions(refusal(with_word(8, 257)), {"unknown", "#257"});
    expect_mentions(refusal(with_word(9, -1)), {"layer 1", "number of inputs"});
    expect_mentions(refusal(with_word(11, -1)), {"layer 1", "blob -1"});
    expect_mentions(refusal(with_word(12, INT32_MAX)), {"layer 1", "2147483647"});
    expect_mentions(refusal(with_word(12, 0)), {"layer 1", "already in use"});
    expect_mentions(refusal(with_word(13, 32)), {"32 is not a parameter id"});
    expect_mentions(refusal(with_word(27, 1 << 20)), {"truncated"});
    expect_mentions(refusal("7767517\n1 1\n"), {"text graph", "load_param"});
}

TEST(BinaryGraph, EveryTypeNumberIsABuiltInLayer) {
    EXPECT_EQ(layer_to_index("Convolution"), 6);
    EXPECT_EQ(layer_to_index("RotaryEmbed"), 109);
    EXPECT_EQ(layer_to_index("convolution"), -1);
    EXPECT_EQ(layer_type_name(110), nullptr);
    for (int index = 0; index < 110; ++index) {
        const std::unique_ptr<Layer> layer(create_layer(index));
        EXPECT_EQ(layer ? layer->typeindex : LayerType::Input, index) << layer_type_name(index);
    }
}

}  // namespace
}  // namespace dunnock::test
