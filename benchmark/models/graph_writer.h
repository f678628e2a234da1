#pragma once

#include <string>
#include <vector>

namespace dunnock::bench {

enum class Activation { none, relu, relu6, sigmoid, hard_swish, swish, hard_sigmoid, gelu, prelu };
enum class PoolRounding { ceil, floor };

// Writes a .param as ncnn's converters would: BatchNorm folded away, activations fused where the format can, a Split
// for each blob with several consumers and, in a quantised graph, int8 blobs between neighbouring convolutions.
class GraphWriter {
public:
    struct Blob {
        int index = 0;
        int channels = 0;  // or the features of a row of tokens
    };
    struct Window {
        int kernel = 1, stride = 1;
        int pad = kernel / 2;
    };

    explicit GraphWriter(bool int8) : int8_(int8) {}

    Blob image(int size);
    Blob conv(Blob in, int outputs, Window window, Activation activation = Activation::none);
    Blob depthwise(Blob in, Window window, Activation activation = Activation::none);
    // Flattens `in`, which has `positions` values in each channel.
    Blob dense(Blob in, int outputs, Activation activation = Activation::none, int positions = 1);
    // Of each row of tokens.
    Blob linear(Blob in, int outputs, Activation activation = Activation::none);
    Blob attention(Blob in, int heads);
    Blob layer_norm(Blob in);
    Blob max_pool(Blob in, Window window, PoolRounding rounding = PoolRounding::floor);
    Blob global_average(Blob in);
    Blob add(Blob a, Blob b);
    Blob multiply(Blob a, Blob b);
    Blob concat(Blob a, Blob b);
    std::pair<Blob, Blob> halves(Blob in);
    Blob activate(Blob in, Activation activation);
    // Any other layer with one output. `params` is as in the file.
    Blob layer(const std::string& type, const std::vector<Blob>& in, int channels, const std::string& params = {});

    // The first blob is named "input" and the last "output".
    std::string text() const;

private:
    struct Line {
        std::string type, params;
        std::vector<int> inputs, outputs;
        int int8_term = 0;  // of a convolution, before any requantisation
    };

    Blob convolution(Blob in, int outputs, int groups, Window window, Activation activation);
    Blob fuse_or_append(Blob in, Activation activation);
    std::string blob_name(int blob) const;

    bool int8_;
    std::vector<Line> lines_;
    std::vector<std::vector<int>> consumers_;  // lines, by blob
};

}  // namespace dunnock::bench
