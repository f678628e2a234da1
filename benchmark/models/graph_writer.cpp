#include "models/graph_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace dunnock::bench {
namespace {

using Blob = GraphWriter::Blob;

// The values of int8_scale_term that ncnn2int8 writes.
constexpr int int8_per_group = 1, int8_per_output = 2, int8_requantized = 100;

}  // namespace

Blob GraphWriter::layer(const std::string& type, const std::vector<Blob>& in, int channels, const std::string& params) {
    const Blob out{static_cast<int>(consumers_.size()), channels};
    consumers_.emplace_back();
    Line line{type, params, {}, {out.index}};
    for (const Blob& blob : in) {
        line.inputs.push_back(blob.index);
        consumers_[blob.index].push_back(static_cast<int>(lines_.size()));
    }
    lines_.push_back(std::move(line));
    return out;
}

Blob GraphWriter::image(int size) { return layer("Input", {}, 3, fmt::format("0={0} 1={0} 2=3", size)); }

Blob GraphWriter::convolution(Blob in, int outputs, int groups, Window window, Activation activation) {
    const int weights = outputs * (in.channels / groups) * window.kernel * window.kernel;
    const Blob out =
        layer(groups > 1 ? "ConvolutionDepthWise" : "Convolution", {in}, outputs,
              fmt::format("0={} 1={} 3={} 4={} 5=1 6={}", outputs, window.kernel, window.stride, window.pad, weights));
    if (groups > 1) lines_.back().params += fmt::format(" 7={}", groups);
    if (int8_) lines_.back().int8_term = groups > 1 ? int8_per_group : int8_per_output;
    return fuse_or_append(out, activation);
}

Blob GraphWriter::conv(Blob in, int outputs, Window window, Activation activation) {
    return convolution(in, outputs, 1, window, activation);
}

Blob GraphWriter::depthwise(Blob in, Window window, Activation activation) {
    return convolution(in, in.channels, in.channels, window, activation);
}

Blob GraphWriter::dense(Blob in, int outputs, Activation activation, int positions) {
    const auto params = fmt::format("0={} 1=1 2={}{}", outputs, outputs * in.channels * positions, int8_ ? " 8=2" : "");
    return fuse_or_append(layer("InnerProduct", {in}, outputs, params), activation);
}

Blob GraphWriter::linear(Blob in, int outputs, Activation activation) {
    const auto params = fmt::format("3=1 5=1 6=1 8={} 9={} 10=4", outputs, in.channels);
    return activate(layer("Gemm", {in}, outputs, params), activation);
}

Blob GraphWriter::attention(Blob in, int heads) {
    const int width = in.channels;
    return layer("MultiHeadAttention", {in}, width, fmt::format("0={} 1={} 2={}", width, heads, width * width));
}

Blob GraphWriter::layer_norm(Blob in) {
    return layer("LayerNorm", {in}, in.channels, fmt::format("0={} 1=1e-6", in.channels));
}

Blob GraphWriter::max_pool(Blob in, Window window, PoolRounding rounding) {
    return layer(
        "Pooling", {in}, in.channels,
        fmt::format("1={} 2={} 3={} 5={}", window.kernel, window.stride, window.pad, static_cast<int>(rounding)));
}

Blob GraphWriter::global_average(Blob in) { return layer("Pooling", {in}, in.channels, "0=1 4=1"); }
Blob GraphWriter::add(Blob a, Blob b) { return layer("BinaryOp", {a, b}, a.channels, "0=0"); }
Blob GraphWriter::multiply(Blob a, Blob b) { return layer("BinaryOp", {a, b}, a.channels, "0=2"); }
Blob GraphWriter::concat(Blob a, Blob b) { return layer("Concat", {a, b}, a.channels + b.channels); }

std::pair<Blob, Blob> GraphWriter::halves(Blob in) {
    const Blob first = layer("Slice", {in}, in.channels / 2, "-23300=2,-233,-233");
    const Blob second{first.index + 1, in.channels - first.channels};
    consumers_.emplace_back();
    lines_.back().outputs.push_back(second.index);
    return {first, second};
}

Blob GraphWriter::activate(Blob in, Activation activation) {
    const auto append = [&](const char* type, const std::string& params = {}) {
        return layer(type, {in}, in.channels, params);
    };
    switch (activation) {
        case Activation::none: break;
        case Activation::relu: return append("ReLU");
        case Activation::relu6: return append("Clip", "0=0.0 1=6.0");
        case Activation::sigmoid: return append("Sigmoid");
        case Activation::hard_swish: return append("HardSwish", "0=0.16666667 1=0.5");
        case Activation::swish: return append("Swish");
        case Activation::hard_sigmoid: return append("HardSigmoid", "0=0.16666667 1=0.5");
        case Activation::gelu: return append("GELU");
        case Activation::prelu: return append("PReLU", fmt::format("0={}", in.channels));
    }
    return in;
}

Blob GraphWriter::fuse_or_append(Blob in, Activation activation) {
    std::string& params = lines_.back().params;
    switch (activation) {
        case Activation::relu: params += " 9=1"; return in;
        case Activation::relu6: params += " 9=3 -23310=2,0.0,6.0"; return in;
        case Activation::sigmoid: params += " 9=4"; return in;
        case Activation::hard_swish: params += " 9=6 -23310=2,0.16666667,0.5"; return in;
        default: return activate(in, activation);
    }
}

std::string GraphWriter::blob_name(int blob) const {
    if (blob == 0) return "input";
    return blob + 1 == static_cast<int>(consumers_.size()) ? "output" : std::to_string(blob);
}

std::string GraphWriter::text() const {
    const auto branch_name = [&](int blob, std::size_t branch) {
        return consumers_[blob].size() > 1 ? fmt::format("{}_{}", blob_name(blob), branch) : blob_name(blob);
    };
    const auto takes_int8 = [&](int line) { return lines_[line].int8_term != 0; };

    std::string body;
    std::size_t layers = 0, blobs = consumers_.size();
    std::vector<std::size_t> branches_taken(consumers_.size());
    for (const Line& line : lines_) {
        body += fmt::format("{0:<20} {0}_{1} {2} {3}", line.type, layers++, line.inputs.size(), line.outputs.size());
        for (const int blob : line.inputs) body += " " + branch_name(blob, branches_taken[blob]++);
        for (const int blob : line.outputs) body += " " + blob_name(blob);
        if (!line.params.empty()) body += " " + line.params;
        if (line.int8_term != 0) {
            const auto& next = consumers_[line.outputs[0]];
            const bool requantize = !next.empty() && std::all_of(next.begin(), next.end(), takes_int8);
            body += fmt::format(" 8={}", line.int8_term + (requantize ? int8_requantized : 0));
        }
        body += '\n';

        for (const int blob : line.outputs) {
            const std::size_t branches = consumers_[blob].size();
            if (branches < 2) continue;
            body += fmt::format("{0:<20} {0}_{1} 1 {2} {3}", "Split", layers++, branches, blob_name(blob));
            for (std::size_t branch = 0; branch < branches; ++branch) body += " " + branch_name(blob, branch);
            body += '\n';
            blobs += branches;
        }
    }
    return fmt::format("7767517\n{} {}\n{}", layers, blobs, body);
}

}  // namespace dunnock::bench
