#include "models/architectures.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/graph_writer.h"

// Each network follows the tables of its paper, in its form for inference.
namespace dunnock::bench {
namespace {

using Blob = GraphWriter::Blob;
using enum Activation;

constexpr int classes = 1000;

void softmax(GraphWriter& g, Blob logits) { g.layer("Softmax", {logits}, classes); }
void classify(GraphWriter& g, Blob features) { softmax(g, g.dense(g.global_average(features), classes)); }

void squeezenet(GraphWriter& g, Blob x) {
    x = g.conv(x, 64, {3, 2, 0}, relu);
    for (const auto& stage : {std::vector{16, 16}, {32, 32}, {48, 48, 64, 64}}) {
        x = g.max_pool(x, {3, 2, 0}, PoolRounding::ceil);
        for (const int width : stage) {
            const Blob squeezed = g.conv(x, width, {}, relu);
            const Blob narrow = g.conv(squeezed, 4 * width, {}, relu);
            x = g.concat(narrow, g.conv(squeezed, 4 * width, {3}, relu));
        }
    }
    softmax(g, g.global_average(g.conv(x, classes, {}, relu)));
}

void mobilenet(GraphWriter& g, Blob x) {
    x = g.conv(x, 32, {3, 2}, relu);
    for (const int width : {64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024}) {
        const int stride = width > 64 && width != x.channels ? 2 : 1;
        x = g.conv(g.depthwise(x, {3, stride}, relu), width, {}, relu);
    }
    classify(g, x);
}

struct InvertedResidual {
    int kernel, expanded, outputs, stride;
    Activation activation;
    int squeezed = 0;  // the width of the squeeze-and-excitation gate, if any
};

Blob inverted_residual(GraphWriter& g, Blob in, const InvertedResidual& block) {
    Blob x = block.expanded == in.channels ? in : g.conv(in, block.expanded, {}, block.activation);
    x = g.depthwise(x, {block.kernel, block.stride}, block.activation);
    if (block.squeezed > 0) {
        const bool smooth = block.activation == swish;
        const Blob squeezed = g.dense(g.global_average(x), block.squeezed, smooth ? swish : relu);
        x = g.multiply(x, g.dense(squeezed, x.channels, smooth ? sigmoid : hard_sigmoid));
    }
    x = g.conv(x, block.outputs, {});
    return block.stride == 1 && in.channels == x.channels ? g.add(x, in) : x;
}

struct Stage {
    int expansion, outputs, blocks, stride, kernel = 3;
};

// MobileNet v2, and EfficientNet, which adds gates and Swish to it.
void inverted_residual_network(GraphWriter& g, Blob x, Activation activation, std::initializer_list<Stage> stages) {
    x = g.conv(x, 32, {3, 2}, activation);
    for (const Stage& stage : stages) {
        for (int i = 0; i < stage.blocks; ++i) {
            x = inverted_residual(g, x,
                                  {stage.kernel, stage.expansion * x.channels, stage.outputs, i == 0 ? stage.stride : 1,
                                   activation, activation == swish ? x.channels / 4 : 0});
        }
    }
    classify(g, g.conv(x, 1280, {}, activation));
}

void mobilenet_v2(GraphWriter& g, Blob x) {
    inverted_residual_network(
        g, x, relu6,
        {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}});
}

void efficientnet_b0(GraphWriter& g, Blob x) {
    inverted_residual_network(g, x, swish,
                              {{1, 16, 1, 1, 3},
                               {6, 24, 2, 2, 3},
                               {6, 40, 2, 2, 5},
                               {6, 80, 3, 2, 3},
                               {6, 112, 3, 1, 5},
                               {6, 192, 4, 2, 5},
                               {6, 320, 1, 1, 3}});
}

void mobilenet_v3(GraphWriter& g, Blob x) {
    constexpr InvertedResidual blocks[] = {
        {3, 16, 16, 1, relu},
        {3, 64, 24, 2, relu},
        {3, 72, 24, 1, relu},
        {5, 72, 40, 2, relu, 24},
        {5, 120, 40, 1, relu, 32},
        {5, 120, 40, 1, relu, 32},
        {3, 240, 80, 2, hard_swish},
        {3, 200, 80, 1, hard_swish},
        {3, 184, 80, 1, hard_swish},
        {3, 184, 80, 1, hard_swish},
        {3, 480, 112, 1, hard_swish, 120},
        {3, 672, 112, 1, hard_swish, 168},
        {5, 672, 160, 2, hard_swish, 168},
        {5, 960, 160, 1, hard_swish, 240},
        {5, 960, 160, 1, hard_swish, 240},
    };
    x = g.conv(x, 16, {3, 2}, hard_swish);
    for (const InvertedResidual& block : blocks) x = inverted_residual(g, x, block);
    x = g.global_average(g.conv(x, 960, {}, hard_swish));
    softmax(g, g.dense(g.dense(x, 1280, hard_swish), classes));
}

void shufflenet_v2(GraphWriter& g, Blob x) {
    const auto unit = [&](Blob kept, Blob changed, int stride) {
        const int width = kept.channels;
        changed = g.conv(g.depthwise(g.conv(changed, width, {}, relu), {3, stride}), width, {}, relu);
        return g.layer("ShuffleChannel", {g.concat(kept, changed)}, 2 * width, "0=2");
    };
    x = g.max_pool(g.conv(x, 24, {3, 2}, relu), {3, 2});
    for (const auto& [width, units] : {std::pair{116, 4}, {232, 8}, {464, 4}}) {
        x = unit(g.conv(g.depthwise(x, {3, 2}), width / 2, {}, relu), x, 2);
        for (int i = 1; i < units; ++i) {
            const auto [kept, changed] = g.halves(x);
            x = unit(kept, changed, 1);
        }
    }
    classify(g, g.conv(x, 1024, {}, relu));
}

Blob basic_branch(GraphWriter& g, Blob x, int width, int stride) {
    return g.conv(g.conv(x, width, {3, stride}, relu), width, {3});
}

// The stride is on the 3x3 convolution, as in torchvision.
Blob bottleneck_branch(GraphWriter& g, Blob x, int width, int stride) {
    return g.conv(g.conv(g.conv(x, width, {}, relu), width, {3, stride}, relu), 4 * width, {});
}

void resnet(GraphWriter& g, Blob x, decltype(basic_branch) branch, std::initializer_list<int> stages) {
    x = g.max_pool(g.conv(x, 64, {7, 2}, relu), {3, 2});
    int width = 64;
    for (const int blocks : stages) {
        for (int i = 0; i < blocks; ++i) {
            const int stride = i == 0 && width > 64 ? 2 : 1;
            const Blob change = branch(g, x, width, stride);
            if (change.channels != x.channels) x = g.conv(x, change.channels, {1, stride});
            x = g.activate(g.add(change, x), relu);
        }
        width *= 2;
    }
    classify(g, x);
}

void resnet18(GraphWriter& g, Blob x) { resnet(g, x, basic_branch, {2, 2, 2, 2}); }
void resnet50(GraphWriter& g, Blob x) { resnet(g, x, bottleneck_branch, {3, 4, 6, 3}); }

void vgg16(GraphWriter& g, Blob x) {
    for (const auto& [width, layers] : {std::pair{64, 2}, {128, 2}, {256, 3}, {512, 3}, {512, 3}}) {
        for (int i = 0; i < layers; ++i) x = g.conv(x, width, {3}, relu);
        x = g.max_pool(x, {2, 2, 0});
    }
    softmax(g, g.dense(g.dense(g.dense(x, 4096, relu, 7 * 7), 4096, relu), classes));
}

void vision_transformer(GraphWriter& g, Blob x) {
    constexpr int width = 768, heads = 12, blocks = 12, patch = 32, patches = 12 * 12;
    const auto constant_rows = [&](int rows) {
        return g.layer("MemoryData", {}, width, fmt::format("0={} 1={}", width, rows));
    };
    x = g.conv(x, width, {patch, patch, 0});
    x = g.layer("Reshape", {x}, width, fmt::format("0={} 1={}", patches, width));
    x = g.layer("Permute", {x}, width, "0=1");
    x = g.layer("Concat", {constant_rows(1), x}, width);
    x = g.add(x, constant_rows(patches + 1));
    for (int i = 0; i < blocks; ++i) {
        x = g.add(x, g.attention(g.layer_norm(x), heads));
        x = g.add(x, g.linear(g.linear(g.layer_norm(x), 4 * width, gelu), width));
    }
    const Blob class_token = g.layer("Crop", {g.layer_norm(x)}, width, "-23309=1,0 -23310=1,1 -23311=1,0");
    softmax(g, g.dense(g.layer("Flatten", {class_token}, width), classes));
}

void super_resolution(GraphWriter& g, Blob image) {
    Blob x = image;
    for (int i = 0; i < 1 + 16; ++i) x = g.conv(x, 64, {3}, prelu);
    const Blob detail = g.layer("PixelShuffle", {g.conv(x, 3 * 4 * 4, {3})}, 3, "0=4");
    g.add(detail, g.layer("Interp", {image}, 3, "0=1 1=4.0 2=4.0"));
}

struct Architecture {
    const char* name;
    const char* description;
    void (*write)(GraphWriter&, Blob);
    int image_size;
    bool also_int8;
};

constexpr Architecture architectures[] = {
    {"squeezenet", "SqueezeNet 1.1", squeezenet, 227, true},
    {"mobilenet", "MobileNet v1", mobilenet, 224, true},
    {"mobilenet_v2", "MobileNet v2", mobilenet_v2, 224, true},
    {"mobilenet_v3", "MobileNet v3 Large", mobilenet_v3, 224, false},
    {"shufflenet_v2", "ShuffleNet v2 1x", shufflenet_v2, 224, false},
    {"efficientnet_b0", "EfficientNet-B0", efficientnet_b0, 224, true},
    {"resnet18", "ResNet-18", resnet18, 224, true},
    {"vgg16", "VGG-16", vgg16, 224, true},
    {"resnet50", "ResNet-50", resnet50, 224, true},
    {"vision_transformer", "ViT-B/32", vision_transformer, 384, false},
    {"super_resolution", "Real-ESRGAN's compact 4x network", super_resolution, 64, false},
};

NamedGraph build(const Architecture& architecture, bool int8) {
    GraphWriter writer(int8);
    architecture.write(writer, writer.image(architecture.image_size));
    return {fmt::format("{}{}", architecture.name, int8 ? "_int8" : ""),
            fmt::format("{0}, {1}x{1}{2}", architecture.description, architecture.image_size, int8 ? ", int8" : ""),
            writer.text()};
}

}  // namespace

std::vector<NamedGraph> builtin_graphs() {
    std::vector<NamedGraph> graphs;
    for (const Architecture& architecture : architectures) {
        graphs.push_back(build(architecture, false));
        if (architecture.also_int8) graphs.push_back(build(architecture, true));
    }
    return graphs;
}

}  // namespace dunnock::bench
